//! `cube check` shows what the first three lines of the decision table make of a command.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::common::{BYTE_ORDER_MARK, Database, open_rulebook};
use super::confine;
use super::output::write_json;
use crate::call::{Action, Call, Caller, PartVerdict, Verdict};
use crate::config::{Config, Paths};
use crate::project::Project;
use crate::rulebook::on_large_stack;
use crate::text::visible;

const MAX_LINE_BYTES: u64 = 16 << 20;
/// The lines under a part's text start in the same column as the text.
const DETAIL_INDENT: usize = 19;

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

struct Judged {
    /// As it would be without confinement.
    verdict: Verdict,
    /// What becomes of the command in a session, if it runs confined there.
    confined_as: Option<Action>,
    obstacle: Option<String>,
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let cwd = self.folder()?;
        let mut config = Config::load(paths)?;
        // These two settings belong to later lines of the decision table, so they must not change the answer.
        config.permissions.enabled = true;
        config.permissions.dangerously_skip_confirmations = false;

        let rulebook = open_rulebook(paths, &config, Database::ReadOnly);
        let caller = Caller { project: Project::of(&cwd), ..Caller::default() };
        let within_walls =
            Caller { confinable: confine::confinable(paths, &config, &caller.project), ..caller.clone() };
        let judge = |command: &str| {
            let call = Call::shell(command, &cwd);
            let with_walls = rulebook.decide(&call, &within_walls, &config);
            let confined_as =
                (with_walls.is_confined() && with_walls.action != Action::Deny).then_some(with_walls.action);
            let obstacle =
                with_walls.confinement.filter(|walls| walls.always_needs_ticket).and_then(|walls| walls.obstacle);
            Judged { verdict: rulebook.decide(&call, &caller, &config), confined_as, obstacle }
        };
        on_large_stack(|| if self.batch { answer_lines(judge) } else { self.explain(judge) })?;
        for problem in rulebook.problems() {
            eprintln!("cube: {}", visible(&problem));
        }
        Ok(())
    }

    /// The folder need not exist, so its links are resolved only if it does.
    fn folder(&self) -> Result<PathBuf> {
        let given = self.cwd.as_deref().unwrap_or(Path::new("."));
        let absolute = std::path::absolute(given).context("cannot find this folder")?;
        Ok(absolute.canonicalize().unwrap_or(absolute))
    }

    fn explain(&self, judge: impl Fn(&str) -> Judged) -> Result<()> {
        let command = match self.command.as_slice() {
            [text] => text.clone(),
            words => shlex::try_join(words.iter().map(String::as_str))?,
        };
        let judged = judge(&command);
        let verdict = &judged.verdict;
        let mut out = io::stdout().lock();
        if self.json {
            return write_json(&mut out, &to_json(&judged));
        }
        writeln!(out, "{} {} {}: {}", verdict.action, verdict.class.sign(), verdict.class, visible(&verdict.reason))?;
        match (judged.confined_as, &judged.obstacle) {
            (Some(Action::Allow), _) => writeln!(out, "In a session it runs confined, unasked.")?,
            (Some(_), _) => writeln!(out, "In a session it runs confined, if it is approved.")?,
            (None, Some(obstacle)) => writeln!(out, "It cannot run confined, as it {}.", visible(obstacle))?,
            (None, None) => {}
        }
        for part in &verdict.parts {
            write_part(&mut out, part)?;
        }
        Ok(())
    }
}

fn write_part(out: &mut impl Write, part: &PartVerdict) -> io::Result<()> {
    writeln!(out, "\n  {:<5}  {} {:<6}  {}", part.action, part.class.sign(), part.class, visible(&part.text))?;
    if !part.reason.is_empty() {
        writeln!(out, "{:DETAIL_INDENT$}{}", "", visible(&part.reason))?;
    }
    let origin: Vec<_> = part.rule.iter().chain(&part.source).map(String::as_str).collect();
    if !origin.is_empty() {
        writeln!(out, "{:DETAIL_INDENT$}[{}]", "", visible(&origin.join(", ")))?;
    }
    Ok(())
}

/// A line that cannot be read still gets its line of output, so that answers stay beside their questions.
fn answer_lines(judge: impl Fn(&str) -> Judged) -> Result<()> {
    let mut input = io::stdin().lock();
    let mut out = io::stdout().lock();
    let mut first_fault = None;
    for number in 1.. {
        let Some(line) = read_line(&mut input)? else { break };
        let line = line.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(&line);
        if line.trim_ascii().is_empty() {
            continue;
        }
        let answer = match command_in(line) {
            Ok(command) => to_json(&judge(&command)),
            Err(error) => {
                let reason = format!("line {number}: {error:#}");
                first_fault.get_or_insert(reason.clone());
                json!({ "verdict": Action::Ask, "classification": "EXEC", "reason": reason, "error": true })
            }
        };
        write_json(&mut out, &answer)?;
    }
    if let Some(fault) = first_fault {
        bail!(fault);
    }
    Ok(())
}

/// Returns `None` at the end of the input. Of a line that is too long it keeps one byte more than the limit.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    input.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line)?;
    if line.is_empty() {
        return Ok(None);
    }
    let is_cut = line.len() as u64 > MAX_LINE_BYTES && !line.ends_with(b"\n");
    if is_cut {
        input.skip_until(b'\n')?;
    }
    Ok(Some(line))
}

fn command_in(line: &[u8]) -> Result<String> {
    ensure!(line.len() as u64 <= MAX_LINE_BYTES, "it is longer than the limit of 16 MB");
    let value: Value = serde_json::from_slice(line).context("it is not JSON")?;
    let command = command_field(&value).context("it has no text under `command`")?;
    Ok(command.to_owned())
}

fn command_field(value: &Value) -> Option<&str> {
    let fields = value.as_object()?;
    let (_, command) = fields.iter().find(|(key, _)| key.eq_ignore_ascii_case("command"))?;
    command.as_str()
}

fn to_json(judged: &Judged) -> Value {
    let verdict = &judged.verdict;
    let parts: Vec<_> = verdict.parts.iter().map(part_to_json).collect();
    json!({
        "verdict": verdict.action,
        "classification": verdict.class,
        "reason": verdict.reason,
        "rule": verdict.rule,
        "confidence": verdict.confidence,
        "needs_person": verdict.needs_person,
        "confined": judged.confined_as.is_some(),
        "parts": parts,
    })
}

fn part_to_json(part: &PartVerdict) -> Value {
    json!({
        "text": part.text,
        "verdict": part.action,
        "classification": part.class,
        "reason": part.reason,
        "rule": part.rule,
        "source": part.source,
    })
}
