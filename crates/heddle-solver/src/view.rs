//! The architecture: what the user asked for, in its containers, without the glue.

use std::collections::{BTreeMap, HashSet};

use crate::catalog::View;
use crate::expression::Scope;
use crate::{Graph, Resource, ResourceId, Text};

pub struct Architecture<'a> {
    pub nodes: BTreeMap<&'a ResourceId, Node<'a>>,
    pub edges: BTreeMap<(&'a ResourceId, &'a ResourceId), Edge<'a>>,
}

pub struct Node<'a> {
    pub resource: &'a Resource,
    pub parent: Option<&'a ResourceId>,
    /// The glue that belongs to it.
    pub children: Vec<&'a ResourceId>,
}

#[derive(Default)]
pub struct Edge<'a> {
    pub access: Option<Text>,
    /// The glue that it hides.
    pub path: Vec<&'a ResourceId>,
}

impl Graph {
    pub fn architecture(&self) -> Architecture<'_> {
        let named =
            self.connections.iter().flat_map(|it| it.hops.iter().chain([&it.source, &it.target]));
        let connected: HashSet<_> = named.collect();
        let is_shown = |it: &&Resource| match it.kind.view {
            View::Parent => true,
            View::Big => it.requested || connected.contains(&it.id),
            View::Small | View::Hidden => false,
        };
        let node =
            |resource| Node { resource, parent: self.parent_of(resource), children: Vec::new() };
        let mut nodes: BTreeMap<_, _> =
            self.resources.values().filter(is_shown).map(|it| (&it.id, node(it))).collect();
        for glue in
            self.resources.values().filter(|it| !is_shown(it) && it.kind.view != View::Hidden)
        {
            if let Some(node) =
                self.shown_for(glue, &nodes).and_then(|holder| nodes.get_mut(holder))
            {
                node.children.push(&glue.id);
            }
        }
        let mut edges = BTreeMap::new();
        for connection in &self.connections {
            let source = &self.resources[&connection.source];
            let role =
                source.kind.identity.as_ref().map(|it| it.evaluate(&Scope::of(&source.id), self));
            let role = role.and_then(|role| self.resources.get(role.resource()?)).map(|it| &it.id);
            let grants = |role: &&ResourceId| {
                self.edges.contains_key(&((*role).clone(), connection.target.clone()))
            };
            let mut edge = Edge {
                access: connection.access.clone(),
                path: role.filter(grants).into_iter().collect(),
            };
            let mut from = self.shown_for(source, &nodes);
            for next in connection.hops.iter().chain([&connection.target]) {
                let to = if *next == connection.target {
                    self.shown_for(&self.resources[next], &nodes)
                } else {
                    nodes.contains_key(next).then_some(next)
                };
                let Some(to) = to else {
                    edge.path.push(next);
                    continue;
                };
                let holds = |outer, inner| nodes[inner].parent == Some(outer);
                if let Some(from) =
                    from.filter(|from| *from != to && !holds(*from, to) && !holds(to, *from))
                {
                    edges.insert((from, to), std::mem::take(&mut edge));
                }
                from = Some(to);
            }
        }
        Architecture { nodes, edges }
    }

    /// The node that stands for a resource: itself, its owner, or what it is placed in.
    fn shown_for<'a>(
        &'a self,
        resource: &'a Resource,
        nodes: &BTreeMap<&ResourceId, Node>,
    ) -> Option<&'a ResourceId> {
        let above = |it: &&'a Resource| {
            let in_front = || self.resources.get(it.get("LoadBalancer").resource()?);
            in_front().or_else(|| self.resources.get(it.owner.as_ref().or(it.container())?))
        };
        std::iter::successors(Some(resource), above)
            .take(8)
            .map(|it| &it.id)
            .find(|id| nodes.contains_key(id))
    }

    fn parent_of<'a>(&'a self, resource: &'a Resource) -> Option<&'a ResourceId> {
        let above =
            |it: &&'a Resource| self.resources.get(it.container().or(it.get("Vpc").resource())?);
        let ancestors = std::iter::successors(Some(resource), above).skip(1).take(8);
        ancestors.into_iter().find(|it| it.kind.view == View::Parent).map(|it| &it.id)
    }
}
