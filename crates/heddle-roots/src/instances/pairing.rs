//! Which named var files go with which state. Only equal names pair; the rest is asked for.

use std::collections::BTreeSet;

use heddle_hcl::clean_path;
use heddle_source::{Diagnostic, Location};

use super::companions::{shared_words, words_keeping};
use super::{Companion, Instance, toml_string};
use crate::address::DEFAULT_WORKSPACE;
use crate::finder::Survey;
use crate::module::Module;
use crate::{arguments, variables};

type Words = BTreeSet<String>;

fn lowered(words: &[String]) -> Words {
    words.iter().map(|word| word.to_lowercase()).collect()
}

/// Whether a name such as `prod.eu` or `prod-secrets` has all of these words in it.
fn mentions(label: &Words, words: &Words) -> bool {
    let parts = |words: &Words| -> Words {
        words.iter().flat_map(|word| word.split(['-', '_'])).map(str::to_owned).collect()
    };
    parts(label).is_superset(&parts(words))
}

fn from_environment(instance: &Instance, command: &str, option: &str) -> Vec<String> {
    let arguments = arguments::cli_arguments(&instance.env, command).unwrap_or_default();
    arguments::values(&arguments, option).into_iter().map(clean_path).collect()
}

/// The words that an instance goes by: those of its name if a file bears them, and otherwise
/// those of its backend files and workspace too.
fn words_of(instance: &Instance, files: &[Words], kept: &[String]) -> Words {
    let words = |path: &str| words_keeping(path, kept);
    let mut found = lowered(&words(instance.name.as_deref().unwrap_or_default()));
    if files.iter().any(|file| !file.is_empty() && file.is_subset(&found)) {
        return found;
    }
    let mut sources = from_environment(instance, "init", "backend-config");
    sources.retain(|argument| !argument.contains('='));
    sources.extend_from_slice(&instance.backend_files);
    sources.extend(instance.workspace.clone());
    found.extend(sources.iter().flat_map(|source| lowered(&words(source))));
    if found.is_empty() {
        found.insert(DEFAULT_WORKSPACE.to_owned());
    }
    found
}

pub(super) fn pair(
    survey: &Survey,
    module: &Module,
    files: &[Companion],
    instances: &mut [Instance],
) {
    if module.variables.is_empty() {
        return;
    }
    let names = instances.iter().flat_map(|it| it.name.iter().chain(&it.workspace));
    let names = names.flat_map(|name| name.split('.'));
    let kept: Vec<_> =
        names.filter(|name| !name.contains(['-', '_'])).flat_map(shared_words).collect();
    let labels: Vec<_> = files.iter().map(|it| lowered(&words_keeping(&it.path, &kept))).collect();
    let all_words: Vec<_> =
        instances.iter().map(|instance| words_of(instance, &labels, &kept)).collect();
    let is_claimed: Vec<_> = (files.iter().zip(&labels))
        .map(|(file, label)| {
            instances.iter().zip(&all_words).any(|(instance, words)| {
                match &instance.settings.var_files {
                    Some(declared) => declared.iter().any(|path| clean_path(path) == file.path),
                    None => label.is_subset(words),
                }
            })
        })
        .collect();
    let is_alone = instances.len() == 1;

    for (instance, words) in instances.iter_mut().zip(&all_words) {
        let given = from_environment(instance, "plan", "var-file");
        if instance.settings.var_files.is_some() && given.is_empty()
            || is_alone && !given.is_empty()
        {
            continue;
        }
        let indices = || 0..files.len();
        let is_foreign = |&at: &usize| !labels[at].is_subset(words) && is_claimed[at];
        if let Some(at) = indices().filter(is_foreign).find(|&at| given.contains(&files[at].path)) {
            let is_own = instance.var_files.iter().any(|path| clean_path(path) == files[at].path);
            instance.diagnostics.extend((!is_own).then(|| misplaced(instance, &files[at])));
        }
        if instance.settings.var_files.is_some() {
            continue;
        }

        let mut own: Vec<_> = indices().filter(|&at| labels[at].is_subset(words)).collect();
        own.sort_by_key(|&at| (labels[at].len(), &labels[at]));
        let is_named = own.iter().any(|&at| !labels[at].is_empty());
        // Two files may set one variable only if the later plainly refines the earlier.
        let are_rivals = |a: usize, b: usize| {
            let is_base = !labels[a].is_empty() || files[a].path.to_lowercase().contains("common");
            labels[a] == labels[b]
                || !(is_base && labels[a].is_subset(&labels[b]))
                    && files[a].names.iter().any(|name| files[b].names.contains(name))
        };
        let has_rivals =
            own.iter().enumerate().any(|(at, &b)| own[..at].iter().any(|&a| are_rivals(a, b)));
        // Another environment's file sets what this one's does; `secrets.tfvars` does not.
        let is_alternative = |at: usize| {
            let named = own.iter().filter(|&&it| !labels[it].is_empty());
            named.flat_map(|&it| &files[it].names).any(|name| files[at].names.contains(name))
        };
        let is_related =
            |at: usize| !is_named || mentions(&labels[at], words) || !is_alternative(at);
        let mut doubtful: Vec<_> = indices()
            .filter(|&at| !is_claimed[at] && is_related(at))
            .map(|at| files[at].clone())
            .collect();
        if !is_named {
            // Beside its own tfvars, a lone root has no need of a file that merely shares its name.
            let is_anonymous = words.len() == 1 && words.contains(DEFAULT_WORKSPACE);
            let has_values =
                !variables::automatic_files(&survey.sources, &module.directory).is_empty();
            let wanted = match is_anonymous {
                true if has_values => Vec::new(),
                true => vec![module.directory.file_name().to_owned()],
                false => words.iter().cloned().collect(),
            };
            doubtful.extend(survey.strays.named(&survey.sources, module, &wanted));
        }
        // By hand the engine loads no named file, so one state with only shared ones is unclear too.
        if doubtful.is_empty() && !has_rivals && (is_named || !is_alone || own.is_empty()) {
            instance.var_files = own.iter().map(|&at| files[at].path.clone()).collect();
            continue;
        }
        doubtful.splice(0..0, own.iter().map(|&at| files[at].clone()));
        instance.diagnostics.push(question(instance, module, &doubtful));
        instance.question = instance.diagnostics.last().filter(|_| is_alone).cloned();
        instance.doubtful = doubtful;
    }
}

fn toml_list<'a>(items: impl Iterator<Item = &'a str>) -> String {
    format!("[{}]", items.map(toml_string).collect::<Vec<_>>().join(", "))
}

fn question(instance: &Instance, module: &Module, files: &[Companion]) -> Diagnostic {
    let section = format!("[stack.{}]", toml_string(instance.id.as_str()));
    let paths: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
    let mut help = format!(
        "Add this to heddle.toml, keeping only the files that belong to this state (`[]` for \
         none):\n\n{section}\nvar_files = {}",
        toml_list(paths.iter().copied())
    );
    let names: BTreeSet<_> =
        files.iter().map(|file| file.words.join(".")).filter(|it| !it.is_empty()).collect();
    if instance.name.is_none() && names.len() > 1 {
        let names = toml_list(names.iter().map(String::as_str));
        help += &format!(
            "\n\nOr, if each has a workspace of its name:\n\n{section}\nworkspaces = {names}"
        );
    }
    let first = module.directory.join(paths[0]).map(|file| Location::new(file, 0));
    Diagnostic::error("cannot tell which variables go with a state")
        .at(first)
        .detail(format!(
            "For {}, the names of these files do not settle it: {}.\nThe wrong ones would put \
             one environment's values onto another's state.",
            instance.id,
            paths.join(", ")
        ))
        .help(help)
}

fn misplaced(instance: &Instance, file: &Companion) -> Diagnostic {
    Diagnostic::error(format!("{} would be planned with another stack's variables", instance.id))
        .detail(format!(
            "`-var-file={}` is given to every stack, but that file belongs to another state of \
             this directory.",
            file.path
        ))
        .help("Leave the argument out, in TF_CLI_ARGS too: each stack gets its own var files.")
}
