//! Plans the destruction of stacks, readers first.

use std::collections::BTreeSet;

use heddle_model::{ChangeSet, PlanOptions, StackId};
use heddle_source::Diagnostic;

use crate::inventory::Node;
use crate::plan::Planning;
use crate::runner::problems;
use crate::{Event, Runner, Selection, Workspace, schedule};

impl Workspace {
    /// The selected stacks that heddle applies. A path must name a stack or a directory above
    /// it: nobody means to destroy every stack that uses some file.
    pub fn destroyable(
        &self,
        mut selection: Selection,
        paths: &[String],
    ) -> Result<Selection, Diagnostic> {
        for id in selection.ids().filter(|_| !paths.is_empty()) {
            let Node { stack, engine, .. } = self.node(id);
            let names_it = |typed: &String| {
                [id.as_str(), stack.path.as_str()].contains(&typed.as_str())
                    || (self.checkout.locate(typed)).is_some_and(|path| {
                        stack.path.starts_with(&path)
                            || path.as_str() == id.as_str()
                            || engine.declared_in(stack) == Some(&path)
                    })
            };
            if !paths.iter().any(names_it) {
                return Err(Diagnostic::error(format!("{id} only uses the path that you named"))
                    .help("To destroy a stack, name its own directory or id."));
            }
        }
        let elsewhere = selection.ids().find_map(|id| self.node(id).engine.applied_elsewhere());
        selection.retain(|id| self.node(id).engine.applied_elsewhere().is_none());
        match elsewhere.filter(|_| selection.ids().len() == 0) {
            Some(sentence) => Err(Diagnostic::error("heddle does not destroy these stacks")
                .detail(sentence)
                .help("Remove their code instead.")),
            None => Ok(selection),
        }
    }
}

impl Runner<'_> {
    /// Fails while a deployed stack outside the selection reads one within it.
    pub fn plan_destroy(
        &self,
        selection: &Selection,
        options: &PlanOptions,
    ) -> Result<ChangeSet, Vec<Diagnostic>> {
        let doomed: Vec<_> = selection.ids().map(|id| self.workspace.node(id)).collect();
        let suspects: BTreeSet<_> = (self.workspace.head.nodes.iter())
            .filter(|(id, node)| !selection.contains(id) && !node.removed)
            .filter(|(_, node)| doomed.iter().any(|upstream| may_read(node, upstream)))
            .map(|(id, _)| id)
            .collect();
        self.queue(suspects.iter().copied());
        let objections = schedule::each(suspects, self.jobs, &|id| self.objections(id, &doomed));
        let errors: Vec<_> = objections.values().flat_map(|it| self.masked(it)).collect();
        if !errors.is_empty() {
            return Err(errors);
        }
        Ok(Planning::new(self, selection, options, true).run())
    }

    fn objections(&self, id: &StackId, doomed: &[&Node]) -> Vec<Diagnostic> {
        let node = self.workspace.node(id);
        let deployed =
            problems(node).and_then(|()| self.with_job(node, |job| node.engine.deployed(&job)));
        (self.observer)(id, Event::Finished("state read"));
        let deployed = match deployed {
            Ok(deployed) if deployed.exists => deployed,
            Ok(_) => return Vec::new(),
            Err(errors) => {
                let unsure = format!("cannot tell whether {id}, a reader, is still deployed");
                return [Diagnostic::error(unsure)].into_iter().chain(errors).collect();
            }
        };
        let is_read = |upstream: &&&Node| {
            node.stack.reads.iter().any(|read| read.stack == upstream.stack.id)
                || upstream.stack.state.as_ref().is_some_and(|it| deployed.states_read.contains(it))
        };
        let objection = |upstream: &&Node| {
            Diagnostic::error(format!("{id} still reads {}", upstream.stack.id))
                .help(format!("Take {id} down too, or first apply it without that read."))
        };
        doomed.iter().filter(is_read).map(objection).collect()
    }
}

fn may_read(reader: &Node, upstream: &Node) -> bool {
    let (reader, id) = (&reader.stack, &upstream.stack.id);
    // To the code that is left, a removed stack's state lies outside the repository.
    reader.reads.iter().any(|read| read.stack == *id)
        || reader.loose_reads.iter().any(|read| {
            read.candidates.contains(id)
                || upstream.removed
                    && (read.target.contains('*')
                        || Some(&read.target) == upstream.stack.state.as_ref())
        })
}
