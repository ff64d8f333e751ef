//! The Python SDK, which the binary carries.

use std::io;
use std::path::{Path, PathBuf};

use crate::identity::fingerprint;

macro_rules! files {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../sdk/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "heddle/__init__.py",
    "heddle/_host.py",
    "heddle/_program.py",
    "heddle/_rewrite.py",
    "heddle/application.py",
    "heddle/aws/__init__.py",
    "heddle/aws/api.py",
    "heddle/aws/bucket.py",
    "heddle/aws/container.py",
    "heddle/aws/dynamodb.py",
    "heddle/aws/fastapi.py",
    "heddle/aws/function.py",
    "heddle/aws/network.py",
    "heddle/aws/postgres.py",
    "heddle/aws/queue.py",
    "heddle/aws/schedule.py",
    "heddle/aws/secret.py",
    "heddle/aws/site.py",
    "heddle/aws/topic.py",
    "heddle/construct.py",
    "heddle/output.py",
    "heddle/py.typed",
    "heddle/urn.py",
];

/// A directory for Python's path. It is kept in `cache`, where Python can keep its bytecode too.
pub fn unpack(cache: &Path) -> io::Result<PathBuf> {
    let all = String::from_iter(FILES.iter().flat_map(|(name, text)| [*name, *text]));
    let top = cache.join("sdk");
    let directory = top.join(fingerprint(all.as_bytes(), 16));
    if FILES.iter().all(|(name, _)| directory.join(name).is_file()) {
        return Ok(directory);
    }
    for (name, text) in FILES {
        let file = directory.join(name);
        fs_err::create_dir_all(file.parent().unwrap_or(&directory))?;
        // Another heddle may be reading it already.
        let new = tempfile::NamedTempFile::new_in(&top)?;
        fs_err::write(new.path(), text)?;
        new.persist(file)?;
    }
    Ok(directory)
}
