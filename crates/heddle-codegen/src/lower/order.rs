//! Works out what each block waits for, and checks that there is an order to deploy them in.

use std::collections::{BTreeSet, HashMap};

use heddle_solver::{Graph, ResourceId};
use heddle_source::Diagnostic;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::{Block, Mode, Program};

/// `waits` holds, for each block, the resources of the graph that it should come after.
pub fn settle(program: &mut Program, waits: &[Vec<ResourceId>], graph: &Graph) -> Vec<Diagnostic> {
    let blocks = &program.blocks;
    let mut errors = Vec::new();
    let mut positions = HashMap::new();
    let mut of_resource: HashMap<_, Vec<_>> = HashMap::new();
    for (position, block) in blocks.iter().enumerate() {
        if let Some(other) = positions.insert(&block.address, position) {
            let error = about(
                &[&blocks[other], block],
                graph,
                format!("two resources would both be `{}`", block.address),
            );
            errors.push(error.help("Rename one of them."));
        }
        if let Some(origin) = block.origin.as_ref().filter(|_| block.address.mode == Mode::Resource)
        {
            of_resource.entry(origin).or_default().push(position);
        }
    }
    let named = blocks.iter().map(|block| {
        let mut named = BTreeSet::new();
        block.body.visit_addresses(&mut |address| named.extend(positions.get(address).copied()));
        named
    });
    let named: Vec<_> = named.collect();
    let after = waits.iter().enumerate().map(|(position, waits)| {
        let all: BTreeSet<_> =
            waits.iter().filter_map(|id| of_resource.get(id)).flatten().copied().collect();
        let implied: BTreeSet<_> =
            all.iter().chain([&position]).flat_map(|it| &named[*it]).collect();
        all.iter().copied().filter(|it| !implied.contains(it)).collect::<BTreeSet<_>>()
    });
    let after: Vec<_> = after.collect();
    for cycle in cycles(blocks.len(), edges(&named)) {
        let members: Vec<_> = cycle.iter().map(|position| &blocks[*position]).collect();
        let error = about(&members, graph, "resources refer to each other in a circle".into());
        errors.push(error.help("None of them could be made first. Take one of the refs out."));
    }
    // Waiting only guards against races, so it gives way where it would close a circle.
    let mut circle_of = HashMap::new();
    for (circle, members) in
        cycles(blocks.len(), edges(&named).chain(edges(&after))).into_iter().enumerate()
    {
        circle_of.extend(members.into_iter().map(|member| (member, circle)));
    }
    for (position, after) in after.iter().enumerate() {
        let is_safe = |other: &&usize| {
            circle_of.get(other).is_none_or(|circle| circle_of.get(&position) != Some(circle))
        };
        program.blocks[position].after =
            after.iter().filter(is_safe).map(|it| program.blocks[*it].address.clone()).collect();
    }
    errors
}

fn edges(targets: &[BTreeSet<usize>]) -> impl Iterator<Item = (usize, usize)> {
    targets.iter().enumerate().flat_map(|(from, targets)| targets.iter().map(move |to| (from, *to)))
}

fn cycles(count: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), (), usize>::with_capacity(count, count);
    graph.extend_with_edges(edges);
    let circles = kosaraju_scc(&graph)
        .into_iter()
        .filter(|it| it.len() > 1 || graph.contains_edge(it[0], it[0]));
    circles.map(|members| members.into_iter().map(|member| member.index()).collect()).collect()
}

fn about(blocks: &[&Block], graph: &Graph, summary: String) -> Diagnostic {
    let resources = blocks.iter().filter_map(|block| graph.resources.get(block.origin.as_ref()?));
    let places: BTreeSet<_> = resources.map(|it| (it.causes[0].location(), &it.id)).collect();
    let lines: Vec<_> = places.iter().map(|(location, id)| format!("{location}: {id}")).collect();
    Diagnostic::error(summary)
        .at(places.first().map(|(location, _)| (*location).clone()))
        .detail(lines.join("\n"))
}
