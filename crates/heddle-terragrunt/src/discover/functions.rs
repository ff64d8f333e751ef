//! Terragrunt's own functions, and the files that any function reads.

use heddle_engines::Via;
use heddle_hcl::syntax::Call;
use heddle_hcl::{Budget, Evaluated, Invalid, Scope, Shape, Val, constant};
use heddle_roots::arguments_of;
use heddle_source::{Diagnostic, EntryKind, Location, RepoPath, Resolved};

use super::config::{Reading, Site};
use super::places::relative;
use crate::unit::UNIT_FILE;

pub const DECRYPT: &str = "sops_decrypt_file";
const NEED_VARIABLES: [&str; 8] =
    ["apply", "console", "destroy", "import", "plan", "push", "refresh", "test"];

impl Reading<'_> {
    /// Makes an input of each file that `path` can be. Returns the file if there is just one.
    pub fn watch(&self, from: &RepoPath, path: &Val, via: &dyn Fn() -> Via) -> Option<Resolved> {
        let shapes = self.places.absolute(from, path).shapes();
        let found = shapes.iter().map(|shape| self.inputs.add_path(shape, via));
        let found = found.fold(None, |_, last| last).filter(|_| !path.is_open());
        self.roams.update(|roams| roams || found.is_none());
        found
    }

    /// A command may read anything. The words that name a file, such as its script, are sure.
    pub fn watch_command(&self, from: &RepoPath, words: &[Val], via: &dyn Fn() -> Via) {
        self.roams.set(true);
        for word in words.iter().filter_map(Val::as_str).flat_map(str::split_whitespace) {
            let path = self.places.find(from, word).and_then(|it| self.places.resolve(&it));
            let file = path.filter(|found| found.kind == Some(EntryKind::File));
            file.inspect(|file| self.inputs.add_file(file, via));
        }
    }
}

impl Site<'_> {
    fn via(&self, call: &Call) -> Via {
        self.via.then(format!("{}() at {}:{}", call.name, self.written_at, call.line))
    }

    /// Terraform's functions start at the file that calls them; Terragrunt's at the unit.
    fn beside(&self) -> RepoPath {
        self.file.parent().unwrap_or_default()
    }

    fn watch(&self, call: &Call, from: &RepoPath, path: &Val) -> Option<Resolved> {
        if path.shapes().iter().all(Shape::is_any) {
            self.warn_of_unseen_files(call);
        }
        self.reading.watch(from, path, &|| self.via(call))
    }

    fn warn_of_unseen_files(&self, call: &Call) {
        self.reading.report(
            Diagnostic::warning(format!("cannot tell what {}() reads", call.name))
                .at(Location::new(&self.written_at, call.line))
                .detail("A change to a file that only this call uses selects no unit.")
                .help("Add such files to `watch` for the units in heddle.toml."),
        );
    }

    fn absolute(&self, path: &RepoPath) -> Val {
        self.reading.places.spell(path).into()
    }

    fn included_directory(&self, arguments: &[Val]) -> Result<RepoPath, Invalid> {
        let label = arguments.first().and_then(Val::as_str);
        let (_, file) = match &self.includes[..] {
            [] => return Ok(self.directory.clone()),
            [only] => only,
            all => all.iter().find(|(name, _)| Some(&**name) == label).ok_or(Invalid)?,
        };
        Ok(file.parent().unwrap_or_default())
    }

    fn find_in_parents(&self, call: &Call, arguments: &[Val]) -> Evaluated {
        let name = match arguments.first().map(Val::as_str) {
            None | Some(Some("")) => UNIT_FILE,
            Some(Some(name)) => name,
            Some(None) => return Ok(Val::Unknown),
        };
        let mut candidates = self.directory.ancestors().skip(1).filter_map(|it| it.join(name));
        let Some(found) = candidates.find(|path| self.reading.places.exists(path)) else {
            return arguments.get(1).cloned().ok_or(Invalid);
        };
        self.reading.landmarks.borrow_mut().push((found.clone(), self.via(call)));
        Ok(self.absolute(&found))
    }

    fn read_config(&self, call: &Call, path: &Val, default: Option<&Val>) -> Evaluated {
        let places = self.reading.places;
        let file = path.as_str().and_then(|path| places.find(self.directory, path));
        let file = file.map(|file| match places.resolve(&file).and_then(|found| found.kind) {
            Some(EntryKind::Directory) => file.child(UNIT_FILE),
            _ => file,
        });
        match file.filter(|file| places.exists(file)) {
            Some(file) => Ok(self.reading.read_config(&file, &self.via(call))),
            None => match self.watch(call, self.directory, path) {
                Some(_) => default.cloned().ok_or(Invalid),
                None => Ok(Val::Unknown),
            },
        }
    }

    fn variables_as_json(&self, call: &Call, path: &Val) -> Option<Val> {
        let file = self.watch(call, self.directory, path)?.path;
        let sources = &self.reading.survey.sources;
        let text = sources.read_text(&file).ok()?;
        if file.file_name().ends_with(".json") {
            return Some(text.into());
        }
        let body = sources.parsed.body(file.as_str(), &text).ok()?;
        Some(Val::map(arguments_of(&body, &constant)).to_json()?.to_string().into())
    }
}

impl Scope for Site<'_> {
    fn budget(&self) -> &Budget {
        &self.reading.budget
    }

    fn lookup(&self, kind: &str, name: &str) -> Val {
        if kind == "local" { self.local(name) } else { Val::Unknown }
    }

    fn read(&self, call: &Call, path: &Val, wanted: bool) -> Evaluated {
        match self.watch(call, &self.beside(), path) {
            Some(Resolved { kind: None, .. }) => Err(Invalid),
            Some(found) if wanted => Ok(self.reading.survey.sources.value(&found.path)),
            _ => Ok(Val::Unknown),
        }
    }

    fn exists(&self, call: &Call, path: &Val) -> Val {
        self.watch(call, &self.beside(), path).map(|it| it.kind == Some(EntryKind::File)).into()
    }

    fn file_set(&self, call: &Call, directory: &Val, pattern: &Val) -> Val {
        let directory = self.reading.places.absolute(&self.beside(), directory);
        let found = self.reading.inputs.add_file_set(&directory, pattern, &|| self.via(call));
        self.reading.roams.update(|roams| roams || found.is_open());
        found
    }

    fn call(&self, call: &Call, arguments: &[Val]) -> Option<Evaluated> {
        let (reading, here, top) = (self.reading, self.directory, &RepoPath::root());
        let included = || self.included_directory(arguments);
        Some(match (&*call.name, arguments) {
            ("get_terragrunt_dir", []) => Ok(self.absolute(here)),
            ("get_original_terragrunt_dir", []) => Ok(self.absolute(reading.directory)),
            ("get_repo_root", []) => Ok(self.absolute(top)),
            ("get_path_from_repo_root", []) => Ok(relative(top, here).into()),
            ("get_path_to_repo_root", []) => Ok(relative(here, top).into()),
            ("get_parent_terragrunt_dir", _) => included().map(|it| self.absolute(&it)),
            ("path_relative_to_include", _) => included().map(|it| relative(&it, here).into()),
            ("path_relative_from_include", _) => included().map(|it| relative(here, &it).into()),
            ("find_in_parent_folders", _) => self.find_in_parents(call, arguments),
            ("get_terraform_commands_that_need_vars", []) => {
                Ok(Val::list(NEED_VARIABLES.map(Val::from)))
            }
            ("get_env", [Val::String(name), default @ ..]) => match reading.env.get(&**name) {
                Some(value) => Ok(value.as_str().into()),
                None => default.first().cloned().ok_or(Invalid),
            },
            ("read_terragrunt_config", [path, default @ ..]) => {
                self.read_config(call, path, default.first())
            }
            ("read_tfvars_file", [path]) => Ok(self.variables_as_json(call, path).into()),
            ("mark_as_read", [path]) => {
                self.watch(call, here, path);
                Ok(path.clone())
            }
            ("mark_glob_as_read", [pattern]) => {
                let pattern = reading.places.absolute(here, pattern);
                let checkout = reading.places.spell(top);
                let inside = pattern.as_str().and_then(|it| it.strip_prefix(&checkout));
                self.file_set(call, &self.absolute(top), &inside.into());
                Ok(Val::Unknown)
            }
            (DECRYPT, [path]) => {
                self.watch(call, here, path);
                reading.decrypts.set(true);
                Ok(Val::Unknown)
            }
            ("run_cmd", words) => {
                reading.watch_command(here, words, &|| self.via(call));
                self.warn_of_unseen_files(call);
                Ok(Val::Unknown)
            }
            _ => return None,
        })
    }
}
