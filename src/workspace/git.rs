//! Runs git and other programs as the user would, with their variables, settings and hooks.

use std::ffi::{OsStr, OsString};
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};

pub type Environment = Vec<(OsString, OsString)>;

/// Git sets these for its hooks, and they would turn it to another repository than the one that it runs in.
const TIED_TO_A_REPOSITORY: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

/// One folder in which programs are run.
pub struct Git<'a> {
    folder: PathBuf,
    environment: &'a Environment,
}

impl<'a> Git<'a> {
    pub fn new(folder: &Path, environment: &'a Environment) -> Self {
        Self { folder: folder.to_owned(), environment }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.env_clear().envs(self.environment.iter().cloned()).current_dir(&self.folder).stdin(Stdio::null());
        for name in TIED_TO_A_REPOSITORY {
            command.env_remove(name);
        }
        command
    }

    /// For a command whose exit code is an answer.
    pub fn attempt(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Output> {
        self.program("git").args(arguments).output().context("cannot run git")
    }

    /// Returns what git prints, without its last newline. The error is git's own complaint.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        let output = succeeded("git", self.attempt(arguments)?)?;
        Ok(String::from_utf8_lossy(&output).trim_end_matches('\n').to_owned())
    }

    /// For a command that ends each of its records with NUL.
    pub fn paths(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(records(&succeeded("git", self.attempt(arguments)?)?).map(|name| OsStr::from_bytes(name).into()).collect())
    }

    pub fn attempt_with_input(&self, arguments: &[&str], input: &[u8]) -> Result<Output> {
        // A file, unlike a pipe, takes any amount without a reader.
        let mut given = tempfile::tempfile()?;
        given.write_all(input)?;
        given.rewind()?;
        self.program("git").args(arguments).stdin(given).output().context("cannot run git")
    }

    /// The commit that a name stands for, if any.
    pub fn commit(&self, name: &str) -> Option<String> {
        self.run(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]).ok()
    }

    pub fn branch_tip(&self, branch: &str) -> Option<String> {
        self.commit(&format!("refs/heads/{branch}"))
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.run(&["rev-parse", &format!("{commit}^{{tree}}")])
    }

    pub fn is_ancestor(&self, earlier: &str, later: &str) -> bool {
        self.run(&["merge-base", "--is-ancestor", earlier, later]).is_ok()
    }

    /// A commit that no ref names, made only to put a question to git. It needs no name or key of the user's.
    pub fn scratch_commit(&self, tree: &str, parents: &[&str]) -> Result<String> {
        let mut arguments =
            vec!["-c", "user.name=cube", "-c", "user.email=cube@localhost", "commit-tree", "-m", "-", tree];
        arguments.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        self.run(&arguments)
    }
}

pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

pub fn succeeded(program: &str, output: Output) -> Result<Vec<u8>> {
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} says: {}", complaint.trim());
    Ok(output.stdout)
}
