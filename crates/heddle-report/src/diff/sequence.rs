//! Lines up two sequences.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff};

/// How many unchanged items are shown on each side of a change.
const CONTEXT: usize = 3;
/// Longer sequences are compared a piece at a time, which keeps the work linear. The diff is
/// still right, but may be longer than it need be.
const PIECE: usize = 50_000;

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
    let operations = operations(&old, &new);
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

fn operations(old: &[usize], new: &[usize]) -> Vec<DiffOp> {
    let (mut operations, mut old_start, mut new_start) = (Vec::new(), 0, 0);
    while old_start < old.len() || new_start < new.len() {
        let old_piece = old_start..old.len().min(old_start + PIECE);
        let new_piece = new_start..new.len().min(new_start + PIECE);
        let is_last = old_piece.end == old.len() && new_piece.end == new.len();
        let mut found = capture_diff(Algorithm::Myers, old, old_piece, new, new_piece);
        // What is left unmatched at the end of a piece may match at the start of the next.
        let is_loose_end = |last: &mut DiffOp| {
            last.tag() != DiffTag::Equal && last.old_range().len() + last.new_range().len() < PIECE
        };
        if !is_last {
            found.pop_if(is_loose_end);
        }
        old_start += found.iter().map(|operation| operation.old_range().len()).sum::<usize>();
        new_start += found.iter().map(|operation| operation.new_range().len()).sum::<usize>();
        operations.extend(found);
    }
    operations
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
