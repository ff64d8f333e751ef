//! Which app a file declares, as far as its text tells.

use heddle_source::{Diagnostic, Location, RepoPath};
use heddle_yaml::Node;

use super::tokens::{Token, arguments};
use crate::identity::{Application, ENVIRONMENT, Identity, KLOTHO_ENVIRONMENT};
use crate::{Env, variable};

const PARAMETERS: [&str; 4] = ["name", "project", "environment", "default_region"];

/// With the same defaults as `Application` in the SDK.
fn identity(name: &str, project: Option<&str>, environment: Option<&str>, env: &Env) -> Identity {
    let inherited = || variable(env, ENVIRONMENT).or(variable(env, KLOTHO_ENVIRONMENT));
    Identity {
        project: project.or(variable(env, "PROJECT_NAME")).unwrap_or("default").to_owned(),
        name: name.to_owned(),
        environment: environment.or_else(inherited).unwrap_or("default").to_owned(),
    }
}

/// `None` unless there is one call of `Application`, with arguments that are plain to see.
pub fn of_program(tokens: &[Token], env: &Env) -> Option<Identity> {
    let call = [Token::Name("Application"), Token::Sign('(')];
    let mut calls = tokens.windows(2).enumerate().filter(|(_, pair)| *pair == call);
    let (start, _) = calls.next().filter(|_| calls.next().is_none())?;
    let may_alter_env = tokens[..start].windows(2).any(|pair| match pair {
        [Token::Name(name), _] if name.contains("dotenv") || *name == "putenv" => true,
        [Token::Name("environ"), Token::Sign('[' | '|')] => true,
        [Token::Sign('.'), Token::Name("setdefault" | "update")] => true,
        _ => false,
    });
    let mut given = [None; 3];
    for (position, argument) in arguments(&tokens[start + 2..]).into_iter().enumerate() {
        let (position, value) = match argument {
            [Token::Name(keyword), Token::Sign('='), value @ ..] => {
                (PARAMETERS.iter().position(|it| it == keyword)?, value)
            }
            [Token::Sign('*'), ..] => return None,
            value => (position, value),
        };
        if let Some(slot) = given.get_mut(position) {
            *slot = text(value, (!may_alter_env).then_some(env))?.filter(|it| !it.is_empty());
        }
    }
    let [name, project, environment] = given;
    let is_sure = !may_alter_env || project.is_some() && environment.is_some();
    Some(identity(name.filter(|_| is_sure)?, project, environment, env))
}

/// A string, `None`, or a look-up in the environment. The outer `None` is for anything else.
fn text<'a>(tokens: &[Token<'a>], env: Option<&'a Env>) -> Option<Option<&'a str>> {
    use Token::{Name, Sign, Text};
    match tokens {
        [Text(text)] => Some(Some(text)),
        [Name("None")] => Some(None),
        [Name("os"), Sign('.'), Name("getenv"), call @ ..]
        | [Name("os"), Sign('.'), Name("environ"), Sign('.'), Name("get"), call @ ..] => {
            let (name, default) = match call {
                [Sign('('), Text(name), Sign(')')] => (name, None),
                [Sign('('), Text(name), Sign(','), Text(default), Sign(')')] => {
                    (name, Some(*default))
                }
                _ => return None,
            };
            Some(env?.get(*name).map(String::as_str).or(default))
        }
        _ => None,
    }
}

/// Reads the `application` key of a constraints file.
pub fn of_constraints(text: &str, file: &RepoPath, env: &Env) -> Result<Application, Diagnostic> {
    let documents = heddle_yaml::parse(text, file.as_str())?;
    let section = documents.first().and_then(|document| document.get("application"));
    let at = section.map_or_else(|| Location::new(file, 0), |it| it.location.clone());
    let problem = |summary: String| {
        Diagnostic::error(summary).at(at.clone()).help(
            "Start the file with `application: {name: NAME}`. It also takes `project`, \
             `environment` and `default_region`.",
        )
    };
    for (key, value) in section.into_iter().flat_map(Node::entries) {
        if !PARAMETERS.contains(&key) {
            return Err(problem(format!("unknown key `{key}`")));
        } else if value.text().is_none() {
            return Err(problem(format!("`{key}` must be text")));
        }
    }
    let [name, project, environment, region] =
        PARAMETERS.map(|key| section?.get(key)?.text().filter(|it| !it.is_empty()));
    let name = name.ok_or_else(|| problem("the file does not name its app".to_owned()))?;
    Ok(Application {
        identity: identity(name, project, environment, env),
        region: region.or(variable(env, "AWS_REGION")).unwrap_or("us-east-1").to_owned(),
        at,
    })
}
