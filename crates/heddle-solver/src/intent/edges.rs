//! Edge constraints: connections, and the hops that they must or must not take.

use heddle_source::Diagnostic;

use super::{Absent, Batch, Wanted, conflict};
use crate::{Ask, Constraint, EdgeOperator, PropertyOperator, ResourceId, Text};

type Ends = (ResourceId, ResourceId);

impl Batch<'_> {
    fn ends(&self, source: &ResourceId, target: &ResourceId) -> Result<Ends, Diagnostic> {
        self.intent.catalog.type_of(source)?;
        self.intent.catalog.type_of(target)?;
        let (source, target) = (self.resolve(source), self.resolve(target));
        if source.is_selector() && target.is_selector() {
            return Err(Diagnostic::error("at least one end of an edge needs a name"));
        }
        if source == target {
            return Err(Diagnostic::error(format!("`{source}` cannot connect to itself")));
        }
        Ok((source, target))
    }

    pub(super) fn change_edge(&mut self, constraint: &Constraint) -> Result<(), Diagnostic> {
        let Ask::Edge { operator, source, target, access } = &constraint.ask else { return Ok(()) };
        let ends = self.ends(source, target)?;
        match operator {
            EdgeOperator::Add => self.connect(ends, access, true, constraint),
            EdgeOperator::MustExist => self.connect(ends, access, false, constraint),
            EdgeOperator::Remove => self.disconnect(ends, false, constraint),
            EdgeOperator::MustNotExist => self.disconnect(ends, true, constraint),
            EdgeOperator::MustContain(_) | EdgeOperator::MustNotContain(_) => Ok(()),
        }
    }

    fn connect(
        &mut self,
        ends: Ends,
        access: &Option<Text>,
        is_new: bool,
        constraint: &Constraint,
    ) -> Result<(), Diagnostic> {
        let (source, target) = &ends;
        let level = access.as_ref().map(|access| format!(" ({access})")).unwrap_or_default();
        let origin = self.origin(source, format!("connects to {target}{level}"), constraint);
        let forbids = |it: &&Absent| {
            it.forbidden
                && it.id.selects(source)
                && it.target.as_ref().is_some_and(|it| it.selects(target))
        };
        if let Some(absent) = self.intent.absent.iter().find(forbids) {
            return Err(conflict(both_ways(&ends), &absent.cause, &origin.cause));
        }
        let (through, avoiding) = match self.intent.connections.get(&ends) {
            Some(old) if is_new => {
                return Err(conflict(
                    format!("`{source}` connects to `{target}` already"),
                    &old.origin.cause,
                    &origin.cause,
                )
                .help("Use `must_exist` to accept a connection that is there."));
            }
            Some(old) if self.is_current(&old.origin) && old.access != *access => {
                let summary = format!("`{source}` is given two kinds of access to `{target}`");
                return Err(conflict(summary, &old.origin.cause, &origin.cause));
            }
            // Asking again for a connection that is there must not widen it.
            Some(_) if access.is_none() => {
                self.intent.connections.entry(ends).and_modify(|old| old.origin = origin);
                return Ok(());
            }
            Some(old) => (old.through.clone(), old.avoiding.clone()),
            None => Default::default(),
        };
        self.intent
            .connections
            .insert(ends, Wanted { access: access.clone(), through, avoiding, origin });
        Ok(())
    }

    fn disconnect(
        &mut self,
        ends: Ends,
        forbidden: bool,
        constraint: &Constraint,
    ) -> Result<(), Diagnostic> {
        let (source, target) = &ends;
        let phrase = if forbidden { "must not connect to" } else { "is disconnected from" };
        let cause = self.origin(source, format!("{phrase} {target}"), constraint).cause;
        let matching: Vec<_> = if self.intent.connections.contains_key(&ends)
            && !source.is_selector()
            && !target.is_selector()
        {
            vec![ends.clone()]
        } else {
            let all = self.intent.connections.keys();
            all.filter(|(from, to)| source.selects(from) && target.selects(to)).cloned().collect()
        };
        for key in &matching {
            if let Some(old) = self.intent.connections.remove(key)
                && forbidden
                && self.is_current(&old.origin)
            {
                return Err(conflict(both_ways(key), &old.origin.cause, &cause));
            }
        }
        let unbound = self.unbind(source, target) | self.unbind(target, source);
        if matching.is_empty() && !unbound && !forbidden {
            let others = self.intent.connections.keys().filter(|(from, _)| source.selects(from));
            let others: Vec<_> = others.map(|(_, to)| format!("`{to}`")).collect();
            let help = if others.is_empty() {
                String::new()
            } else {
                format!("It connects to {}.", others.join(", "))
            };
            return Err(
                Diagnostic::error(format!("`{source}` has no connection to `{target}`")).help(help)
            );
        }
        self.intent.absent.push(Absent { id: ends.0, target: Some(ends.1), forbidden, cause });
        Ok(())
    }

    /// Forgets the properties of `owner` that an edge to `other` would have set.
    fn unbind(&mut self, owner: &ResourceId, other: &ResourceId) -> bool {
        let Some(settings) = self.intent.settings.get_mut(owner) else { return false };
        let mut found = false;
        settings.retain_mut(|setting| {
            let names_it = setting.value.items().iter().any(|item| item.resource() == Some(other));
            if names_it && setting.operator != PropertyOperator::Remove && setting.path.0.len() == 1
            {
                setting.value = setting.value.rewritten(&|id| (id != other).then(|| id.clone()));
                found = true;
                return setting.value.is_true();
            }
            true
        });
        found
    }

    pub(super) fn change_hop(&mut self, constraint: &Constraint) -> Result<(), Diagnostic> {
        let Ask::Edge { operator, source, target, access } = &constraint.ask else { return Ok(()) };
        let (hop, required) = match operator {
            EdgeOperator::MustContain(hop) => (hop, true),
            EdgeOperator::MustNotContain(hop) => (hop, false),
            _ => return Ok(()),
        };
        self.intent.catalog.type_of(hop)?;
        // `change_edge` has reported ends that are wrong.
        let Ok(ends) = self.ends(source, target) else { return Ok(()) };
        if access.is_some() || !self.intent.connections.contains_key(&ends) {
            self.connect(ends.clone(), access, false, constraint)?;
        }
        let hop = self.resolve(hop);
        let phrase =
            format!("must {}reach {} through {hop}", if required { "" } else { "not " }, ends.1);
        let cause = self.origin(&ends.0, phrase, constraint).cause;
        let Some(wanted) = self.intent.connections.get_mut(&ends) else { return Ok(()) };
        let (same, opposite) = match required {
            true => (&mut wanted.through, &mut wanted.avoiding),
            false => (&mut wanted.avoiding, &mut wanted.through),
        };
        let contradicts =
            |other: &ResourceId| if required { other.selects(&hop) } else { hop.selects(other) };
        if let Some((_, other)) = opposite.iter().find(|(other, _)| contradicts(other))
            && other.location().file == cause.location().file
        {
            return Err(conflict(
                format!("a connection must both pass and avoid `{hop}`"),
                other,
                &cause,
            ));
        }
        opposite.retain(|(other, _)| !contradicts(other));
        same.retain(|(other, _)| if required { other.kind() != hop.kind() } else { *other != hop });
        same.push((hop, cause));
        same.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(())
    }
}

fn both_ways((source, target): &Ends) -> String {
    format!("`{source}` must both connect to `{target}` and not")
}
