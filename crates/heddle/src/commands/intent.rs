use std::path::PathBuf;

use heddle_model::{MASK, Value, hide_by_name};
use heddle_yaml::Node;

use crate::apps::{self, AppArgs};
use crate::exit::{Exit, Outcome};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The app's program
    #[arg(default_value = "infra.py")]
    file: PathBuf,
    #[command(flatten)]
    apps: AppArgs,
}

pub fn run(args: Args) -> Outcome {
    let (declared, secrets) = apps::declare(&args.file, &args.apps)?;
    let (mut text, mut last) = ("constraints:\n".to_owned(), None);
    for (constraint, at) in declared.constraints() {
        if last.replace(at) != Some(at) {
            text += &format!("# {}\n", terminal::plain(&at.to_string()));
        }
        let mut value = Value::from(&constraint.to_json());
        hide_by_name(&mut value);
        secrets.masker().hide_within(&mut value);
        mask(&mut value);
        text += &heddle_yaml::emit(&Node::from_json(&serde_json::json!([value.expose()]), at));
    }
    terminal::print_data(&text)?;
    Ok(Exit::Done)
}

fn mask(value: &mut Value) {
    match value {
        Value::Secret(_) => *value = MASK.into(),
        _ => value.parts_mut().into_iter().for_each(mask),
    }
}
