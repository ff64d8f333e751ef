use heddle_source::Diagnostic;

use crate::Env;

/// The arguments that the engine adds to `command` from `TF_CLI_ARGS_<command>` and
/// `TF_CLI_ARGS`, in the order in which it then sees them. Those of its command line follow.
pub fn cli_arguments(env: &Env, command: &str) -> Result<Vec<String>, Diagnostic> {
    let mut arguments = Vec::new();
    for name in [format!("TF_CLI_ARGS_{}", command.replace([' ', '-'], "_")), "TF_CLI_ARGS".into()]
    {
        let Some(text) = env.get(&name) else { continue };
        // The engines know no comments here, so `#` is hidden from the splitter.
        let words = shlex::split(&text.replace('#', "\0")).ok_or_else(|| {
            Diagnostic::error(format!("{name} cannot be split into arguments"))
                .help("Close its last quote, or remove the backslash at its end.")
        })?;
        arguments.extend(words.iter().map(|word| word.replace('\0', "#")));
    }
    Ok(arguments)
}

/// Each of these options with its value, in order. They are written `-name=value` or
/// `-name value`, with one dash or two.
pub fn options<'a>(arguments: &'a [String], names: &[&str]) -> Vec<(&'a str, &'a str)> {
    let mut found = Vec::new();
    let mut rest = arguments.iter().map(String::as_str);
    while let Some(argument) = rest.next() {
        let Some(option) = argument.strip_prefix("--").or(argument.strip_prefix('-')) else {
            continue;
        };
        match option.split_once('=') {
            Some(pair) => found.extend(names.contains(&pair.0).then_some(pair)),
            None if names.contains(&option) => found.extend(rest.next().map(|it| (option, it))),
            None => {}
        }
    }
    found
}

pub fn values<'a>(arguments: &'a [String], name: &str) -> Vec<&'a str> {
    options(arguments, &[name]).into_iter().map(|(_, value)| value).collect()
}
