//! Runs git for cube itself, so that it runs nothing of the repository's and reaches no host.

use std::ffi::OsStr;
use std::io::{ErrorKind, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, ensure};

use crate::config::Paths;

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
    let compares = arguments.first().is_some_and(|subcommand| compares_files(subcommand.as_ref()));
    let command = if compares { for_comparing(folder, paths) } else { Some(confined_git(folder, paths)) };
    let Some(mut command) = command else { return Reply::Unknown };
    command.args(arguments);
    run_within_limits(command)
}

/// Git as [`ask`] runs it to compare files with the index, for which it would otherwise run each file's filter.
///
/// `None` if git does not say which filters there are.
pub fn for_comparing(folder: &Path, paths: &Paths) -> Option<Command> {
    let filter_keys = match ask(folder, &["config", "--name-only", "-z", "--get-regexp", r"^filter\."], paths) {
        Reply::Output(keys) => keys,
        Reply::Refused => Vec::new(),
        Reply::Unknown => return None,
    };
    let mut command = confined_git(folder, paths);
    blank_settings(&mut command, &filter_keys);
    Some(command)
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

/// Whether git says that the file came with the repository.
pub fn is_tracked(file: &Path, paths: &Paths) -> bool {
    let Some(folder) = file.parent() else { return false };
    let Some(name) = file.file_name() else { return false };
    let arguments = [OsStr::new("ls-files"), OsStr::new("--error-unmatch"), OsStr::new("--"), name];
    matches!(ask(folder, &arguments, paths), Reply::Output(_))
}
