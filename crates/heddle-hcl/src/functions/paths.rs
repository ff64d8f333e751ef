use crate::{Evaluated, Shape, Val};

/// The shortest spelling of a path, by its text alone.
pub fn clean_path(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            ".." if is_absolute => {}
            _ => parts.push(part),
        }
    }
    match parts.join("/") {
        joined if is_absolute => format!("/{joined}"),
        joined if joined.is_empty() => ".".into(),
        joined => joined,
    }
}

pub(super) fn base_name(path: &str) -> &str {
    match path.trim_end_matches('/') {
        _ if path.is_empty() => ".",
        "" => "/",
        trimmed => trimmed.rsplit('/').next().unwrap_or_default(),
    }
}

pub(super) fn directory_name(path: &str) -> String {
    clean_path(&path[..path.rfind('/').map_or(0, |slash| slash + 1)])
}

pub(crate) fn absolute_path(path: &Val, working_directory: &Val) -> Evaluated {
    path.to_text()?;
    let Some(directory) = working_directory.as_str() else { return Ok(Val::Unknown) };
    let absolute = |shape: Shape| {
        let start = match shape.prefix() {
            "" if shape.as_literal().is_none() => return shape,
            start if start.starts_with('/') => start.to_owned(),
            start => format!("{directory}/{start}"),
        };
        // A stand-in for the unknown part keeps the end of the known part as it is.
        match shape.as_literal() {
            Some(_) => Shape::literal(clean_path(&start)),
            None => shape.with_prefix(clean_path(&format!("{start}\0")).trim_end_matches('\0')),
        }
    };
    Ok(Val::from_shapes(path.shapes().into_iter().map(absolute).collect()))
}
