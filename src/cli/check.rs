//! `cube check`: what the first three lines of the decision table make of a command.

use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::audit::write_json;
use super::rules::open_rulebook;
use crate::call::{Action, Call, Caller, Verdict};
use crate::config::{Config, Paths};
use crate::project::Project;
use crate::rulebook::on_large_stack;
use crate::text::visible;

const MAX_LINE_BYTES: u64 = 16 << 20;

/// Explain, part by part, whether a command would run unasked, ask or be blocked. Nothing is run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cube check 'git status && rm -rf target'
  cube check --json --cwd ~/app 'cat .env'
  echo '{\"command\": \"ls\"}' | cube check --batch")]
pub struct Args {
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
    /// Read JSON lines with a `command`, and print a line of JSON for each
    #[arg(long, conflicts_with = "command")]
    batch: bool,
    /// Judge as if in this folder, which need not exist
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<PathBuf>,
    /// Shell text in one argument, or a program and its arguments
    #[arg(required_unless_present = "batch", trailing_var_arg = true)]
    command: Vec<String>,
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let cwd =
            std::path::absolute(self.cwd.as_deref().unwrap_or(".".as_ref())).context("cannot find this folder")?;
        let cwd = cwd.canonicalize().unwrap_or(cwd);
        let mut config = Config::load(paths)?;
        // These belong to later lines of the table.
        (config.permissions.enabled, config.permissions.dangerously_skip_confirmations) = (true, false);
        let rulebook = open_rulebook(paths, &config, false);
        let caller = Caller { project: Project::of(&cwd), ..Caller::default() };
        let judge = |command: &str| rulebook.decide(&Call::shell(command, &cwd), &caller, &config);
        on_large_stack(|| if self.batch { answer_lines(judge) } else { self.explain(judge) })?;
        for trouble in rulebook.problems() {
            eprintln!("cube: {}", visible(&trouble));
        }
        Ok(())
    }

    fn explain(&self, judge: impl Fn(&str) -> Verdict) -> Result<()> {
        let verdict = match self.command.as_slice() {
            [text] => judge(text),
            words => judge(&shlex::try_join(words.iter().map(String::as_str))?),
        };
        let mut out = io::stdout().lock();
        if self.json {
            return write_json(&mut out, &to_json(&verdict));
        }
        writeln!(out, "{} {} {}: {}", verdict.action, verdict.class.sign(), verdict.class, visible(&verdict.reason))?;
        for part in &verdict.parts {
            writeln!(out, "\n  {:<5}  {} {:<6}  {}", part.action, part.class.sign(), part.class, visible(&part.text))?;
            let origin: Vec<_> = part.rule.iter().chain(&part.source).map(String::as_str).collect();
            let origin = if origin.is_empty() { String::new() } else { format!("[{}]", origin.join(", ")) };
            for line in [&part.reason, &origin].into_iter().filter(|line| !line.is_empty()) {
                writeln!(out, "{:19}{}", "", visible(line))?;
            }
        }
        Ok(())
    }
}

/// A line that cannot be read still gets its line of output, so that answers stay beside their questions.
fn answer_lines(judge: impl Fn(&str) -> Verdict) -> Result<()> {
    let (mut input, mut out) = (io::stdin().lock(), io::stdout().lock());
    let mut first_fault = None;
    for number in 1.. {
        let mut line = Vec::new();
        if input.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if line.len() as u64 > MAX_LINE_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        if line.trim_ascii().is_empty() {
            continue;
        }
        let answer = command_in(line).map(|command| to_json(&judge(&command))).unwrap_or_else(|error| {
            let reason = format!("line {number}: {error:#}");
            first_fault.get_or_insert(reason.clone());
            json!({ "verdict": Action::Ask, "classification": "EXEC", "reason": reason, "error": true })
        });
        write_json(&mut out, &answer)?;
    }
    first_fault.map_or(Ok(()), |fault| Err(anyhow::Error::msg(fault)))
}

fn command_in(line: &[u8]) -> Result<String> {
    ensure!(line.len() as u64 <= MAX_LINE_BYTES, "it is longer than the limit of 16 MB");
    let value: Value = serde_json::from_slice(line).context("it is not JSON")?;
    let field = value.as_object().and_then(|fields| fields.iter().find(|(key, _)| key.eq_ignore_ascii_case("command")));
    Ok(field.and_then(|(_, command)| command.as_str()).context("it has no text under `command`")?.to_owned())
}

fn to_json(verdict: &Verdict) -> Value {
    let parts = verdict.parts.iter().map(|part| {
        json!({
            "text": part.text,
            "verdict": part.action,
            "classification": part.class,
            "reason": part.reason,
            "rule": part.rule,
            "source": part.source,
        })
    });
    json!({
        "verdict": verdict.action,
        "classification": verdict.class,
        "reason": verdict.reason,
        "rule": verdict.rule,
        "confidence": verdict.confidence,
        "needs_person": verdict.needs_person,
        "parts": parts.collect::<Vec<_>>(),
    })
}
