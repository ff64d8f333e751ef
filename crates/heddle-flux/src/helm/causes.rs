//! Which lines caused a change in what a chart renders. Helm does not say, so they are the changed
//! inputs whose text the field holds or, failing that, all the changed inputs.

use heddle_source::{Location, RepoPath};
use heddle_yaml::Node;

use super::Target;
use super::release::Values;
use crate::diff::Difference;

const MOST_CAUSES: usize = 5;

pub struct Causes<'a> {
    /// The text of each changed input, and the lines behind it.
    inputs: Vec<(String, Vec<Location>)>,
    /// The changed files of a chart in the repository.
    files: Vec<&'a RepoPath>,
    release: Option<Location>,
}

impl<'a> Causes<'a> {
    pub fn between(
        before: Option<&(Target, Values)>,
        after: Option<&(Target, Values)>,
        changed: &'a [RepoPath],
    ) -> Self {
        let release =
            after.or(before).map(|(target, _)| target.release.object.node.location.clone());
        let mut causes = Self { inputs: Vec::new(), files: Vec::new(), release };
        let (Some((then, old)), Some((now, new))) = (before, after) else { return causes };
        causes.add_values(Some(&old.node), Some(&new.node), [old, new]);
        let resealed = new.unread.iter().filter(|source| !old.unread.contains(source));
        let resealed = resealed.filter_map(|(id, _)| {
            let held = now.release.uses.iter().find(|held| held.object.id == *id)?;
            Some((String::new(), vec![held.object.node.location.clone()]))
        });
        causes.inputs.extend(resealed);
        let [had, has] = [then, now].map(|target| -> Vec<&Node> {
            target.release.chart.named_by.iter().chain(target.release.settings()).collect()
        });
        let missing_from = |nodes: &[&Node], others: &[&Node]| -> Vec<_> {
            let missing =
                nodes.iter().filter(|node| !others.iter().any(|other| other.same_value(node)));
            missing
                .map(|node| {
                    (node.text().unwrap_or_default().to_owned(), vec![node.location.clone()])
                })
                .collect()
        };
        let added = missing_from(&has, &had);
        causes.inputs.extend(if added.is_empty() { missing_from(&had, &has) } else { added });
        let files = &then.release.chart.files() | &now.release.chart.files();
        causes.files = changed.iter().filter(|file| files.contains(*file)).collect();
        causes
    }

    fn add_values(&mut self, before: Option<&Node>, after: Option<&Node>, values: [&Values; 2]) {
        let Some(node) =
            after.or(before).filter(|_| !before.zip(after).is_some_and(|(a, b)| a.same_value(b)))
        else {
            return;
        };
        if node.as_scalar().is_some() {
            let old = before.and_then(|node| values[0].marks.of(node));
            let lines = match after
                .and_then(|node| values[1].marks.of(node))
                .filter(|mark| !mark.template.is_empty())
            {
                Some(mark) => mark.blame(old.map(|old| &**old), &node.location),
                None => vec![node.location.clone()],
            };
            return self.inputs.push((node.text().unwrap_or_default().to_owned(), lines));
        }
        let sides = || before.into_iter().chain(after);
        let keys: std::collections::BTreeSet<_> =
            sides().flat_map(Node::entries).map(|(key, _)| key).collect();
        for key in keys {
            self.add_values(
                before.and_then(|node| node.get(key)),
                after.and_then(|node| node.get(key)),
                values,
            );
        }
        for index in 0..sides().map(|node| node.items().len()).max().unwrap_or_default() {
            self.add_values(
                before.and_then(|node| node.items().get(index)),
                after.and_then(|node| node.items().get(index)),
                values,
            );
        }
    }

    /// Every changed input that may reach what stands at `place`.
    pub fn all(&self, place: Option<&Location>) -> Vec<Location> {
        let template = place.filter(|at| self.files.iter().any(|file| file.as_str() == &*at.file));
        let values = self.inputs.iter().flat_map(|(_, lines)| lines);
        let mut all: Vec<_> = template.into_iter().chain(values).cloned().collect();
        if template.is_none() {
            let is_shared = |file: &RepoPath| {
                !file.as_str().contains("/templates/") || file.file_name().starts_with('_')
            };
            let files = self.files.iter().filter(|file| is_shared(file) || self.inputs.is_empty());
            all.extend(files.map(|file| Location::new(file, 0)));
        }
        all.dedup();
        all.truncate(MOST_CAUSES);
        if all.is_empty() {
            all.extend(self.release.clone());
        }
        all
    }

    pub fn assign(&self, difference: &mut Difference) {
        let object = difference.after.as_ref().or(difference.before.as_ref());
        let all = self.all(object.map(|object| &object.node.location));
        for field in &mut difference.fields {
            let text = field.texts[1].as_deref().or(field.texts[0].as_deref()).unwrap_or_default();
            let holding = |test: &dyn Fn(&str) -> bool| -> Vec<_> {
                self.inputs
                    .iter()
                    .filter(|(input, _)| test(input))
                    .flat_map(|(_, lines)| lines.clone())
                    .take(MOST_CAUSES)
                    .collect()
            };
            let guesses = [
                holding(&|input| !input.is_empty() && input == text),
                holding(&|input| input.len() > 2 && text.contains(input)),
            ];
            field.edit.causes =
                guesses.into_iter().find(|lines| !lines.is_empty()).unwrap_or_else(|| all.clone());
        }
        if difference.before.is_none() || difference.after.is_none() {
            difference.change.causes = all;
        }
    }
}
