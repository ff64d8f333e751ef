//! Which files of a directory are its configuration.

use std::collections::BTreeSet;

pub const CONFIG_ENDINGS: &[&str] = &[".tf", ".tf.json", ".tofu", ".tofu.json"];

fn split(name: &str) -> Option<(&str, &'static str)> {
    CONFIG_ENDINGS.iter().find_map(|ending| Some((name.strip_suffix(ending)?, *ending)))
}

/// The names that the engine loads, in its order: ordinary files, then override files. For
/// OpenTofu, `x.tofu` replaces `x.tf`.
pub fn config_files<'a>(names: impl IntoIterator<Item = &'a str>, tofu: bool) -> Vec<&'a str> {
    let visible = names.into_iter().filter(|name| !name.starts_with('.'));
    let all: BTreeSet<_> = visible.filter(|name| split(name).is_some()).collect();
    let is_loaded = |name: &&str| match split(name) {
        Some((stem, ".tf")) => !tofu || !all.contains(format!("{stem}.tofu").as_str()),
        Some((stem, ".tf.json")) => !tofu || !all.contains(format!("{stem}.tofu.json").as_str()),
        _ => tofu,
    };
    let mut loaded: Vec<_> = all.iter().copied().filter(is_loaded).collect();
    loaded.sort_by_key(|name| is_override(name));
    loaded
}

pub fn is_override(name: &str) -> bool {
    split(name).is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
}
