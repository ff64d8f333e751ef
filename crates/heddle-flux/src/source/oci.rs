//! OCI artifacts that this repository's own automation pushes with `flux push artifact`.

use std::sync::LazyLock;

use heddle_source::{EntryKind, Glob, RepoPath, Tree};
use regex::Regex;

use super::git::address;
use super::{Place, Search};
use crate::build::Unbuilt;
use crate::object::Object;

/// A variable or command in a workflow, Makefile or script.
static COMPUTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$?\{\{[^}]*\}\}|\$\{[^}]*\}|\$\([^)]*\)|\$\w+").expect("the pattern is valid")
});

pub struct Push {
    /// The registry and repository, with `**` for each computed part.
    target: String,
    directory: RepoPath,
    file: RepoPath,
}

fn is_automation(file: &RepoPath) -> bool {
    let name = file.file_name().to_lowercase();
    [".github/", ".gitea/", ".forgejo/", ".circleci/", ".gitlab"]
        .iter()
        .any(|start| file.as_str().starts_with(start))
        || ["makefile", "justfile", "jenkinsfile", ".sh", ".mk", ".just"]
            .iter()
            .any(|end| name.ends_with(end))
        || name.starts_with("taskfile.")
        || name.contains("pipelines.y")
}

fn pushes(tree: &dyn Tree) -> Vec<Push> {
    let mut found = Vec::new();
    for file in tree.files().iter().filter(|file| is_automation(file)) {
        let text =
            tree.read_text(file).unwrap_or_default().replace("\r\n", "\n").replace("\\\n", " ");
        for command in text.split("push artifact").skip(1) {
            let line = COMPUTED.replace_all(command.lines().next().unwrap_or_default(), "**");
            let line = line.replace("--path ", "--path=").replace(" -f ", " --path=");
            let words: Vec<_> =
                line.split_whitespace().map(|word| word.replace(['"', '\''], "")).collect();
            let target =
                words.iter().find(|word| word.starts_with("oci://") || word.starts_with("**"));
            let directory =
                words.iter().find_map(|word| RepoPath::new(word.strip_prefix("--path=")?));
            if let (Some(target), Some(directory)) = (target, directory)
                && tree.kind(&directory) == Some(EntryKind::Directory)
            {
                found.push(Push { target: repository(target), directory, file: file.clone() });
            }
        }
    }
    found
}

/// Without scheme and tag.
fn repository(url: &str) -> String {
    let url = url.trim_start_matches("oci://").to_lowercase();
    let tag = url.rfind(':').filter(|&colon| !url[colon..].contains('/'));
    url[..tag.unwrap_or(url.len())].to_owned()
}

impl Push {
    fn may_reach(&self, repository: &str) -> bool {
        // In a glob whose `*` stops at no slash.
        let flat = |text: &str| text.replace('/', ":");
        Glob::new(&flat(&self.target).replace("**", "*"))
            .is_ok_and(|glob| glob.matches(&flat(repository)))
    }
}

impl Search<'_> {
    pub(super) fn oci_place(&mut self, source: &Object) -> Result<Option<Place>, Unbuilt> {
        let Some(url) = source.spec_text(&["url"]).map(repository) else { return Ok(None) };
        let home = self.index.get(&self.home.id).and_then(|home| home.object.spec_text(&["url"]));
        let own = home.map(address).into_iter().chain(self.sources.remotes().iter().cloned());
        let owners: Vec<_> =
            own.filter_map(|own| Some(format!("/{}/", own.split('/').nth(1)?))).collect();
        // A computed name could match any registry, so the artifact must also look like ours.
        let fits = |push: &&Push| {
            push.target == url
                || push.may_reach(&url)
                    && (self.has_wanted_path(&push.directory)
                        || self.wanted.is_root()
                            && !push.target.ends_with('*')
                            && (!push.target.contains("**/")
                                || owners.iter().any(|owner| url.contains(owner))))
        };
        let pushes = self.sources.pushes.get_or_init(|| pushes(&*self.sources.side.tree));
        let directory = match pushes.iter().filter(fits).max_by_key(|push| push.target.len()) {
            _ if home.map(repository).as_ref() == Some(&url) => self.home.directory.clone(),
            Some(push) => {
                self.found.evidence.push(push.file.clone());
                self.found.notes.push(format!("{} is what {} pushes from {}, so the cluster gets this change after that push.", source.id, push.file, push.directory));
                push.directory.clone()
            }
            None => return Ok(None),
        };
        let is_version = |tag: &&str| {
            tag.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit())
        };
        let tag =
            source.spec_text(&["ref", "tag"]).filter(|_| source.spec(&["ref", "semver"]).is_none());
        match source.spec_text(&["ref", "digest"]).or(tag.filter(is_version)) {
            Some(pin) => {
                self.found.is_related = true;
                Err(Unbuilt::OutOfReach(format!(
                    "{} is built from this repository but pinned to {pin}, which only the registry holds.",
                    source.id
                )))
            }
            None => Ok(Some(Place::working_tree(directory))),
        }
    }
}
