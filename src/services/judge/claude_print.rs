//! Puts a question to the model through the user's own `claude -p`, which works on a subscription.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdout, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::Value;

use super::{Completion, MAX_ERROR_LENGTH, MAX_REPLY_BYTES, Question};
use crate::config::{Config, Paths, create_private_folder};
use crate::services::common::threads;
use crate::text::clip;

/// Keeps the user's own set-up and all tools out of the run.
/// `--bare` would also do, but it ignores a subscription's sign-in. `--json-schema` would add a tool.
const ISOLATION: [&str; 6] =
    ["--safe-mode", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence", "--tools", ""];
const MAX_STDERR_BYTES: u64 = 4096;

pub(super) fn complete(question: &Question, paths: &Paths, config: &Config, timeout: Duration) -> Result<Completion> {
    let program = config.claude.program(paths);
    let empty_folder = paths.state.join("judge");
    create_private_folder(&empty_folder)?;
    let format = format!("Reply with one JSON object of this schema, and nothing else: {}", question.schema());

    let mut command = Command::new(&program);
    command.arg("--print").args(ISOLATION);
    command.args(["--output-format", "json", "--model", &config.judge.model]);
    command.arg("--system-prompt").arg(format!("{}\n\n{format}", question.instructions));
    command.current_dir(empty_folder).env("CLAUDE_CODE_MAX_RETRIES", "1");
    // Claude Code attaches the file that an `@path` in a prompt names, even with no tools.
    let input = question.input.to_string().replace('@', "\\u0040");
    let output = run(command, &input, timeout).with_context(|| format!("`{program} -p` failed"))?;

    // A user's `verbose` setting makes the output a list of events.
    let result = output.as_array().and_then(|events| events.last()).unwrap_or(&output);
    let text = result["result"].as_str().unwrap_or_default();
    ensure!(result["is_error"] == false, "Claude Code says: {}", clip(text, MAX_ERROR_LENGTH));
    Ok(Completion {
        text: text.into(),
        stop_reason: result["stop_reason"].as_str().unwrap_or("no reason given").into(),
        cost_usd: result["total_cost_usd"].as_f64().unwrap_or(0.0),
    })
}

fn run(mut command: Command, input: &str, timeout: Duration) -> Result<Value> {
    // Files without a name never fill up as a pipe would, and keep the prompt out of the list of processes.
    let mut stdin = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(Stdio::piped()).stderr(stderr.try_clone()?).process_group(0);
    let mut child = command.spawn()?;

    let stdout = child.stdout.take().context("it has no output")?;
    // A failure here is returned only once the child has been ended.
    let output = read_within(stdout, timeout);
    _ = killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL);
    child.wait()?;

    serde_json::from_slice(&output?).ok().with_context(|| first_error_line(stderr))
}

fn read_within(stdout: ChildStdout, timeout: Duration) -> Result<Vec<u8>> {
    let (sender, receiver) = mpsc::channel::<io::Result<Vec<u8>>>();
    threads::spawn("judge-output", move || {
        let mut bytes = Vec::new();
        let result = stdout.take(MAX_REPLY_BYTES).read_to_end(&mut bytes);
        _ = sender.send(result.map(|_| bytes));
    })?;
    let result = receiver.recv_timeout(timeout).ok().context("it did not answer in time")?;
    Ok(result?)
}

fn first_error_line(mut stderr: File) -> String {
    let mut text = String::new();
    if stderr.rewind().is_ok() {
        _ = stderr.take(MAX_STDERR_BYTES).read_to_string(&mut text);
    }
    let line = text.lines().find(|line| !line.is_empty()).unwrap_or("it gave no reply");
    clip(line, MAX_ERROR_LENGTH)
}
