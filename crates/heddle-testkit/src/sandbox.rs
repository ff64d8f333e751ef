use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{fmt, fs};

use crate::{Moto, tool};

/// Nothing listens on the discard port, so a stray request fails without leaving the machine.
const DEAD_PROXY: &str = "http://127.0.0.1:9";

/// A git repository on branch `main`, with its own home, temporary directory and `PATH`.
pub struct Sandbox {
    _guard: tempfile::TempDir,
    top: PathBuf,
    pub env: BTreeMap<String, OsString>,
}

impl Sandbox {
    /// `tools` are names that `./dev tool` knows; only those are on `PATH` or in the mirror.
    pub fn new(tools: &[&str]) -> Self {
        let guard = tempfile::tempdir().unwrap();
        let top = guard.path().canonicalize().unwrap();
        for directory in ["repo", "home", "tmp", "bin", "no-providers"] {
            fs::create_dir(top.join(directory)).unwrap();
        }
        let mut mirror = top.join("no-providers");
        for name in tools {
            if name.starts_with("provider-") {
                mirror = tool(name);
            } else {
                symlink(tool(name), top.join("bin").join(name)).unwrap();
            }
        }
        let path = std::env::var_os("PATH").unwrap();
        let git = std::env::split_paths(&path).map(|dir| dir.join("git")).find(|git| git.is_file());
        symlink(git.expect("git is on PATH"), top.join("bin/git")).unwrap();
        let cli_config = format!(
            "disable_checkpoint = true\n\
             provider_installation {{\n  filesystem_mirror {{\n    path = {mirror:?}\n  }}\n}}\n"
        );
        fs::write(top.join("cli.tfrc"), cli_config).unwrap();

        let mut sandbox = Self { _guard: guard, top: top.clone(), env: BTreeMap::new() };
        sandbox
            .set("PATH", format!("{}:/usr/bin:/bin", top.join("bin").display()))
            .set("HOME", top.join("home"))
            .set("TMPDIR", top.join("tmp"))
            .set("TF_CLI_CONFIG_FILE", top.join("cli.tfrc"))
            .set("CHECKPOINT_DISABLE", "1")
            // Go programs that collect garbage less often start a large provider sooner.
            .set("GOGC", "300")
            .set("AWS_EC2_METADATA_DISABLED", "true")
            .set("HTTP_PROXY", DEAD_PROXY)
            .set("HTTPS_PROXY", DEAD_PROXY)
            .set("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            sandbox
                .set(&format!("GIT_{role}_NAME"), "test")
                .set(&format!("GIT_{role}_EMAIL"), "test@example.invalid")
                .set(&format!("GIT_{role}_DATE"), "2020-01-01T00:00:00Z");
        }
        sandbox.git(&["init", "--quiet", "--initial-branch=main"]);
        sandbox
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) -> &mut Self {
        self.env.insert(name.to_owned(), value.into());
        self
    }

    /// Sends every AWS call to `moto`. It is the proxy too, as S3 Control prefixes the host name.
    pub fn use_moto(&mut self, moto: &Moto) -> &mut Self {
        self.set("AWS_ACCESS_KEY_ID", "test")
            .set("AWS_SECRET_ACCESS_KEY", "test")
            .set("AWS_REGION", "us-east-1")
            .set("AWS_ENDPOINT_URL", moto.url())
            .set("HTTP_PROXY", moto.url())
            .set("HTTPS_PROXY", moto.url())
    }

    /// A path in the repository. Its siblings are `../home`, `../tmp` and `../bin`.
    pub fn path(&self, relative: &str) -> PathBuf {
        let joined = match relative.strip_prefix("../") {
            Some(sibling) => self.top.join(sibling),
            None => self.top.join("repo").join(relative),
        };
        joined.components().collect()
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn write_script(&self, relative: &str, body: &str) -> &Self {
        self.write(relative, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Replaces text that must be in the file.
    #[track_caller]
    pub fn edit(&self, relative: &str, from: &str, to: &str) -> &Self {
        let text = self.read(relative);
        assert!(text.contains(from), "{relative} lacks {from:?}");
        self.write(relative, text.replace(from, to))
    }

    /// Copies the contents of `directory` into the repository.
    pub fn copy_in(&self, directory: &Path) -> &Self {
        Ran::of(self.command("cp").arg("-R").arg(directory.join(".")).arg(".")).ok();
        self
    }

    /// A command in the repository, with only the sandbox's environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    pub fn run(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Ran {
        Ran::of(self.command(program).args(arguments))
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        self.run("git", arguments).ok().stdout
    }

    pub fn commit(&self) -> &Self {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=change"]);
        self
    }

    /// Commits everything to the current branch and starts a new one.
    pub fn branch(&self, name: &str) -> &Self {
        self.commit().git(&["switch", "--quiet", "--create", name]);
        self
    }
}

/// A finished command. It displays as status and both streams, for snapshots.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}")).into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self}");
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Asserts that one of the streams holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "no {text:?} in\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "{text:?} in\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in\n{self}"))
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit {}\n--- stdout\n{}--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}
