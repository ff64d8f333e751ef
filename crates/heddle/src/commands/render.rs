use std::path::Path;
use std::sync::Arc;

use heddle_kustomize::{Builder, Object, Options, Remotes};
use heddle_source::{Diagnostic, DiskTree, RepoPath};

use crate::exit::{Error, Exit, Outcome};
use crate::{setup, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A directory with a kustomization file
    #[arg(value_name = "DIR", default_value = ".")]
    target: String,
    /// Print secret values too
    #[arg(long)]
    show_secrets: bool,
    /// Fetch no remote base
    #[arg(long)]
    offline: bool,
}

pub fn run(args: Args) -> Outcome {
    let objects = build(&args)?;
    let shown = |it: &Object| if args.show_secrets { it.node.clone() } else { it.masked() };
    let nodes: Vec<_> = objects.iter().map(shown).collect();
    terminal::print_data(&heddle_yaml::emit_documents(&nodes))?;
    if nodes.iter().zip(&objects).any(|(shown, object)| !shown.same_value(&object.node)) {
        terminal::say("Secrets are masked, so do not apply this. `--show-secrets` prints them.");
    }
    // The process ends here, and freeing a large render takes a tenth of its time.
    std::mem::forget((objects, nodes));
    Ok(Exit::Done)
}

fn build(args: &Args) -> Result<Vec<Object>, Error> {
    let unreadable = |reason: String| {
        Diagnostic::error(format!("cannot read {}: {reason}", args.target))
            .help("Name a directory that has a kustomization file.")
    };
    let directory =
        std::fs::canonicalize(&args.target).map_err(|it| unreadable(it.kind().to_string()))?;
    let root = root_around(&directory);
    let inside = (directory.strip_prefix(root).ok())
        .and_then(|inside| RepoPath::new(inside.to_str()?))
        .ok_or_else(|| unreadable("its path is not UTF-8".into()))?;
    let cache = setup::cache_directory().join("bases");
    let options = Options::cli(Remotes::Cached { directory: cache, offline: args.offline });
    let built = Builder::new(Arc::new(DiskTree::new(root)), options).build(&inside);
    built.objects.map_err(|failure| failure.diagnostics().to_vec().into())
}

/// The repository, found without git, which takes longer to start than most renders. Outside one,
/// bases may lie anywhere, as they may for kustomize.
fn root_around(directory: &Path) -> &Path {
    let having = |name| directory.ancestors().find(|it| it.join(name).exists());
    having(".git").or_else(|| having(heddle_engines::config::FILE)).unwrap_or(Path::new("/"))
}
