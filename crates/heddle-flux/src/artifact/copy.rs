//! Putting an artifact together from others: ArtifactGenerator's `copy`, GitRepository's `include`.

use std::collections::BTreeMap;

use heddle_source::{Diagnostic, EntryKind, Glob, MAX_TEXT_BYTES, RepoPath, Tree};
use heddle_yaml::{Dialect, Node, emit, parse};

use super::{Artifact, File, Gap, unpack};
use crate::object::merge;

#[derive(Default)]
pub struct Assembly {
    files: BTreeMap<RepoPath, File>,
    gaps: Vec<Gap>,
    rule_files: Vec<RepoPath>,
}

fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '[', ']'])
}

impl Assembly {
    pub fn finish(self) -> Artifact {
        Artifact { gaps: self.gaps, rule_files: self.rule_files, ..Artifact::new(self.files) }
    }

    pub fn leave_gap(&mut self, path: RepoPath, reason: String) {
        self.gaps.push(Gap { path, reason });
    }

    /// Puts what `source` has at `from` in the place `to`.
    pub fn mount(&mut self, source: &Artifact, from: &RepoPath, to: &RepoPath) {
        self.follow(source, from, to);
        let moved =
            source.files_at(from).filter_map(|(rest, file)| Some((to.join(rest)?, file.clone())));
        self.files.extend(moved);
    }

    fn follow(&mut self, source: &Artifact, from: &RepoPath, to: &RepoPath) {
        self.rule_files.extend(source.rule_files.iter().cloned());
        for gap in &source.gaps {
            let rest = gap.path.strip_prefix(from).or(from.starts_with(&gap.path).then_some(""));
            if let Some(path) = rest.and_then(|rest| to.join(rest)) {
                self.leave_gap(path, gap.reason.clone());
            }
        }
    }

    /// One `copy` step. `from` and `to` are its paths without their `@alias/`.
    pub fn copy(
        &mut self,
        source: &Artifact,
        from: &str,
        to: &str,
        step: &Node,
    ) -> Result<(), Diagnostic> {
        let problem = |summary: String| {
            Diagnostic::error(summary).at(step.location.clone()).help("Correct this `copy` step.")
        };
        let path = |text: &str| {
            RepoPath::new(text)
                .ok_or_else(|| problem(format!("`{text}` leads outside the artifact")))
        };
        let strategy = step.text_at(&["strategy"]).unwrap_or_default();
        let fixed: Vec<_> = from.split('/').take_while(|part| !is_pattern(part)).collect();
        let (fixed, target) = (path(&fixed.join("/"))?, path(to)?);
        let gaps_before = self.gaps.len();
        if source.gap_within(&fixed).is_some() {
            self.follow(source, &RepoPath::root(), &RepoPath::root());
            self.gaps[gaps_before..].iter_mut().for_each(|gap| gap.path = target.clone());
        }
        self.rule_files.extend(source.rule_files.iter().cloned());
        let excluded = Exclusions::of(step, &fixed).map_err(problem)?;
        // Outside Extract, `**` is one level, whose directories are then copied whole.
        let pattern = if strategy == "Extract" { from.to_owned() } else { from.replace("**", "*") };
        let glob = is_pattern(from).then(|| Glob::new(&pattern)).transpose().map_err(problem)?;
        let into_directory = to.is_empty()
            || to.ends_with('/')
            || source.kind(&fixed) == Some(EntryKind::Directory)
            || self.is_directory(&target);
        let mut matched = self.gaps.len() > gaps_before;
        for (rest, file) in source.files_at(&fixed) {
            let found = path(&format!("./{fixed}/{rest}"))?;
            let is_selected =
                |glob: &Glob| found.ancestors().any(|above| glob.matches(above.as_str()));
            if !glob.as_ref().is_none_or(is_selected) {
                continue;
            }
            matched = true;
            if excluded.covers(&found) {
                continue;
            }
            if strategy == "Extract" {
                if [".tgz", ".tar.gz"].iter().any(|ending| found.as_str().ends_with(ending)) {
                    let files = unpack(file)
                        .map_err(|error| problem(format!("cannot extract {found}: {error}")))?;
                    self.files.extend(
                        files.into_iter().filter_map(|(inside, file)| {
                            Some((target.join(inside.as_str())?, file))
                        }),
                    );
                }
                continue;
            }
            let below_target = match &glob {
                Some(_) if from.strip_suffix("/**").is_some_and(|start| !is_pattern(start)) => {
                    rest.to_owned()
                }
                Some(_) => found.to_string(),
                None if into_directory => format!("./{}/{rest}", fixed.file_name()),
                None => String::new(),
            };
            let destination = path(&format!("./{target}/{below_target}"))?;
            let file = match self.files.get(&destination) {
                Some(old) if strategy == "Merge" && (glob.is_some() || rest.is_empty()) => {
                    merged(old, file)?
                }
                _ => file.clone(),
            };
            self.files.insert(destination, file);
        }
        if matched {
            Ok(())
        } else {
            Err(problem(format!("nothing in the source matches `{from}`")))
        }
    }

    fn is_directory(&self, path: &RepoPath) -> bool {
        self.files.keys().any(|file| file != path && file.starts_with(path))
    }
}

struct Exclusions<'a> {
    globs: Vec<Glob>,
    base: &'a RepoPath,
}

impl<'a> Exclusions<'a> {
    fn of(step: &Node, base: &'a RepoPath) -> Result<Self, String> {
        let patterns =
            step.get("exclude").map_or(&[][..], Node::items).iter().filter_map(Node::text);
        let glob = |pattern: &str| {
            Glob::new(&if pattern.contains('/') {
                pattern.to_owned()
            } else {
                format!("**/{pattern}")
            })
        };
        Ok(Self { globs: patterns.map(glob).collect::<Result<_, _>>()?, base })
    }

    fn covers(&self, file: &RepoPath) -> bool {
        let selected = file.ancestors().take_while(|above| above == file || above != self.base);
        selected.into_iter().any(|path| {
            let relative = path.strip_prefix(self.base).unwrap_or_default();
            self.globs.iter().any(|glob| glob.matches(path.as_str()) || glob.matches(relative))
        })
    }
}

fn merged(old: &File, new: &File) -> Result<File, Diagnostic> {
    let mut document = Node::mapping(Vec::new(), heddle_source::Location::new(new.label(), 0));
    for file in [old, new] {
        let text = String::from_utf8_lossy(&file.read(MAX_TEXT_BYTES)?).into_owned();
        if let Some(first) = parse(&text, &file.label())?.into_iter().next() {
            merge(&mut document, &first.normalized(Dialect::Yaml11));
        }
    }
    let label = format!("{} (merged)", new.label());
    Ok(File::Made {
        bytes: emit(&document).into_bytes().into(),
        label,
        from: vec![old.clone(), new.clone()],
    })
}
