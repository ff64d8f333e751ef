use std::cmp::Ordering;

use crate::Entry;

/// The entries in the order that kustomize prints them.
pub(crate) fn sorted(entries: &[Entry]) -> Vec<&Entry> {
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_unstable_by(|a, b| a.key.text.cmp(&b.key.text));
    merge_sort(&mut entries);
    entries
}

/// The order has cycles (`a2` < `a10` < `a1b` < `a2`), on which the standard sort may panic.
fn merge_sort(entries: &mut [&Entry]) {
    let in_order = |a: &&Entry, b: &&Entry| compare(&a.key.text, &b.key.text).is_le();
    if entries.is_sorted_by(in_order) {
        return;
    }
    let mut left = entries.to_vec();
    let mut right = left.split_off(entries.len() / 2);
    merge_sort(&mut left);
    merge_sort(&mut right);
    for slot in entries.iter_mut().rev() {
        let side = match (left.last(), right.last()) {
            (Some(a), Some(b)) if in_order(a, b) => &mut right,
            (Some(_), _) => &mut left,
            _ => &mut right,
        };
        *slot = side.pop().expect("the halves fill the whole");
    }
}

/// At the first difference, punctuation comes before numbers, by value, and those before letters.
fn compare(a: &str, b: &str) -> Ordering {
    let Some(((start, x), y)) = a.char_indices().zip(b.chars()).find(|((_, x), y)| x != y) else {
        return a.len().cmp(&b.len());
    };
    if x.is_alphabetic() || y.is_alphabetic() {
        return (x.is_alphabetic(), x).cmp(&(y.is_alphabetic(), y));
    }
    let shared_digits = a[..start].bytes().rev().take_while(u8::is_ascii_digit);
    let zeros_count = (x == '0' || y == '0') && shared_digits.max().is_some_and(|top| top > b'0');
    let number = |text: &str| {
        let digits = text[start..].bytes().take_while(u8::is_ascii_digit);
        digits.fold((i64::from(zeros_count), 0), |(value, length), digit| {
            (value.wrapping_mul(10).wrapping_add(i64::from(digit - b'0')), length + 1)
        })
    };
    (number(a), x).cmp(&(number(b), y))
}
