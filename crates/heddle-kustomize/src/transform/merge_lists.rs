//! Lists that a strategic merge joins by key. kustomize's results for repeated keys, missing keys
//! and `$patch: replace` on an item are odd, and are kept.

use heddle_yaml::Node;
use indexmap::IndexMap;

use super::merge::{DIRECTIVE, Directive, Merger};
use crate::schema::Type;
use crate::shape::Settings;
use crate::{Result, problem};

/// Matching on two keys compares every pair of items.
const MAX_TWO_KEY_ITEMS: usize = 2000;

struct Sides<'n, 't> {
    old: &'n [Node],
    patch: &'n [Node],
    /// Whether there was no list, so that the patch stands on both sides.
    is_new: bool,
    known: Option<Type<'t>>,
}

/// The items that share one key.
#[derive(Default)]
struct Group<'n> {
    patch: Option<&'n Node>,
    old: Vec<&'n Node>,
}

fn is_blank(item: &Node) -> bool {
    item.is_null() || item.as_mapping().is_some_and(<[_]>::is_empty)
}

fn key_of<'n>(item: &'n Node, key: &str) -> &'n str {
    item.get(key).and_then(Node::text).unwrap_or_default()
}

impl<'a> Merger<'a> {
    pub fn list(
        &mut self,
        mut old: Option<Node>,
        patch: Option<&Node>,
        keys: &[String],
        known: Option<Type<'a>>,
    ) -> Result<Option<Node>> {
        let mut changes = patch.map(Node::items).unwrap_or_default().to_vec();
        let marker = changes.iter().find(|item| item.get(DIRECTIVE).is_some());
        let obeys = old.is_some() || self.is_adding;
        if let Some(marker) = marker.filter(|it| obeys && it.entries().count() == 1).cloned() {
            let directive = Directive::of(&marker)?;
            changes.retain(|item| item.str(DIRECTIVE) != marker.str(DIRECTIVE) && !is_blank(item));
            if directive != Directive::Merge && old.take().is_some() {
                self.record_removal(&marker.location);
            }
            if directive == Directive::Delete {
                return Ok(None);
            }
        }
        let Some(list) = old.as_ref().or(patch) else { return Ok(None) };
        let old_items = old.as_ref().map_or(&changes[..], Node::items);
        let sides = Sides { old: old_items, patch: &changes, is_new: old.is_none(), known };
        let is_used =
            |key: &&str| changes.iter().chain(old_items).any(|it| !key_of(it, key).is_empty());
        let used: Vec<_> = keys.iter().map(String::as_str).filter(is_used).collect();
        let items = match (keys, &used[..]) {
            ([], _) => union(&sides),
            ([key, ..], []) => self.by_one_key(&sides, key)?,
            (_, [key]) => self.by_one_key(&sides, key)?,
            _ if old_items.len() + changes.len() > MAX_TWO_KEY_ITEMS => {
                let summary =
                    format!("a list merged on two keys may have {MAX_TWO_KEY_ITEMS} items");
                return Err(problem(&list.location, summary, "Use a JSON patch for this object."));
            }
            _ => self.by_several_keys(&sides, &used)?,
        };
        let flow = if old_items.is_empty() { patch.unwrap_or(list).flow } else { list.flow };
        Ok(Some(Node { flow, ..Node::sequence(items, list.location.clone()) }))
    }

    /// The merged item, unless it is deleted. Replacing an existing item leaves it as it was.
    fn item(
        &mut self,
        sides: &Sides<'_, 'a>,
        old: Option<&Node>,
        patch: Option<&Node>,
    ) -> Result<Option<Node>> {
        let old = old.filter(|_| !sides.is_new);
        if old.is_some() && patch.is_some_and(|it| it.str(DIRECTIVE) == "replace") {
            return Ok(old.cloned());
        }
        Ok(self.merge(old.cloned(), patch, sides.known)?.filter(|item| !is_blank(item)))
    }

    /// The patch's items come first. Of repeated old items the last wins, unpatched.
    fn by_one_key(&mut self, sides: &Sides<'_, 'a>, key: &str) -> Result<Vec<Node>> {
        let is_keyless = |item: &&Node| item.get(key).is_none() && !is_blank(item);
        if let Some(keyless) = sides.old.iter().rfind(is_keyless) {
            return Ok(vec![keyless.clone()]);
        }
        let mut groups: IndexMap<&str, Group> = IndexMap::new();
        for item in sides.patch {
            groups.entry(key_of(item, key)).or_default().patch.get_or_insert(item);
        }
        for item in sides.old {
            groups.entry(key_of(item, key)).or_default().old.push(item);
        }
        // An item without the key wipes out the old list, but for what was merged before it.
        let keyless = groups.get_index_of("");
        let mut items = Vec::new();
        for (index, (name, group)) in groups.iter().enumerate() {
            let is_wiped = keyless.is_some_and(|keyless| index > keyless);
            if name.is_empty() || is_wiped && (group.patch.is_none() || sides.is_new) {
                continue;
            }
            let replaces =
                keyless.is_some() && group.patch.is_some_and(|it| it.str(DIRECTIVE) == "replace");
            let old = group.old.first().copied().filter(|_| !is_wiped && !replaces);
            let merged = self.item(sides, old, group.patch)?;
            match group.old[..] {
                [_, .., last] if merged.is_some() && keyless.is_none() => items.push(last.clone()),
                _ => items.extend(merged),
            }
        }
        Ok(items)
    }

    /// New items come first, and old ones keep their order. A patch item reaches an old one only
    /// if both give the same keys, so a port without `protocol` misses one that has it.
    fn by_several_keys(&mut self, sides: &Sides<'_, 'a>, keys: &[&str]) -> Result<Vec<Node>> {
        let mut ids: Vec<Vec<&str>> = Vec::new();
        for item in sides.patch.iter().chain(sides.old) {
            if key_of(item, keys[0]).is_empty() {
                let summary = format!(
                    "merging a list with an item that has no `{}` is not supported",
                    keys[0]
                );
                return Err(problem(&item.location, summary, "Add the field."));
            }
            let id = keys.iter().map(|key| key_of(item, key)).collect();
            if !ids.contains(&id) {
                ids.push(id);
            }
        }
        complete(&mut ids);
        let has = |item: &Node, id: &[&str]| {
            keys.iter().zip(id).all(|(key, value)| value.is_empty() || key_of(item, key) == *value)
        };
        let has_all = |item: &Node, id: &[&str]| {
            has(item, id) && keys.iter().all(|key| item.get(key).is_some())
        };

        let (mut old, mut items) = (sides.old.to_vec(), Vec::<Node>::new());
        let mut patches = sides.patch.to_vec();
        for id in &ids {
            let position = old.iter().position(|item| has(item, id));
            let patch = patches.iter_mut().find(|item| has(item, id));
            match (self.item(sides, position.map(|at| &old[at]), patch.as_deref())?, position) {
                (None, _) => old.retain(|item| !has_all(item, id)),
                (Some(merged), Some(position)) => old[position] = merged,
                (Some(merged), None) if !items.iter().any(|it| has(it, id)) => items.push(merged),
                (Some(_), None) => {}
            }
            // An id that was completed comes round again, and the directive is spent by then.
            patch.and_then(|patch| patch.remove(DIRECTIVE));
        }
        for item in old {
            let id: Vec<_> = keys.iter().map(|key| key_of(&item, key)).collect();
            items.retain(|earlier| !has(earlier, &id));
            items.push(item);
        }
        Ok(items)
    }
}

/// Fills the gaps in each id from the ids that agree with it.
fn complete(ids: &mut [Vec<&str>]) {
    for index in 0..ids.len() {
        let own = ids[index].clone();
        for other in 0..ids.len() {
            let pairs = || own.iter().zip(&ids[other]);
            if pairs().all(|(a, b)| a == b || a.is_empty() || b.is_empty()) {
                ids[index] = pairs().map(|(a, b)| *a.max(b)).collect();
                ids[other] = ids[index].clone();
            }
        }
    }
}

fn union(sides: &Sides) -> Vec<Node> {
    let items = sides.patch.iter().chain(sides.old).filter(|item| !is_blank(item));
    items
        .map(|item| (item.raw(), item))
        .collect::<IndexMap<_, _>>()
        .into_values()
        .cloned()
        .collect()
}
