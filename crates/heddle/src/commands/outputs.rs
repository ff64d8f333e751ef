use heddle_model::{MASK, Value};
use heddle_run::{Selection, Workspace};
use serde_json::{Value as Json, json};

use crate::exit::{Exit, Outcome};
use crate::options::{Running, Stacks};
use crate::{setup, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    stacks: Stacks,
    #[command(flatten)]
    form: Form,
    #[command(flatten)]
    running: Running,
}

#[derive(clap::Args, Default)]
pub struct Form {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print secret values too
    #[arg(long)]
    show_secrets: bool,
}

pub fn run(args: Args) -> Outcome {
    let (workspace, selection) = setup::select(&args.running, &args.stacks.changed_by_default())?;
    show(&workspace, &selection, &args.running, args.form)
}

pub fn show(
    workspace: &Workspace,
    selection: &Selection,
    running: &Running,
    form: Form,
) -> Outcome {
    let all = setup::run(workspace, running, |runner| runner.outputs(selection))?;
    if all.is_empty() {
        terminal::say("No stack with outputs is selected. Name one, or pass `--all`.");
    }
    let shown = |value: &Value| (form.show_secrets || !value.has_secret()).then(|| value.expose());
    let (mut text, mut stacks) = (String::new(), Vec::new());
    for (id, outputs) in &all {
        let outputs = match outputs {
            Ok(outputs) => outputs,
            Err(errors) => {
                terminal::say(&format!(
                    "Cannot read the outputs of {}.",
                    terminal::plain(id.as_str())
                ));
                terminal::report(errors);
                stacks.push(json!({"id": id, "errors": errors}));
                continue;
            }
        };
        let entry = |(name, value): (&String, &Value)| {
            let fields =
                [("value", shown(value)), ("secret", value.has_secret().then_some(true.into()))];
            (
                name.clone(),
                fields.into_iter().filter_map(|(key, it)| Some((key, it?))).collect::<Json>(),
            )
        };
        stacks.push(json!({"id": id, "outputs": outputs.iter().map(entry).collect::<Json>()}));
        text += &format!("{}\n", terminal::plain(id.as_str()));
        let width = outputs.keys().map(|name| name.chars().count()).max().unwrap_or(0);
        for (name, value) in outputs {
            let value = shown(value).map_or(MASK.to_owned(), |json| json.to_string());
            text += &format!("{}\n", terminal::plain(&format!("  {name:width$} = {value}")));
        }
        if outputs.is_empty() {
            text += "  (no outputs)\n";
        }
    }
    if form.json {
        text = format!("{:#}\n", json!({"version": 1, "stacks": stacks}));
    }
    terminal::print_data(&text)?;
    Ok(if all.values().all(Result::is_ok) { Exit::Done } else { Exit::Failed })
}
