//! Finds the chain of types that carries a connection.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use super::{Catalog, Hop, ResourceType};

/// The types that a connection must pass through, and must not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hops {
    /// With true where the user names the resource, so that none has to be made.
    pub required: Vec<(String, bool)>,
    pub forbidden: Vec<String>,
}

impl ResourceType {
    pub(crate) fn hop_to<'a>(&'a self, next: &'a Self) -> Option<&'a Hop> {
        match self.link_to(next) {
            Some(link) => link.hop.as_ref(),
            None => self.offer_from(next)?.hop.as_ref(),
        }
    }
}

impl Catalog {
    /// The types between `source` and `target`, if they can be connected at all.
    pub fn path(
        &self,
        source: &ResourceType,
        target: &ResourceType,
    ) -> Option<Vec<Arc<ResourceType>>> {
        self.route(source, target, &Hops::default())
    }

    /// The shortest chain, with ties going to the type that sorts first.
    pub(crate) fn route(
        &self,
        source: &ResourceType,
        target: &ResourceType,
        hops: &Hops,
    ) -> Option<Vec<Arc<ResourceType>>> {
        let required = |kind: &str| hops.required.iter().find(|(hop, _)| hop == kind);
        let mut queue = VecDeque::from([Vec::<Arc<ResourceType>>::new()]);
        let mut seen = HashSet::new();
        while let Some(chain) = queue.pop_front() {
            let last = chain.last().map_or(source, |last| last);
            let passed = chain.iter().filter(|hop| required(&hop.kind).is_some()).count();
            let only_binds = last.link_to(target).is_none() && last.offer_from(target).is_none();
            if passed == hops.required.len()
                && last.connects_directly_to(target)
                && (chain.is_empty() || !only_binds)
            {
                return Some(chain);
            }
            for next in self.types() {
                let usable = match (last.hop_to(next), required(&next.kind)) {
                    (_, Some((_, true))) => last.connects_directly_to(next),
                    (Some(hop), asked) => !hop.on_request || asked.is_some(),
                    (None, _) => false,
                };
                if usable
                    && !hops.forbidden.iter().any(|kind| **kind == *next.kind)
                    && !chain.iter().any(|hop| hop.kind == next.kind)
                    && seen.insert((&next.kind, passed))
                {
                    queue.push_back(chain.iter().chain([next]).cloned().collect());
                }
            }
        }
        None
    }
}
