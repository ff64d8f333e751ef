//! Whether a GitRepository is this repository, and at which revision.

use heddle_source::RepoPath;

use super::{Place, Search, Sources, followed};
use crate::build::Unbuilt;
use crate::object::Object;

/// `host/path`, the same for each way of reaching one repository, and without credentials.
pub fn address(url: &str) -> String {
    let (has_scheme, rest) = url.split_once("://").map_or((false, url), |(_, rest)| (true, rest));
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    let rest = rest.rsplit_once('@').map_or(rest, |(_, rest)| rest);
    let (host, path) =
        rest.split_once(if has_scheme { &['/'][..] } else { &['/', ':'] }).unwrap_or((rest, ""));
    let host = host.split(':').next().unwrap_or_default();
    format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git")).to_lowercase()
}

#[derive(PartialEq)]
enum Reference<'a> {
    Branch(&'a str),
    Tag(&'a str),
    Commit(&'a str),
    Other(&'a str),
    Versions(&'a str),
}

impl<'a> Reference<'a> {
    /// In Flux's order of precedence.
    fn of(source: &'a Object) -> Option<Self> {
        let field = |key| source.spec_text(&["ref", key]).filter(|text| !text.is_empty());
        let named = |name: &'a str| {
            let branch = name.strip_prefix("refs/heads/").map(Self::Branch);
            branch.or(name.strip_prefix("refs/tags/").map(Self::Tag)).unwrap_or(Self::Other(name))
        };
        (field("commit").map(Self::Commit))
            .or(field("name").map(named))
            .or(field("semver").map(Self::Versions))
            .or(field("tag").map(Self::Tag))
            .or(field("branch").map(Self::Branch))
    }

    fn describe(&self) -> String {
        match self {
            Self::Branch(name) => format!("branch {name}"),
            Self::Tag(name) => format!("tag {name}"),
            Self::Commit(id) => format!("commit {id}"),
            Self::Other(name) => (*name).to_owned(),
            Self::Versions(range) => format!("the newest tag in `{range}`"),
        }
    }

    fn revisions(&self) -> Vec<String> {
        match self {
            Self::Branch(name) => {
                vec![format!("refs/remotes/origin/{name}"), format!("refs/heads/{name}")]
            }
            Self::Tag(name) => vec![format!("refs/tags/{name}")],
            Self::Commit(name) | Self::Other(name) => vec![(*name).to_owned()],
            Self::Versions(_) => Vec::new(),
        }
    }
}

/// What a source follows, unless that is a branch.
pub fn pin(source: &Object) -> Option<String> {
    Reference::of(source)
        .filter(|found| !matches!(found, Reference::Branch(_)))
        .map(|pin| pin.describe())
}

pub fn short(revision: &str) -> &str {
    let prefixes = ["refs/tags/", "refs/heads/", "refs/remotes/"];
    prefixes.iter().find_map(|prefix| revision.strip_prefix(prefix)).unwrap_or(revision)
}

impl Sources<'_> {
    /// The addresses that this checkout was cloned from.
    pub(super) fn remotes(&self) -> &[String] {
        self.remotes.get_or_init(|| {
            let listing =
                self.git.run(&["config", "--get-regexp", r"^remote\..*\.url$"]).unwrap_or_default();
            listing.lines().filter_map(|line| Some(address(line.split_once(' ')?.1))).collect()
        })
    }

    fn ask_git(&self, question: &str, ask: impl FnOnce() -> Option<String>) -> Option<String> {
        self.git_answers.borrow_mut().entry(question.to_owned()).or_insert_with(ask).clone()
    }

    /// Whether the change in the working tree is headed for this branch.
    fn takes_the_change(&self, branch: &str) -> bool {
        let ask = || self.git.run(&["branch", "--show-current"]).ok();
        self.target_branch == Some(branch)
            || self.is_default_branch(branch)
            || self.ask_git("current branch", ask).is_some_and(|current| current.trim() == branch)
    }

    fn is_default_branch(&self, branch: &str) -> bool {
        let ask = || self.git.run(&["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"]).ok();
        match self.ask_git("default branch", ask) {
            Some(default) => default.trim().strip_prefix("refs/remotes/origin/") == Some(branch),
            None => matches!(branch, "main" | "master"),
        }
    }
}

impl Search<'_> {
    pub(super) fn git_place(&mut self, source: &Object) -> Result<Option<Place>, Unbuilt> {
        let url_of = |source: &Object| source.spec_text(&["url"]).map(address);
        let home = self.index.get(&self.home.id).map(|held| &*held.object);
        let home = home.filter(|home| home.id.kind == "GitRepository");
        let Some(url) = url_of(source) else { return Ok(None) };
        if home.and_then(url_of).as_ref() != Some(&url)
            && !self.sources.remotes().contains(&url)
            && !(home.is_none() && self.assume_here(&source.id))
        {
            return Ok(None);
        }
        let follows_home = |reference: &Reference| {
            home.and_then(Reference::of).as_ref() == Some(reference)
                || matches!(reference, Reference::Branch(name) if self.sources.takes_the_change(name))
        };
        let Some(reference) = Reference::of(source).filter(|reference| !follows_home(reference))
        else {
            if home.and_then(Reference::of) == Reference::of(source) {
                self.found.stands_for = home.and_then(followed);
            }
            return Ok(Some(Place::working_tree(RepoPath::root())));
        };
        self.found.is_related = true;
        let reads = format!("{} reads this repository at {}", source.id, reference.describe());
        let is_here = |revision: &String| {
            self.sources.ask_git(revision, || self.sources.git.commit(revision)).is_some()
        };
        match reference.revisions().into_iter().find(is_here) {
            Some(revision) => {
                self.found
                    .notes
                    .push(format!("{reads}, so changes to the files here do not reach it."));
                Ok(Some(Place { revision: Some(revision), directory: RepoPath::root() }))
            }
            None => Err(Unbuilt::OutOfReach(match reference {
                Reference::Versions(_) => format!("{reads}, which only the cluster can tell."),
                _ => format!("{reads}, which this clone lacks. Fetch it to have it rendered."),
            })),
        }
    }
}
