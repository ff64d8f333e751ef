//! Which units can run in one Terragrunt, each with the result that it would have alone.

use heddle_engines::{Files, Input};

use super::Task;
use super::copy::pin_files;
use super::wave::is_filter_syntax;
use crate::inputs::{Inputs, is_secret};
use crate::unit::Dependency;

impl Task<'_> {
    /// The same for units that can share a run. `None` if the unit needs its own.
    pub fn batch_key(&self) -> Option<String> {
        let (job, unit) = (self.job, &self.unit);
        let launches = [job.settings.for_plan(), job.settings.for_apply()];
        // What a wrapper such as `direnv exec .` does depends on where it starts.
        let is_wrapped = launches.iter().any(|it| it.wrapper.iter().flatten().next().is_some());
        let path = unit.path();
        let has_no_filter = path.is_root()
            || path.as_str().contains(is_filter_syntax)
            || path.as_str().ends_with(char::is_whitespace);
        // Terragrunt asks once for all readers, so it would not show which of them took mocks.
        let is_open =
            |it: &Dependency| it.target.is_none() || it.may_skip_outputs || it.may_be_disabled;
        // Its search for units would then follow the links that lead out of a copy.
        let mut env = launches.iter().flat_map(|it| &it.env).chain(&self.engine.context.env);
        let follows_links = env.any(|(name, value)| {
            name.ends_with("_EXPERIMENT_MODE")
                || name.ends_with("_EXPERIMENT") && value.contains("symlinks")
        });
        let code = self.code();
        let mentions = |word: &str| code.iter().any(|text| text.contains(word));
        // A run has one result of a command in the global cache, and one working directory.
        let needs_own = unit.has_relative_path
            || ["--terragrunt-global-cache", "\"PWD\"", "abspath("].into_iter().any(mentions);
        // Terragrunt's AWS functions take the role of the first unit whose file has the same text.
        let has_role = mentions("iam_role");
        if is_wrapped
            || has_no_filter
            || follows_links
            || unit.dependencies.iter().any(is_open)
            || needs_own
            || has_role && mentions("get_aws_")
        {
            return None;
        }
        let features = self.features()?;
        // One run has one `terragrunt`, and learns the engine's version once.
        let pins = pin_files(path).filter_map(|file| {
            Some((file.file_name().to_owned(), job.tree.read_text(&file).ok()?))
        });
        let (pins, binary) = (Vec::from_iter(pins), &unit.root.binary);
        let (workspace, engine) = (&job.settings.workspace, (&binary.name, &binary.version));
        Some(format!("{:?}", (job.removed, launches, workspace, engine, pins, features, has_role)))
    }

    /// Terragrunt gives all units of a run the first default that it meets for a `feature`.
    fn features(&self) -> Option<Vec<(&str, String)>> {
        let (inputs, mut found) = (Inputs::new(&self.unit, Vec::new()), Vec::new());
        for layer in &self.unit.layers {
            for block in layer.body.blocks_of("feature") {
                let default = inputs.estimate(layer, block.body.value("default")?, is_secret);
                found.push((block.label(0), default.to_json()?.to_string()));
            }
        }
        Some(found)
    }

    /// The texts of its own file, of those that it includes or reads, and of its templates.
    fn code(&self) -> Vec<String> {
        let texts = |is_hcl: bool| {
            self.job.stack.inputs.iter().filter_map(move |input: &Input| match &input.files {
                Files::One(file) if file.as_str().ends_with(".hcl") == is_hcl => {
                    self.job.tree.read_text(file).ok()
                }
                _ => None,
            })
        };
        let layers = self.unit.layers.iter().map(|layer| layer.text.to_string());
        let mut code: Vec<_> = layers.chain(texts(true)).collect();
        if code.iter().any(|text| text.contains("templatefile(")) {
            code.extend(texts(false));
        }
        code
    }
}
