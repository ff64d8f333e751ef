//! What kustomize knows of kinds: which have no namespace, and which lists merge by key.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use heddle_yaml::Node;

use crate::shape::Settings;
use crate::table;

type TypeName<'a> = (&'a str, &'a str);

static CLUSTER_SCOPED: LazyLock<HashSet<TypeName>> = LazyLock::new(|| {
    let rows = table::rows(include_str!("../data/cluster-scoped.txt"));
    rows.into_iter().flat_map(|row| row.heads).flat_map(table::kinds).collect()
});

/// The names by which an `openapi` file can refer to the built-in shapes.
const OPENAPI_NAMES: [(&str, &str); 4] = [
    ("apimachinery.pkg.apis.meta.v1.ObjectMeta", "meta"),
    ("api.core.v1.Container", "container"),
    ("api.core.v1.PodSpec", "pod"),
    ("api.core.v1.PodTemplateSpec", "template"),
];

static BUILT_IN: LazyLock<Types> = LazyLock::new(|| {
    let mut types = Types::default();
    for row in table::rows(include_str!("../data/merge-keys.txt")) {
        let root = row.heads.first().map_or(0, |name| types.named(name));
        for (api_version, kind) in row.heads.iter().flat_map(|head| table::kinds(head)) {
            types.kinds.insert((api_version.into(), kind.into()), root);
        }
        row.values.iter().for_each(|path| types.add_path(root, path));
    }
    for (name, shape) in OPENAPI_NAMES {
        let index = types.named(shape);
        types.names.insert(format!("io.k8s.{name}"), index);
    }
    types
});

#[derive(Clone, Debug, Default)]
struct Definition {
    /// `Some` for a list that is merged; without keys, it is a set of scalars.
    merge_keys: Option<Vec<String>>,
    fields: HashMap<String, usize>,
    other_fields: Option<usize>,
    items: Option<usize>,
    same_as: Option<usize>,
}

#[derive(Clone, Debug, Default)]
struct Types {
    definitions: Vec<Definition>,
    names: HashMap<String, usize>,
    kinds: HashMap<(String, String), usize>,
}

impl Types {
    fn fresh(&mut self) -> usize {
        self.definitions.push(Definition::default());
        self.definitions.len() - 1
    }

    fn named(&mut self, name: &str) -> usize {
        self.names.get(name).copied().unwrap_or_else(|| {
            let index = self.fresh();
            self.names.insert(name.into(), index);
            index
        })
    }

    fn add_path(&mut self, root: usize, path: &str) {
        let (path, shape) =
            path.split_once('=').map_or((path, None), |(path, to)| (path, Some(to)));
        let mut at = root;
        for step in path.split('.') {
            let (name, keys) =
                step.split_once('[').map_or((step, None), |(name, keys)| (name, Some(keys)));
            let field =
                self.definitions[at].fields.get(name).copied().unwrap_or_else(|| self.fresh());
            self.definitions[at].fields.insert(name.into(), field);
            at = field;
            if let Some(keys) = keys {
                let keys = keys.trim_end_matches(']').split_terminator(',');
                at = self.fresh();
                self.definitions[field].merge_keys = Some(keys.map(String::from).collect());
                self.definitions[field].items = Some(at);
            }
        }
        self.definitions[at].same_as = shape.map(|name| self.named(name));
    }

    fn define(&mut self, index: usize, schema: &Node) -> usize {
        let mut inner = |schema: &Node| {
            let index = self.fresh();
            self.define(index, schema)
        };
        let fields = schema.get("properties").into_iter().flat_map(Node::entries);
        let is_merged =
            schema.str("x-kubernetes-patch-strategy").split(',').any(|it| it == "merge");
        let keys = match schema.get("x-kubernetes-list-map-keys") {
            Some(keys) => keys.items(),
            None => {
                schema.get("x-kubernetes-patch-merge-key").map_or(&[][..], std::slice::from_ref)
            }
        };
        self.definitions[index] = Definition {
            merge_keys: is_merged.then(|| keys.iter().map(|key| key.raw().into()).collect()),
            fields: fields.map(|(name, field)| (name.into(), inner(field))).collect(),
            other_fields: schema.get("additionalProperties").map(&mut inner),
            items: schema.get("items").filter(|_| schema.str("type") == "array").map(inner),
            same_as: schema.str("$ref").strip_prefix("#/definitions/").map(|name| self.named(name)),
        };
        index
    }

    fn of_kind(&self, api_version: &str, kind: &str) -> Option<Type<'_>> {
        self.get(*self.kinds.get(&(api_version.into(), kind.into()))?)
    }

    fn get(&self, index: usize) -> Option<Type<'_>> {
        let aliases = std::iter::successors(Some(index), |&index| self.definitions[index].same_as);
        let definition = (aliases.take(self.definitions.len()))
            .map(|index| &self.definitions[index])
            .find(|definition| definition.same_as.is_none())?;
        Some(Type { types: self, definition })
    }
}

#[derive(Clone, Copy)]
pub struct Type<'a> {
    types: &'a Types,
    definition: &'a Definition,
}

impl<'a> Type<'a> {
    pub fn field(self, name: &str) -> Option<Self> {
        let Definition { fields, other_fields, .. } = self.definition;
        self.types.get(fields.get(name).copied().or(*other_fields)?)
    }

    pub fn items(self) -> Option<Self> {
        self.types.get(self.definition.items?)
    }

    pub fn merge_keys(self) -> Option<&'a [String]> {
        self.definition.merge_keys.as_deref()
    }
}

#[derive(Debug)]
struct Custom {
    types: Types,
    cluster_scoped: Vec<(String, String)>,
}

/// The built-in schema, or the one that `openapi` names.
#[derive(Clone, Debug, Default)]
pub struct Schema(Option<Arc<Custom>>);

impl Schema {
    pub fn from_openapi(file: &Node, keeps_built_in: bool) -> Self {
        let types = if keeps_built_in { BUILT_IN.clone() } else { Types::default() };
        let mut custom = Custom { types, cluster_scoped: Vec::new() };
        let type_name = |gvk: &Node| {
            let api_version = [gvk.str("group"), gvk.str("version")].join("/");
            (api_version.trim_start_matches('/').to_owned(), gvk.str("kind").to_owned())
        };
        for (name, schema) in file.get("definitions").into_iter().flat_map(Node::entries) {
            let index = custom.types.named(name);
            custom.types.define(index, schema);
            for gvk in schema.list("x-kubernetes-group-version-kind") {
                custom.types.kinds.insert(type_name(gvk), index);
            }
        }
        let mut is_namespaced: HashMap<_, bool> = HashMap::new();
        for (path, methods) in file.get("paths").into_iter().flat_map(Node::entries) {
            if let Some(gvk) = methods.at(&["get", "x-kubernetes-group-version-kind"]) {
                *is_namespaced.entry(type_name(gvk)).or_default() |=
                    path.contains("namespaces/{namespace}");
            }
        }
        is_namespaced.retain(|_, is_namespaced| !*is_namespaced);
        custom.cluster_scoped = is_namespaced.into_keys().collect();
        custom.cluster_scoped.sort();
        Self(Some(Arc::new(custom)))
    }

    pub fn is_custom(&self) -> bool {
        self.0.is_some()
    }

    pub fn is_built_in(api_version: &str, kind: &str) -> bool {
        BUILT_IN.of_kind(api_version, kind).is_some()
    }

    pub fn is_cluster_scoped(&self, api_version: &str, kind: &str) -> bool {
        let wanted = (api_version, kind);
        CLUSTER_SCOPED.contains(&wanted)
            || self.0.as_ref().is_some_and(|custom| {
                custom.cluster_scoped.binary_search_by(|(a, b)| (&**a, &**b).cmp(&wanted)).is_ok()
            })
    }

    /// The type of a mapping that has an apiVersion and a kind.
    pub fn type_of(&self, object: &Node) -> Option<Type<'_>> {
        let (api_version, kind) = (object.text_at(&["apiVersion"])?, object.text_at(&["kind"])?);
        self.0.as_ref().map_or(&*BUILT_IN, |custom| &custom.types).of_kind(api_version, kind)
    }
}
