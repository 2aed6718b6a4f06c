//! Puts a question to the model through the user's own `claude -p`, which works on a subscription.

use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::Value;

use super::{Completion, Question};
use crate::config::{Config, Paths, create_private_folder};
use crate::services::common::threads;
use crate::text::clip;

/// `--bare` would also do, but it ignores a subscription's sign-in. `--json-schema` would add a tool.
const ISOLATION: [&str; 6] =
    ["--safe-mode", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence", "--tools", ""];
const MAX_REPLY_BYTES: u64 = 1 << 20;

pub(super) fn complete(question: &Question, paths: &Paths, config: &Config, limit: Duration) -> Result<Completion> {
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
    let output = run(command, &question.input.to_string().replace('@', "\\u0040"), limit)
        .with_context(|| format!("`{program} -p` failed"))?;

    // A user's `verbose` setting makes it a list of events.
    let result = output.as_array().and_then(|events| events.last()).unwrap_or(&output);
    let text = result["result"].as_str().unwrap_or_default();
    ensure!(result["is_error"] == false, "Claude Code says: {}", clip(text, 200));
    Ok(Completion {
        text: text.into(),
        stop_reason: result["stop_reason"].as_str().unwrap_or("no reason given").into(),
        cost_usd: result["total_cost_usd"].as_f64().unwrap_or(0.0),
    })
}

fn run(mut command: Command, input: &str, limit: Duration) -> Result<Value> {
    // Files without a name never fill up as a pipe would, and keep the prompt out of the list of processes.
    let (mut prompt, mut complaints) = (tempfile::tempfile()?, tempfile::tempfile()?);
    prompt.write_all(input.as_bytes())?;
    prompt.rewind()?;
    command.stdin(prompt).stdout(Stdio::piped()).stderr(complaints.try_clone()?).process_group(0);
    let mut child = command.spawn()?;

    let (done, output) = mpsc::channel();
    let stdout = child.stdout.take().context("it has no output")?;
    let reading = threads::spawn("judge-output", move || {
        let mut bytes = Vec::new();
        _ = done.send(stdout.take(MAX_REPLY_BYTES).read_to_end(&mut bytes).map(|_| bytes));
    });
    let output = reading.and_then(|()| output.recv_timeout(limit).ok().context("it did not answer in time"));
    _ = killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL);
    child.wait()?;

    serde_json::from_slice(&output??).ok().with_context(|| {
        let mut complaint = String::new();
        _ = complaints.rewind().and_then(|()| complaints.take(4096).read_to_string(&mut complaint));
        clip(complaint.lines().find(|line| !line.is_empty()).unwrap_or("it gave no reply"), 200)
    })
}
