//! Which fields each transformer writes: the defaults, and what `configurations` add.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use heddle_source::Location;
use heddle_yaml::Node;

use crate::fields::{FieldSpec, Kinds};
use crate::order::Ranking;
use crate::shape::Settings;
use crate::{Result, problem, table};

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// By the name of their section in a configuration file.
    sections: BTreeMap<Cow<'static, str>, Vec<FieldSpec>>,
    /// The fields that refer by name to objects of these kinds.
    pub references: Vec<(Kinds, Vec<FieldSpec>)>,
}

pub static DEFAULT: LazyLock<Arc<Config>> = LazyLock::new(|| {
    let kinds = |word: &'static str| {
        let (rest, version) = word.split_once('@').unwrap_or((word, ""));
        let (kind, group) = rest.split_once('.').unwrap_or((rest, ""));
        Kinds { kind: kind.trim_matches('*').into(), group: group.into(), version: version.into() }
    };
    let mut config = Config::default();
    for row in table::rows(include_str!("../data/fields.txt")) {
        let specs = match row.section.strip_prefix("name ") {
            Some(target) => config.references_to(kinds(target)),
            None => config.section_mut(row.section),
        };
        for head in row.heads {
            let (word, prefix) = head.split_once(':').unwrap_or((head, ""));
            specs.extend(row.values.iter().map(|path| FieldSpec {
                kinds: kinds(word),
                path: [prefix, path.trim_end_matches('+')].concat().into(),
                create: path.ends_with('+'),
            }));
        }
    }
    config.sort_references();
    Arc::new(config)
});

impl Config {
    /// `file` has the shape [`crate::language::CONFIGURATION`].
    pub fn read(file: &Node) -> Self {
        let mut config = Self::default();
        for (section, specs) in file.entries().filter(|(name, _)| *name != "nameReference") {
            config.section_mut(section.to_owned()).extend(FieldSpec::read_all(specs.items()));
        }
        for target in file.list("nameReference") {
            let specs = FieldSpec::read_all(target.list("fieldSpecs"));
            config.references_to(Kinds::read(target)).extend(specs);
        }
        for specs in config.sections.values_mut() {
            specs.sort_by_cached_key(|spec| Ranking::usual().key_of_kinds(&spec.kinds));
        }
        config
    }

    pub fn section(&self, name: &str) -> &[FieldSpec] {
        self.sections.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn section_mut(&mut self, name: impl Into<Cow<'static, str>>) -> &mut Vec<FieldSpec> {
        self.sections.entry(name.into()).or_default()
    }

    pub fn references_to(&mut self, target: Kinds) -> &mut Vec<FieldSpec> {
        let index = self.references.iter().position(|(known, _)| *known == target);
        let index = index.unwrap_or_else(|| {
            self.references.push((target, Vec::new()));
            self.references.len() - 1
        });
        &mut self.references[index].1
    }

    fn sort_references(&mut self) {
        self.references.sort_by_cached_key(|(target, _)| Ranking::usual().key_of_kinds(target));
    }

    pub fn add(&mut self, other: &Self, at: &Location) -> Result<()> {
        for (name, specs) in &other.sections {
            add_specs(self.section_mut(name.clone()), specs, at)?;
        }
        for (target, specs) in &other.references {
            add_specs(self.references_to(target.clone()), specs, at)?;
        }
        self.sort_references();
        Ok(())
    }

    /// Like [`Config::add`] for two that both include the defaults, and quick if one is no more.
    pub fn join(this: &mut Arc<Self>, other: &Arc<Self>, at: &Location) -> Result<()> {
        if Arc::ptr_eq(this, &DEFAULT) {
            *this = other.clone();
        } else if !Arc::ptr_eq(other, &DEFAULT) && !Arc::ptr_eq(this, other) {
            Arc::make_mut(this).add(other, at)?;
        }
        Ok(())
    }
}

/// A spec is left out if one for the same path and the same or fewer kinds is there already.
pub fn add_specs(specs: &mut Vec<FieldSpec>, more: &[FieldSpec], at: &Location) -> Result<()> {
    for new in more {
        let overlaps = |FieldSpec { kinds, path, .. }: &&FieldSpec| {
            *path == new.path && new.kinds.include(&kinds.group, &kinds.version, &kinds.kind)
        };
        match specs.iter().find(overlaps) {
            None => specs.push(new.clone()),
            Some(old) if old.create == new.create || specs.contains(new) => {}
            Some(_) => {
                let summary = format!("two field specs for {} disagree on `create`", new.path);
                return Err(problem(
                    at,
                    summary,
                    "Give both the same `create`, or remove this one.",
                ));
            }
        }
    }
    Ok(())
}
