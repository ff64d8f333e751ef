//! Code elsewhere in the repository that a file asks for by name, not by path.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use heddle_source::{RepoPath, Tree};
use serde_json::Value as Json;

const NPM: &str = "package.json";
const PYTHON: &str = "pyproject.toml";
const GO: &str = "go.mod";

/// A path, and the offset of the text that names it.
pub type Named = (RepoPath, usize);

pub struct Packages<'a> {
    tree: &'a dyn Tree,
    /// By the kind of their manifest, and their name.
    directories: OnceCell<BTreeMap<(String, String), Vec<RepoPath>>>,
}

impl<'a> Packages<'a> {
    pub fn new(tree: &'a dyn Tree) -> Self {
        Self { tree, directories: OnceCell::new() }
    }

    pub fn named_in(&self, file: &RepoPath, text: &str) -> Vec<Named> {
        let mut named = Vec::new();
        match file.file_name() {
            NPM => {
                let manifest: Json = serde_json::from_str(text).unwrap_or_default();
                let lists = ["dependencies", "devDependencies"].map(|it| manifest[it].as_object());
                for name in lists.into_iter().flatten().flat_map(|list| list.keys()) {
                    let offset = text.find(&format!("\"{name}\"")).unwrap_or_default();
                    named.extend(self.find(NPM, name, file).map(|path| (path, offset)));
                }
            }
            PYTHON => {
                for found in regex!(r#"["'][\w.-]+"#).find_iter(text) {
                    let paths = self.find(PYTHON, &python_name(&found.as_str()[1..]), file);
                    named.extend(paths.map(|path| (path, found.start())));
                }
            }
            name if name.ends_with(".go") => {
                for found in regex!(r#""[\w.~/-]+""#).find_iter(text) {
                    let import = found.as_str().trim_matches('"');
                    for end in import.match_indices('/').map(|it| it.0).chain([import.len()]) {
                        let modules = self.find(GO, &import[..end], file);
                        let paths =
                            modules.filter_map(|it| it.join(&format!(".{}", &import[end..])));
                        named.extend(paths.map(|path| (path, found.start())));
                    }
                }
            }
            // Any directory above may be on Python's path.
            name if name.ends_with(".py") => {
                for found in regex!(r"(?m)^[ \t]*(?:from|import)[ \t]+(\w+)").captures_iter(text) {
                    let (module, offset) = (&found[1], found.get_match().start());
                    let forms = [module, &format!("{module}.py"), &format!("src/{module}")];
                    for above in file.ancestors().skip(1) {
                        let paths = forms.iter().filter_map(|form| above.join(form));
                        named.extend(paths.filter(|it| self.is_python(it)).map(|it| (it, offset)));
                    }
                }
            }
            _ => {}
        }
        named
    }

    /// A directory that holds projects, such as `pulumi`, is no module.
    fn is_python(&self, path: &RepoPath) -> bool {
        let is_module = |file: &RepoPath| file.as_str().ends_with(".py");
        let is_within = |file: &&RepoPath| file.parent().as_ref() == Some(path);
        is_module(path) && self.tree.has_file(path)
            || path.below(self.tree.files()).iter().filter(is_within).any(is_module)
    }

    /// Of several packages with one name, `file` means the one that it is in.
    fn find(
        &self,
        manifest: &str,
        name: &str,
        file: &RepoPath,
    ) -> impl Iterator<Item = RepoPath> + use<> {
        let all = self.directories.get_or_init(|| self.find_all());
        let mut found =
            all.get(&(manifest.to_owned(), name.to_owned())).cloned().unwrap_or_default();
        if found.iter().any(|directory| file.starts_with(directory)) {
            found.retain(|directory| file.starts_with(directory));
        }
        found.into_iter()
    }

    fn find_all(&self) -> BTreeMap<(String, String), Vec<RepoPath>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for file in
            self.tree.files().iter().filter(|it| [NPM, PYTHON, GO].contains(&it.file_name()))
        {
            let text = self.tree.read_text(file).unwrap_or_default();
            if let Some(name) = declared_name(file.file_name(), &text) {
                all.entry((file.file_name().to_owned(), name)).or_default().extend(file.parent());
            }
        }
        all
    }
}

fn declared_name(manifest: &str, text: &str) -> Option<String> {
    Some(match manifest {
        NPM => serde_json::from_str::<Json>(text).ok()?["name"].as_str()?.to_owned(),
        GO => regex!(r"(?m)^module\s+(\S+)").captures(text)?[1].to_owned(),
        _ => {
            let name = regex!(r#"(?ms)^\[(?:project|tool\.poetry)\].*?^name\s*=\s*["']([\w.-]+)"#);
            python_name(&name.captures(text)?[1])
        }
    })
}

fn python_name(written: &str) -> String {
    written.to_lowercase().replace(['_', '.'], "-")
}
