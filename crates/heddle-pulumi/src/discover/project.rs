//! Project files and stack files.

use heddle_source::{Diagnostic, EntryKind, Location, RepoPath, Tree};
use heddle_yaml::Node;

/// In the order in which Pulumi looks for them.
pub const PROJECT_FILES: [&str; 3] = ["Pulumi.json", "Pulumi.yaml", "Pulumi.yml"];

pub struct Project {
    pub file: RepoPath,
    pub directory: RepoPath,
    pub document: Node,
    pub name: String,
    pub runtime: String,
    /// Where the stack files are.
    pub config_directory: RepoPath,
    /// The documents of a YAML program.
    pub program: Vec<Node>,
    /// Why Pulumi would not load it.
    pub errors: Vec<Diagnostic>,
}

impl Project {
    pub fn load(tree: &dyn Tree, file: &RepoPath) -> Self {
        let (document, errors) = match read_mapping(tree, file) {
            Ok(document) => (document, Vec::new()),
            Err(error) => (Node::null(Location::new(file, 0)), vec![error]),
        };
        let directory = file.parent().unwrap_or_default();
        let runtime = document.text_at(&["runtime"]).or(document.text_at(&["runtime", "name"]));
        let mut project = Self {
            file: file.clone(),
            config_directory: directory.clone(),
            directory,
            name: document.text_at(&["name"]).unwrap_or_default().to_owned(),
            runtime: runtime.unwrap_or_default().to_owned(),
            document,
            program: Vec::new(),
            errors,
        };
        if project.errors.is_empty() {
            project.errors = Vec::from_iter(project.complete(tree).err());
        }
        project
    }

    fn complete(&mut self, tree: &dyn Tree) -> Result<(), Diagnostic> {
        if !is_valid_name(&self.name) {
            let at = self.document.get("name").unwrap_or(&self.document).location.clone();
            return Err(Diagnostic::error("the Pulumi project has no valid `name`")
                .at(at)
                .help("Give it one made of letters, digits, `-`, `_` and `.`."));
        }
        if self.runtime.is_empty() {
            return Err(Diagnostic::error("the Pulumi project has no `runtime`")
                .at(Location::new(&self.file, 0))
                .help("Add one, or `exclude` the project in heddle.toml."));
        }
        if let Some(setting) = self.config_directory_setting() {
            let found = tree.resolve(&self.directory, setting.text().unwrap_or_default());
            self.config_directory = found.map(|found| found.path).map_err(|error| {
                Diagnostic::error(format!("cannot follow `stackConfigDir`: {error}"))
                    .at(setting.location.clone())
                    .help("Give a path from the project's directory that stays in the repository.")
            })?;
        }
        if self.is_yaml() {
            self.program.push(self.document.clone());
            for file in self.main_files().iter().filter(|file| tree.kind(file).is_some()) {
                self.program.push(read_mapping(tree, file)?);
            }
        }
        Ok(())
    }

    /// Its old form is `config` as a string.
    pub fn config_directory_setting(&self) -> Option<&Node> {
        let settings = ["stackConfigDir", "config"].map(|key| self.document.get(key));
        settings.into_iter().flatten().find(|node| node.text().is_some())
    }

    /// `pulumi new` fills in the name of a template; until then it cannot be deployed.
    pub fn is_template(&self) -> bool {
        self.name.contains("${")
    }

    /// Whether the whole program is YAML that heddle can read.
    pub fn is_yaml(&self) -> bool {
        self.runtime == "yaml" && self.document.at(&["runtime", "options", "compiler"]).is_none()
    }

    /// Where the program is.
    pub fn main(&self) -> RepoPath {
        let main = self.document.text_at(&["main"]).and_then(|main| self.directory.join(main));
        main.unwrap_or_else(|| self.directory.clone())
    }

    /// Where a YAML program may be, if not in the project file.
    pub fn main_files(&self) -> Vec<RepoPath> {
        let main = self.main();
        if [".yaml", ".json"].iter().any(|ending| main.as_str().ends_with(ending)) {
            return vec![main];
        }
        let files = ["Main.json", "Main.yaml", "Pulumi.yaml"].map(|name| main.child(name));
        files.into_iter().filter(|file| *file != self.file).collect()
    }

    /// A resource, output or variable of a YAML program.
    pub fn definition(&self, section: &str, name: &str) -> Option<&Node> {
        self.program.iter().find_map(|document| document.at(&[section, name]))
    }

    fn ending(&self) -> &str {
        self.file.file_name().trim_start_matches("Pulumi")
    }

    /// The file of a stack, which need not exist. It is not named after the organization.
    pub fn stack_file(&self, stack: &str) -> RepoPath {
        let stack = stack.rsplit('/').next().unwrap_or(stack);
        self.config_directory.child(&format!("Pulumi.{stack}{}", self.ending()))
    }

    /// The stacks that have a file, git-ignored or not.
    pub fn stacks_with_files(&self, tree: &dyn Tree) -> Vec<String> {
        let entries = tree.list(&self.config_directory).unwrap_or_default();
        let files = entries.iter().filter(|entry| entry.kind != EntryKind::Directory);
        let names =
            files.filter_map(|file| file.name.strip_prefix("Pulumi.")?.strip_suffix(self.ending()));
        // `Pulumi.NAME.deploy.yaml` holds the settings of Pulumi Deployments.
        let is_stack = |name: &&str| is_valid_name(name) && !name.ends_with(".deploy");
        names.filter(is_stack).map(str::to_owned).collect()
    }

    /// An empty document if the stack has no file.
    pub fn stack_document(&self, tree: &dyn Tree, stack: &str) -> Result<Node, Diagnostic> {
        let file = self.stack_file(stack);
        match tree.kind(&file) {
            Some(_) => read_mapping(tree, &file),
            None => Ok(Node::mapping(Vec::new(), Location::new(file, 0))),
        }
    }

    /// A config key with its namespace.
    pub fn qualified(&self, key: &str) -> String {
        match key.split(':').collect::<Vec<_>>()[..] {
            [bare] => format!("{}:{bare}", self.name),
            [namespace, "config", key] => format!("{namespace}:{key}"),
            _ => key.to_owned(),
        }
    }

    /// The value of a key under `config` of the project file or a stack file.
    pub fn entry<'a>(&self, document: &'a Node, key: &str) -> Option<&'a Node> {
        let key = self.qualified(key);
        let mut entries = document.get("config")?.entries();
        entries.find(|(name, _)| self.qualified(name) == key).map(|(_, value)| value)
    }

    /// What a stack has for a key, or else the project.
    pub fn value<'a>(&'a self, stack: &'a Node, key: &str) -> Option<&'a Node> {
        self.entry(stack, key).or_else(|| {
            let declared = self.entry(&self.document, key)?;
            match declared.as_mapping() {
                Some(_) => declared.get("value").or(declared.get("default")),
                None => Some(declared),
            }
        })
    }
}

pub fn is_valid_name(name: &str) -> bool {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
    name.chars().all(is_allowed) && name.chars().any(|it| it != '.')
}

fn read_mapping(tree: &dyn Tree, file: &RepoPath) -> Result<Node, Diagnostic> {
    let documents = heddle_yaml::parse(&tree.read_text(file)?, file.as_str())?;
    match documents.into_iter().next() {
        None => Ok(Node::mapping(Vec::new(), Location::new(file, 0))),
        Some(document) if document.as_mapping().is_some() => Ok(document),
        Some(document) => Err(Diagnostic::error("the file is not a mapping")
            .at(document.location)
            .help("Write it as lines of `key: value`.")),
    }
}

/// This node and all that it holds, each with its key if it has one.
pub fn descendants(node: &Node) -> Vec<(&str, &Node)> {
    let (mut found, mut next) = (vec![("", node)], 0);
    while let Some(&(_, node)) = found.get(next) {
        found.extend(node.entries().chain(node.items().iter().map(|item| ("", item))));
        next += 1;
    }
    found
}
