use std::collections::HashSet;

use super::{all, integer, strings};
use crate::convert::unify;
use crate::value::Fields;
use crate::{Evaluated, Invalid, Val, operators};

/// The most that a function may build out of small arguments.
pub(super) const MAX_PRODUCT: usize = 1 << 16;
/// The engines' own limit.
const MAX_RANGE: usize = 1024;

pub(super) fn items(value: &Val) -> Result<Option<&[Val]>, Invalid> {
    if value.is_open() { Ok(None) } else { value.items().map(Some).ok_or(Invalid) }
}

fn fields(value: &Val) -> Result<Option<&Fields>, Invalid> {
    if value.is_open() { Ok(None) } else { value.fields().map(Some).ok_or(Invalid) }
}

pub(super) fn call(name: &str, arguments: &[Val]) -> Evaluated {
    Ok(match (name, arguments) {
        ("length", [Val::String(text)]) => strings::simple_length(text).into(),
        ("length", [Val::Map(fields)]) => fields.len().into(),
        ("length", [list]) => known!(items(list)).len().into(),
        ("tolist", [list]) => Val::list(unify(known!(items(list)).to_vec())),
        ("toset", [list]) => Val::set(unify(known!(items(list)).to_vec())),
        ("tomap", [map]) => {
            let fields = known!(fields(map));
            Val::map(fields.keys().cloned().zip(unify(fields.values().cloned().collect())))
        }
        ("keys", [map]) => Val::list(known!(fields(map)).keys().cloned().map(Val::String)),
        ("values", [map]) => Val::list(known!(fields(map)).values().cloned()),
        ("lookup", [map, key, default @ ..]) => lookup(map, key, default.first())?,
        ("merge", maps) => {
            let mut merged = Fields::new();
            for map in maps.iter().filter(|map| **map != Val::Null) {
                merged.extend(known!(fields(map)).clone());
            }
            if maps.iter().all(|map| *map == Val::Null) { Val::Unknown } else { Val::map(merged) }
        }
        ("zipmap", [keys, values]) => {
            let keys = known!(all(known!(items(keys)), Val::to_text));
            let values = known!(items(values));
            if keys.len() != values.len() {
                return Err(Invalid);
            }
            Val::map(keys.into_iter().zip(values.iter().cloned()))
        }
        ("concat", lists) => {
            let mut joined = Vec::new();
            for list in lists {
                joined.extend_from_slice(known!(items(list)));
            }
            Val::list(joined)
        }
        ("coalescelist", lists) => {
            for list in lists.iter().filter(|list| **list != Val::Null) {
                if !known!(items(list)).is_empty() {
                    return Ok(list.clone());
                }
            }
            return Err(Invalid);
        }
        ("flatten", [list]) => {
            let mut flat = Vec::new();
            flatten(known!(items(list)), &mut flat).map(|()| Val::list(flat)).into()
        }
        ("compact", [list]) => {
            let present = known!(items(list)).iter().filter(|item| **item != Val::Null);
            let texts = known!(all(&present.cloned().collect::<Vec<_>>(), Val::to_text));
            Val::list(texts.into_iter().filter(|text| !text.is_empty()).map(Val::String))
        }
        ("sort", [list]) => {
            let mut texts = known!(all(known!(items(list)), Val::to_text));
            texts.sort();
            Val::list(texts.into_iter().map(Val::String))
        }
        ("distinct", [list]) if list.is_known() => {
            let mut seen = HashSet::new();
            let unified = unify(known!(items(list)).to_vec());
            Val::list(unified.into_iter().filter(|item| seen.insert(item.to_json())))
        }
        ("reverse", [list]) => Val::list(known!(items(list)).iter().rev().cloned()),
        ("slice", [Val::List(items), start, end]) => {
            let bound = |at: i64| usize::try_from(at).map_err(|_| Invalid);
            let range = bound(known!(integer(start)))?..bound(known!(integer(end)))?;
            Val::list(items.get(range).ok_or(Invalid)?.iter().cloned())
        }
        ("element", [list @ Val::List(items), at]) => match integer(at)? {
            _ if items.is_empty() => return Err(Invalid),
            Some(at @ 0..) => items[at as usize % items.len()].clone(),
            Some(_) => Val::Unknown,
            None => operators::index(list, at)?,
        },
        ("one", [list]) => match known!(items(list)) {
            [] => Val::Null,
            [only] => only.clone(),
            _ => return Err(Invalid),
        },
        ("contains", [list, wanted]) if *wanted != Val::Null => {
            let same = known!(items(list)).iter().map(|item| operators::equal(item, wanted));
            any(same).into()
        }
        ("index", [Val::List(items), wanted]) if *wanted != Val::Null => {
            let same = items.iter().map(|item| operators::equal(item, wanted));
            let (at, same) = same.enumerate().find(|(_, it)| *it != Some(false)).ok_or(Invalid)?;
            same.map(|_| at).into()
        }
        ("anytrue" | "alltrue", [list]) => {
            let decisive = name == "anytrue";
            let flag =
                |item: &Val| if *item == Val::Null { Ok(Some(false)) } else { item.to_bool() };
            let flags: Vec<_> = known!(items(list)).iter().map(flag).collect::<Result<_, _>>()?;
            let found = any(flags.into_iter().map(|flag| flag.map(|flag| flag == decisive)));
            found.map(|found| found == decisive).into()
        }
        ("range", _) => {
            all(arguments, integer).ok().flatten().map(|it| range(&it)).transpose()?.into()
        }
        ("setunion" | "setintersection" | "setsubtract", [_, ..]) => combine(name, arguments)?,
        ("setproduct", [_, _, ..]) => product(arguments)?,
        _ => Val::Unknown,
    })
}

fn any(flags: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let flags: Vec<_> = flags.collect();
    if flags.contains(&Some(true)) { Some(true) } else { (!flags.contains(&None)).then_some(false) }
}

fn lookup(map: &Val, key: &Val, default: Option<&Val>) -> Evaluated {
    let fields = known!(fields(map));
    match key.to_text()? {
        Some(key) => fields.get(&key).or(default).cloned().ok_or(Invalid),
        None => Ok(Val::one_of(&fields.values().chain(default).collect::<Vec<_>>())),
    }
}

/// `None` if an item could be a list.
fn flatten(items: &[Val], flat: &mut Vec<Val>) -> Option<()> {
    for item in items {
        match item {
            Val::List(inner) | Val::Set(inner) => flatten(inner, flat)?,
            Val::Unknown => return None,
            Val::Partial(shapes) if shapes.iter().any(|shape| shape.is_any()) => return None,
            _ => flat.push(item.clone()),
        }
    }
    Some(())
}

fn range(bounds: &[i64]) -> Evaluated {
    let towards = |start: i64, end: i64| (start, end, if end < start { -1 } else { 1 });
    let (start, end, step) = match *bounds {
        [end] => towards(0, end),
        [start, end] => towards(start, end),
        [start, end, step] if step != 0 && (end - start).signum() != -step.signum() => {
            (start, end, step)
        }
        _ => return Ok(Val::Unknown),
    };
    let numbers = std::iter::successors(Some(start), |last| Some(last + step));
    let within = numbers.take_while(|number| (end - number).signum() == step.signum());
    let numbers: Vec<_> = within.take(MAX_RANGE + 1).map(|it| Val::number(it as f64)).collect();
    if numbers.len() > MAX_RANGE { Err(Invalid) } else { Ok(Val::list(numbers)) }
}

fn combine(name: &str, arguments: &[Val]) -> Evaluated {
    let mut sets = Vec::new();
    for argument in arguments {
        let texts = known!(items(argument)).iter().map(Val::as_str);
        let Some(set) = texts.collect::<Option<HashSet<_>>>() else { return Ok(Val::Unknown) };
        sets.push(set);
    }
    let combined = sets.into_iter().reduce(|a, b| match name {
        "setunion" => &a | &b,
        "setintersection" => &a & &b,
        _ => &a - &b,
    });
    Ok(Val::set(combined.into_iter().flatten().map(Val::from).collect()))
}

/// Of lists only: with a set among them, the result is a set of tuples.
fn product(arguments: &[Val]) -> Evaluated {
    let mut rows = vec![Vec::new()];
    for argument in arguments {
        let Val::List(items) = argument else { return Ok(Val::Unknown) };
        if rows.len() * items.len() * arguments.len() > MAX_PRODUCT {
            return Ok(Val::Unknown);
        }
        let items = unify(items.to_vec());
        let extended =
            |row: &Vec<Val>, item: &Val| [row.as_slice(), std::slice::from_ref(item)].concat();
        rows = rows.iter().flat_map(|row| items.iter().map(|item| extended(row, item))).collect();
    }
    Ok(Val::list(rows.into_iter().map(Val::list)))
}
