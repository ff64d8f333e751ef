//! Matches each read to the stacks whose state it can be.

use std::collections::{BTreeSet, HashMap};

use heddle_hcl::{Shape, Val};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::address::Address;

/// One address at which a stack may keep its state.
pub struct Target {
    pub stack: usize,
    pub address: Address,
    pub standing: Standing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Own,
    /// Its own, with the name of the workspace unknown.
    AnyWorkspace,
    /// The stack runs in the default workspace, and this is any other of the same root.
    OtherWorkspace,
}

pub enum Match {
    /// The read and the state have the same, wholly known address.
    Exact(usize),
    /// Only this stack fits the known parts.
    Sole(usize),
    /// Any of these, or none.
    Among(Vec<usize>),
}

/// Finds the shapes that could start as a given one does, without trying each.
#[derive(Default)]
struct PrefixIndex {
    /// The known start of each shape with the index of its target, sorted.
    all: Vec<(String, usize)>,
    /// The same for those with an unknown part.
    open: HashMap<String, Vec<usize>>,
    open_lengths: BTreeSet<usize>,
}

impl PrefixIndex {
    fn add(&mut self, start: String, is_open: bool, target: usize) {
        if is_open {
            self.open_lengths.insert(start.len());
            self.open.entry(start.clone()).or_default().push(target);
        }
        self.all.push((start, target));
    }

    /// How many there are, and which.
    fn find(&self, start: &str) -> (usize, impl Iterator<Item = usize> + use<'_>) {
        let rest = &self.all[self.all.partition_point(|(known, _)| known.as_str() < start)..];
        let longer = &rest[..rest.partition_point(|(known, _)| known.starts_with(start))];
        let lengths = self.open_lengths.range(..start.len());
        let shorter: Vec<_> = lengths.filter_map(|&end| self.open.get(start.get(..end)?)).collect();
        let count = longer.len() + shorter.iter().map(|targets| targets.len()).sum::<usize>();
        (
            count,
            longer.iter().map(|(_, target)| *target).chain(shorter.into_iter().flatten().copied()),
        )
    }
}

struct Shapes {
    places: Vec<Shape>,
    names: Vec<Shape>,
}

impl Shapes {
    fn of(address: &Address) -> Self {
        let place = if address.place_is_implied { &Val::Unknown } else { &address.place };
        Self { places: place.shapes(), names: address.name.shapes() }
    }

    /// For each way to look it up: the known start, and whether more follows.
    fn keys(&self, scheme: &str) -> [Vec<(String, bool)>; 3] {
        let keys = |shapes: &[Shape], start: fn(&Shape) -> String| {
            shapes
                .iter()
                .map(|it| (format!("{scheme}:{}", start(it)), it.as_literal().is_none()))
                .collect()
        };
        [
            keys(&self.places, |shape| shape.prefix().to_owned()),
            keys(&self.names, |shape| shape.prefix().to_owned()),
            keys(&self.names, |shape| shape.suffix().chars().rev().collect()),
        ]
    }

    fn overlaps(&self, other: &Self) -> bool {
        let any = |a: &[Shape], b: &[Shape]| a.iter().any(|a| b.iter().any(|b| a.overlaps(b)));
        any(&self.places, &other.places) && any(&self.names, &other.names)
    }

    /// Whether its name says nothing at all.
    fn is_blank(&self) -> bool {
        self.names.iter().any(|name| name.pieces().iter().all(|it| matches!(&**it, "" | "/")))
    }
}

pub struct States {
    targets: Vec<(Target, Shapes)>,
    exact: HashMap<String, Vec<usize>>,
    indexes: [PrefixIndex; 3],
}

impl States {
    pub fn new(targets: Vec<Target>) -> Self {
        let mut states =
            Self { targets: Vec::new(), exact: HashMap::new(), indexes: Default::default() };
        for (number, target) in targets.into_iter().enumerate() {
            let shapes = Shapes::of(&target.address);
            for (index, keys) in states.indexes.iter_mut().zip(shapes.keys(&target.address.scheme))
            {
                keys.into_iter().for_each(|(start, is_open)| index.add(start, is_open, number));
            }
            if let Some(address) =
                target.address.exact().filter(|_| target.standing == Standing::Own)
            {
                states.exact.entry(address).or_default().push(target.stack);
            }
            states.targets.push((target, shapes));
        }
        states.indexes.iter_mut().for_each(|index| index.all.sort());
        states
    }

    pub fn find(&self, read: &Address) -> Match {
        match read.exact().and_then(|address| self.exact.get(&address)).map(Vec::as_slice) {
            Some(&[only]) => return Match::Exact(only),
            Some(several) => return Match::Among(several.to_vec()),
            None => {}
        }
        let shapes = Shapes::of(read);
        let mut found = self.overlapping(&read.scheme, &shapes);
        if let [name] = shapes.names.as_slice() {
            narrow_to_longest_prefix(name, &mut found);
        }
        let is_firm = |(target, shapes): &&(Target, Shapes)| {
            target.standing != Standing::OtherWorkspace && !shapes.is_blank()
        };
        let has_firm = found.iter().any(is_firm) && !shapes.is_blank();
        found.retain(|entry| !has_firm || is_firm(entry));
        let stacks: BTreeSet<_> = found.iter().map(|(target, _)| target.stack).collect();
        match Vec::from_iter(stacks) {
            stacks if has_firm && stacks.len() == 1 => Match::Sole(stacks[0]),
            stacks => Match::Among(stacks),
        }
    }

    fn overlapping(&self, scheme: &str, shapes: &Shapes) -> Vec<&(Target, Shapes)> {
        let ways = self.indexes.iter().zip(shapes.keys(scheme));
        let ways = ways.map(|(index, keys)| {
            keys.iter().map(|(start, _)| index.find(start)).collect::<Vec<_>>()
        });
        let narrowest =
            ways.min_by_key(|found| found.iter().map(|(count, _)| count).sum::<usize>());
        let numbers: BTreeSet<_> =
            narrowest.into_iter().flatten().flat_map(|(_, numbers)| numbers).collect();
        numbers
            .into_iter()
            .map(|number| &self.targets[number])
            .filter(|(_, it)| it.overlaps(shapes))
            .collect()
    }
}

/// The workspace that `name` stands for at a target whose workspace is unknown.
pub fn workspace_in<'a>(target: &Shape, name: &'a str) -> Option<&'a str> {
    let inner = name.strip_prefix(target.prefix())?.strip_suffix(target.suffix())?;
    (target.pieces().len() == 2).then_some(inner)
}

/// A workspace's name has no slash, so of nested prefixes only the longest can be meant.
fn narrow_to_longest_prefix(name: &Shape, found: &mut Vec<&(Target, Shapes)>) {
    let pattern = |(target, shapes): &'_ (Target, Shapes)| match shapes.names.as_slice() {
        [only] if target.standing != Standing::Own && only.pieces().len() == 2 => {
            Some(only.clone())
        }
        _ => None,
    };
    let is_spelled_alike = found.iter().any(|entry| pattern(entry).as_ref() == Some(name));
    found.retain(|entry| {
        let Some(pattern) = pattern(entry) else { return true };
        let known = match name.as_literal() {
            Some(literal) => workspace_in(&pattern, literal),
            None if is_spelled_alike => return pattern == *name,
            None => name.prefix().strip_prefix(pattern.prefix()),
        };
        !known.is_some_and(|workspace| workspace.contains('/'))
    });
}

/// For each stack, a number that it shares with just those that are in a cycle with it.
pub fn cycle_groups(stacks: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<usize> {
    let mut graph = DiGraph::<(), ()>::new();
    for _ in 0..stacks {
        graph.add_node(());
    }
    graph.extend_with_edges(edges.map(|(from, to)| (NodeIndex::new(from), NodeIndex::new(to))));
    let mut groups = vec![0; stacks];
    for (group, members) in kosaraju_scc(&graph).into_iter().enumerate() {
        members.into_iter().for_each(|member| groups[member.index()] = group);
    }
    groups
}
