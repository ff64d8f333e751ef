//! Lines up two sequences.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// How many unchanged items are shown on each side of a change.
const CONTEXT: usize = 3;

pub enum Run {
    /// Unchanged items to show, by their old positions.
    Same(Range<usize>),
    /// This many unchanged items are left out.
    Skipped(usize),
    Different {
        old: Range<usize>,
        new: Range<usize>,
    },
}

pub fn runs<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<Run> {
    let mut numbers = HashMap::new();
    let mut number = |item| {
        let next = numbers.len();
        *numbers.entry(item).or_insert(next)
    };
    let old: Vec<_> = old.iter().map(&mut number).collect();
    let new: Vec<_> = new.iter().map(&mut number).collect();
    let operations = capture_diff_slices(Algorithm::Myers, &old, &new);
    let mut runs = Vec::new();
    for (index, operation) in operations.iter().enumerate() {
        match operation.as_tag_tuple() {
            (DiffTag::Equal, same, _) => {
                runs.extend(abridged(same, index == 0, index + 1 == operations.len()));
            }
            (_, old, new) => runs.push(Run::Different { old, new }),
        }
    }
    runs
}

fn abridged(same: Range<usize>, is_first: bool, is_last: bool) -> Vec<Run> {
    let head = if is_first { 0 } else { CONTEXT };
    let tail = if is_last { 0 } else { CONTEXT };
    // Saying that one or two are left out saves nothing.
    if same.len() <= head + tail + 2 {
        return vec![Run::Same(same)];
    }
    vec![
        Run::Same(same.start..same.start + head),
        Run::Skipped(same.len() - head - tail),
        Run::Same(same.end - tail..same.end),
    ]
}

pub fn is_reordering<T: Eq + Hash>(old: &[T], new: &[T]) -> bool {
    let mut balance = HashMap::<&T, isize>::new();
    for (items, weight) in [(old, 1), (new, -1)] {
        for item in items {
            *balance.entry(item).or_default() += weight;
        }
    }
    balance.values().all(|left| *left == 0)
}
