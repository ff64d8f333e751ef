//! Former names, by which a renamed resource keeps its deployed name and its address.

use std::collections::HashMap;

use super::{Batch, conflict};
use crate::{Ask, Constraint, History, Problem, ResourceId, Text, short_digest};

impl Batch<'_> {
    /// Learns of every former name before anything is added, so that order does not matter.
    pub(super) fn read_histories(&mut self, constraints: &[Constraint]) {
        let nodes = self.intent.nodes.entries().into_iter();
        let renamed = nodes.filter(|(_, node)| !node.history.is_empty());
        for (id, history) in
            Vec::from_iter(renamed.map(|(id, it)| (id.clone(), it.history.clone())))
        {
            self.claim_names(&id, &history);
        }
        let declared = constraints.iter().filter_map(|constraint| match &constraint.ask {
            Ask::Resource { id, history, .. } => Some((id, history)),
            _ => None,
        });
        let remembers = !self.intent.histories.is_empty();
        let mut declared: Vec<_> = declared.filter(|(_, it)| remembers || !it.is_empty()).collect();
        // A name that another resource now calls a former one is no longer the remembered one's.
        declared.sort_by_key(|(id, history)| (history.is_empty(), *id));
        for (id, history) in declared {
            let id = self.added_id(id);
            let is_taken = history.is_empty() && self.former_names.contains_key(&id);
            if !is_taken && self.intent.nodes.exact(&id).is_none() {
                let history = self.with_remembered(&id, history);
                self.claim_names(&id, &history);
                self.histories.entry(id).or_insert(history);
            }
        }
    }

    /// The previous graph knows of renames whose `formerly` has since been deleted.
    fn with_remembered(&self, id: &ResourceId, written: &History) -> History {
        let tidy = |name: &Text| Text::from(self.intent.tidied(&id.named(name)).name());
        let mut written = written.clone();
        if !self.inherited {
            written.formerly = written.formerly.iter().map(tidy).collect();
        }
        let remembered = |id: &ResourceId| self.intent.histories.get(id);
        if let Some(history) = remembered(id).filter(|it| it.formerly.ends_with(&written.formerly))
        {
            return history.clone();
        }
        let old = written.formerly.last().map(|name| id.named(name));
        old.and_then(|old| Some(self.renamed(remembered(&old)?, &old, id))).unwrap_or(written)
    }

    pub(super) fn claim_names(&mut self, id: &ResourceId, history: &History) {
        let names = history.formerly.iter().chain(&history.stem).chain(&history.label);
        self.former_names.extend(names.map(|name| (id.named(name), id.named(history.stem(id)))));
    }

    pub(super) fn first_history(&mut self, id: &ResourceId) -> History {
        let declared = self.histories.remove(id).filter(|it| !it.is_empty());
        declared.unwrap_or_else(|| self.unclaimed(id))
    }

    /// A new resource must not take the deployed name or the address of one that was renamed.
    pub(super) fn unclaimed(&self, id: &ResourceId) -> History {
        if self.inherited || !self.former_names.contains_key(id) {
            return History::default();
        }
        let mut stem = id.name().to_owned();
        while self.former_names.contains_key(&id.named(&stem)) {
            stem = format!("{}-{}", id.name(), &short_digest(&stem)[..4]);
        }
        let stem = Some(Text::from(stem));
        History { formerly: Vec::new(), label: stem.clone(), stem }
    }

    pub(super) fn renamed(&self, history: &History, old: &ResourceId, new: &ResourceId) -> History {
        let stem = Text::from(history.stem(old));
        let label = history.label.clone().unwrap_or_else(|| old.name().into());
        let mut next = History { formerly: history.formerly.clone(), stem: None, label: None };
        if self.former_names.get(new).is_some_and(|bearer| bearer.name() != &*stem) {
            next.label = Some(label);
        } else {
            next.formerly.push(label);
            next.formerly.retain(|name| **name != *new.name());
        }
        next.stem = (next.stem(new) != &*stem).then_some(stem);
        next
    }

    /// Two resources with one past would be deployed as one.
    pub(super) fn check_histories(&self) -> Vec<Problem> {
        if self.former_names.is_empty() {
            return Vec::new();
        }
        let (mut stems, mut addresses) = (HashMap::new(), HashMap::new());
        let mut errors = Vec::new();
        for (id, node) in self.intent.nodes.entries() {
            let History { formerly, label, .. } = &node.history;
            let mut names =
                formerly.iter().map(|it| &**it).chain([label.as_deref().unwrap_or(id.name())]);
            let rival = stems
                .insert(id.named(node.history.stem(id)), (id, node))
                .or_else(|| names.find_map(|name| addresses.insert(id.named(name), (id, node))));
            if let Some((other, first)) = rival {
                let summary = format!("`{other}` and `{id}` would be one deployed resource");
                let error = conflict(summary, &first.origin.cause, &node.origin.cause);
                let help = "Check `formerly`. To rename what the input graph holds, use `replace`.";
                errors.push(error.help(help).into());
            }
        }
        errors
    }
}

impl History {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
