//! The order of some stacks: who waits for whom, waves and cycles.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use heddle_model::StackId;
use heddle_source::{Diagnostic, in_words};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// Every stack of a cycle carries its error, so that must not grow with the cycle.
const MAX_NAMED: usize = 20;

/// For each stack, the stacks that it waits for.
pub(crate) type Waits = BTreeMap<StackId, BTreeSet<StackId>>;

pub(crate) struct Order {
    /// Without the edges within a cycle.
    pub waits: Waits,
    pub waves: BTreeMap<StackId, usize>,
    /// The error for each stack that is in a cycle.
    pub cycles: BTreeMap<StackId, Diagnostic>,
}

/// What each member waits for among the members, looking through any stack that is not one.
pub(crate) fn among(
    members: &BTreeSet<StackId>,
    upstreams: &dyn Fn(&StackId) -> Vec<StackId>,
) -> Waits {
    let nearest = |member: &StackId| {
        let (mut found, mut seen) = (BTreeSet::new(), BTreeSet::from([member.clone()]));
        let mut pending = upstreams(member);
        while let Some(id) = pending.pop() {
            if !seen.insert(id.clone()) {
                continue;
            }
            if members.contains(&id) {
                found.insert(id);
            } else {
                pending.extend(upstreams(&id));
            }
        }
        found
    };
    members.iter().map(|member| (member.clone(), nearest(member))).collect()
}

pub(crate) fn reversed(waits: &Waits) -> Waits {
    let mut reversed: Waits = waits.keys().map(|id| (id.clone(), BTreeSet::new())).collect();
    for (id, upstreams) in waits {
        for upstream in upstreams {
            reversed.entry(upstream.clone()).or_default().insert(id.clone());
        }
    }
    reversed
}

/// `start` and all that its stacks lead to.
pub(crate) fn reachable(
    edges: &Waits,
    start: impl IntoIterator<Item = StackId>,
) -> BTreeSet<StackId> {
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(start));
    while let Some(id) = pending.pop() {
        if found.insert(id.clone()) {
            pending.extend(edges.get(&id).into_iter().flatten().cloned());
        }
    }
    found
}

impl Order {
    pub fn new(mut waits: Waits) -> Self {
        let mut graph = DiGraph::<StackId, ()>::new();
        let indices: BTreeMap<StackId, NodeIndex> =
            waits.keys().map(|id| (id.clone(), graph.add_node(id.clone()))).collect();
        for (id, upstreams) in &mut waits {
            upstreams.retain(|upstream| indices.contains_key(upstream));
            for upstream in upstreams.iter() {
                graph.add_edge(indices[id], indices[upstream], ());
            }
        }
        let (mut waves, mut cycles) = (BTreeMap::new(), BTreeMap::new());
        // Components come upstreams first.
        for component in kosaraju_scc(&graph) {
            let members: BTreeSet<_> =
                component.iter().map(|index| graph[*index].clone()).collect();
            if members.len() > 1 {
                let error = name_cycle(&members, &waits);
                cycles.extend(members.iter().map(|id| (id.clone(), error.clone())));
            }
            for id in &members {
                let upstreams = waits.entry(id.clone()).or_default();
                upstreams.retain(|upstream| !members.contains(upstream));
                let wave = upstreams.iter().map(|upstream| waves[upstream]).max().unwrap_or(0) + 1;
                waves.insert(id.clone(), wave);
            }
        }
        Self { waits, waves, cycles }
    }

    /// One error for each cycle.
    pub fn errors(&self) -> Vec<Diagnostic> {
        BTreeSet::from_iter(self.cycles.values()).into_iter().cloned().collect()
    }
}

/// Names the shortest cycle through the first of `members`.
fn name_cycle(members: &BTreeSet<StackId>, waits: &Waits) -> Diagnostic {
    let start = members.first().expect("a component has a member");
    let (mut came_from, mut pending) = (BTreeMap::new(), VecDeque::from([start]));
    while let Some(id) = pending.pop_front() {
        for upstream in waits[id].intersection(members) {
            came_from.entry(upstream).or_insert_with(|| {
                pending.push_back(upstream);
                id
            });
        }
    }
    let back = std::iter::successors(Some(came_from[start]), |id| Some(came_from[id]));
    let mut cycle = vec![start.as_str()];
    cycle.extend(back.take_while(|id| *id != start).map(StackId::as_str));
    cycle.push(start.as_str());
    cycle.reverse();
    let named = BTreeSet::from_iter(cycle.iter().copied());
    let others: Vec<_> = members.iter().filter(|id| !named.contains(id.as_str())).collect();
    if cycle.len() > MAX_NAMED {
        cycle.splice(MAX_NAMED - 2..cycle.len() - 1, ["…"]);
    }
    let mut detail = "Each waits for the next, so none can go first.".to_owned();
    if !others.is_empty() {
        detail += &format!(" Further cycles tie in {}.", in_words(others, MAX_NAMED));
    }
    Diagnostic::error(format!("stacks form a cycle: {}", cycle.join(" -> ")))
        .detail(detail)
        .help("Remove one read or `after`, or take one stack at a time with `--only PATH`.")
}
