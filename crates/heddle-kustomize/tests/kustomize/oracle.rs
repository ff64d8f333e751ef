use std::sync::Arc;

use heddle_kustomize::{Builder, Options, Remotes};
use heddle_source::DiskTree;
use heddle_testkit::Sandbox;

use crate::{files, path, printed};

/// Builds `directory` with heddle and with kustomize, and says whether it rendered. The error
/// tells how the two differ.
pub fn compare(sandbox: &Sandbox, directory: &str, options: Options) -> Result<bool, String> {
    let real = sandbox.run("kustomize", &["build", directory]);
    let builder = Builder::new(Arc::new(DiskTree::new(sandbox.path(""))), options);
    match (printed(&builder.build(&path(directory))), real.code) {
        (Ok(ours), 0) if ours == real.stdout => Ok(true),
        (Ok(ours), 0) => {
            let diff = similar::TextDiff::from_lines(&real.stdout, &ours);
            Err(diff.unified_diff().context_radius(6).header("kustomize", "heddle").to_string())
        }
        (Ok(_), _) => Err(format!(
            "only kustomize fails: {:.600}",
            real.stderr.lines().filter(|it| !it.starts_with('#')).collect::<String>()
        )),
        (Err(ours), 0) => Err(format!("only heddle fails: {ours}")),
        (Err(ours), _) if ours.contains("\n  at ") => Ok(false),
        (Err(ours), _) => Err(format!("the error has no location: {ours}")),
    }
}

/// Writes the files of `text` under `root`, and compares `root/directory`.
pub fn compare_files(
    sandbox: &Sandbox,
    root: &str,
    text: &str,
    directory: &str,
) -> Result<bool, String> {
    for (file, content) in files(text) {
        sandbox.write(&format!("{root}/{file}"), content);
    }
    compare(sandbox, &format!("{root}/{directory}"), Options::cli(Remotes::Refused))
}
