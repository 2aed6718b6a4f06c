//! Runs git, to ask about a repository and to make worktrees.

use std::ffi::OsStr;
use std::io::{ErrorKind, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, ensure};

use crate::config::Paths;
use crate::project::Project;

const MOST_DIFF_BYTES: u64 = 4 << 20;
const MOST_REPLY_BYTES: u64 = 64 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// With these settings git rewrites no index, runs no program to check a signature or to merge again, and names files
/// from the top of the repository.
const NEUTRAL_SETTINGS: [&str; 4] =
    ["diff.autoRefreshIndex=false", "log.showSignature=false", "log.diffMerges=separate", "diff.relative=false"];
/// The server's own PATH may lack what an agent's has.
const USUAL_PATH: &str = ":/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin";

/// What git says to a question.
pub enum Reply {
    Output(Vec<u8>),
    /// Git ended with an error, as it does outside a repository, or there is no git.
    Refused,
    /// Git took too long, said too much, or could not be started.
    Unknown,
}

/// Asks about a call that is not approved yet, so git may change nothing, run nothing and reach no host.
///
/// The first argument is git's subcommand.
pub fn ask(folder: &Path, arguments: &[impl AsRef<OsStr>], paths: &Paths) -> Reply {
    if !folder.is_dir() {
        return Reply::Unknown;
    }
    let mut command = confined_git(folder, paths);
    command.args(arguments);
    if arguments.first().is_some_and(|subcommand| compares_files(subcommand.as_ref())) {
        // To compare a file with the index, git would run that file's filter.
        let filter_keys = match ask(folder, &["config", "--name-only", "-z", "--get-regexp", r"^filter\."], paths) {
            Reply::Output(keys) => keys,
            Reply::Refused => Vec::new(),
            Reply::Unknown => return Reply::Unknown,
        };
        blank_settings(&mut command, &filter_keys);
    }
    run_within_limits(command)
}

fn compares_files(subcommand: &OsStr) -> bool {
    subcommand.as_encoded_bytes().starts_with(b"diff") || subcommand == "ls-files"
}

/// Overrides each of these settings with an empty value. The keys are separated by NUL.
fn blank_settings(command: &mut Command, keys: &[u8]) {
    let keys: Vec<&[u8]> = keys.split(|byte| *byte == 0).filter(|key| !key.is_empty()).collect();
    command.env("GIT_CONFIG_COUNT", keys.len().to_string());
    for (index, key) in keys.into_iter().enumerate() {
        command.env(format!("GIT_CONFIG_KEY_{index}"), OsStr::from_bytes(key));
        command.env(format!("GIT_CONFIG_VALUE_{index}"), "");
    }
}

/// Has git change a repository for cube itself. It runs none of the repository's hooks, and reaches no host.
pub fn change(folder: &Path, arguments: &[impl AsRef<OsStr>], input: &[u8], paths: &Paths) -> Result<()> {
    // A file, unlike a pipe, takes any amount without a reader.
    let mut given = tempfile::tempfile()?;
    given.write_all(input)?;
    given.rewind()?;
    let mut command = confined_git(folder, paths);
    command.args(["-c", "core.hooksPath=/dev/null"]).args(arguments).stdin(given);
    let output = command.output().context("cannot run git")?;
    ensure!(output.status.success(), "git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

fn confined_git(folder: &Path, paths: &Paths) -> Command {
    let mut command = git(folder);
    for setting in NEUTRAL_SETTINGS {
        command.args(["-c", setting]);
    }
    command.env_clear().env("HOME", &paths.home);
    if let Some(config_home) = paths.config.parent() {
        command.env("XDG_CONFIG_HOME", config_home);
    }
    let mut search_path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin".into());
    search_path.push(USUAL_PATH);
    command.env("PATH", search_path);
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    command
}

/// The name in a record of `--numstat -z`, which unlike `--name-only` leaves out a file that was only touched.
pub fn name_in_numstat(record: &[u8]) -> &[u8] {
    record.splitn(3, |byte| *byte == b'\t').last().unwrap_or_default()
}

fn run_within_limits(mut command: Command) -> Reply {
    let mut child = match command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn() {
        Ok(child) => child,
        Err(error) if error.kind() == ErrorKind::NotFound => return Reply::Refused,
        Err(_) => return Reply::Unknown,
    };

    let stdout = child.stdout.take().expect("the output is piped");
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut output = Vec::new();
        let read = stdout.take(MOST_REPLY_BYTES).read_to_end(&mut output);
        if read.is_ok_and(|bytes| (bytes as u64) < MOST_REPLY_BYTES) {
            _ = sender.send(output);
        }
    });
    let output = receiver.recv_timeout(LONGEST_WAIT);
    if output.is_err() {
        _ = child.kill();
    }
    let exit_code = child.wait().map(|status| status.code());
    match (output, exit_code) {
        (Ok(output), Ok(Some(0))) => Reply::Output(output),
        (Ok(_), Ok(Some(_))) => Reply::Refused,
        _ => Reply::Unknown,
    }
}

fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    // Looking must not run what a repository's configuration names, nor take a lock from an agent.
    git.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"]);
    git.current_dir(folder).stdin(Stdio::null());
    git
}

fn read(folder: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = git(folder);
    command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().context("cannot run git")?;

    let stdout = child.stdout.take().context("git has no output")?;
    let mut output = Vec::new();
    // This also closes the pipe, so git fails if it had more to say.
    stdout.take(MOST_DIFF_BYTES).read_to_end(&mut output)?;
    let is_cut = output.len() as u64 == MOST_DIFF_BYTES;
    let succeeded = child.wait()?.success();
    ensure!(succeeded || is_cut, "git failed in {}; `git status` there says why.", folder.display());

    let mut text = String::from_utf8_lossy(&output).into_owned();
    if is_cut {
        text.push_str("\n@ The rest is left out: it is over 4 MB.\n");
    }
    Ok(text)
}

/// All that is not committed: a list of files, untracked ones too, and then the diff.
pub fn changes(folder: &Path) -> Result<String> {
    let is_repository = Project::of(folder).worktree.join(".git").exists();
    ensure!(is_repository, "{} is not in a git repository.", folder.display());
    let files = read(folder, &["-c", "color.status=false", "status", "--short"])?;
    if files.is_empty() {
        return Ok("Nothing has changed since the last commit.".into());
    }
    // Before the first commit there is nothing to compare with.
    let diff =
        read(folder, &["diff", "--no-color", "--no-ext-diff", "--no-textconv", "HEAD", "--"]).unwrap_or_default();
    Ok(format!("{files}\n{diff}"))
}

/// Whether git says that the file came with the repository.
pub fn is_tracked(file: &Path, paths: &Paths) -> bool {
    let Some(folder) = file.parent() else { return false };
    let Some(name) = file.file_name() else { return false };
    let arguments = [OsStr::new("ls-files"), OsStr::new("--error-unmatch"), OsStr::new("--"), name];
    matches!(ask(folder, &arguments, paths), Reply::Output(_))
}

pub fn check_worktree_name(name: &str) -> Result<()> {
    let is_plain = |character: char| character.is_alphanumeric() || "._-".contains(character);
    let is_folder = |part: &str| !matches!(part, "" | "." | "..") && part.chars().all(is_plain);
    ensure!(name.split('/').all(is_folder), "a worktree's name has only letters, digits, `.`, `_`, `-` and `/`");
    Ok(())
}

/// The worktree of this name, made if need be. `place` is the folder of worktrees, from the top of the project.
pub fn worktree(folder: &Path, place: &str, name: &str) -> Result<PathBuf> {
    check_worktree_name(name)?;
    let path = Project::of(folder).root.join(place).join(name);
    if path.exists() {
        return Ok(path);
    }
    let branch = format!("worktree-{name}");
    let mut command = git(folder);
    command.args(["worktree", "add", "--quiet", "-b", &branch]).arg(&path);
    let output = command.output().context("cannot run git")?;
    ensure!(output.status.success(), "git made no worktree: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_that_git_cannot_read_is_not_called_unchanged() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(".git"), "damaged").unwrap();
        assert!(changes(folder.path()).unwrap_err().to_string().starts_with("git failed"));
    }
}
