//! Holds the parts of `cube model` that need llama.cpp.

use std::cell::Cell;
use std::io::{self, BufRead, IsTerminal, Write};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::Action;
use crate::cli::common::BYTE_ORDER_MARK;
use crate::config::{Config, Paths};
use crate::model::engine::{self, Classifier};
use crate::model::{ModelState, Source};
use crate::text::visible;

const BYTES_PER_MEGABYTE: u64 = 1_000_000;
const ERASE_LINE: &str = "\x1b[K";

#[derive(Deserialize)]
struct Question {
    command: String,
}

pub fn run(action: Action, paths: &Paths) -> Result<()> {
    let mut stdout = io::stdout().lock();
    if let Action::Try { file } = action {
        let result = serde_json::to_string(&engine::try_here(&file))?;
        writeln!(stdout, "{result}")?;
        return Ok(());
    }
    let config = Config::load(paths)?;
    let source = Source::new(paths, &config.model);
    // The server does this too, so the times reported here are the ones that a request would see.
    engine::lower_priority();
    engine::load(&source, &progress(), |classifier| match action {
        Action::Classify { command: Some(command), .. } => classify_one(classifier, &command, &mut stdout),
        Action::Classify { command: None, .. } => classify_lines(classifier, &mut stdout),
        // Loading has fetched the model, which is all that `pull` asks for.
        _ => {
            let file = paths.abbreviate(source.file());
            writeln!(stdout, "{} is ready", visible(&file))?;
            Ok(())
        }
    })
}

/// Returns the rows of `cube model status` that only loading can fill.
pub fn examine(source: &Source) -> Vec<(&'static str, String)> {
    let is_damaged = matches!(source, Source::Default(file) if !engine::is_intact(file));
    if is_damaged {
        return unavailable("damaged file: `cube model pull` fetches it again".into());
    }
    let ignore_progress = |_| Ok(());
    let loaded = engine::load(source, &ignore_progress, |classifier| {
        Ok(vec![
            ("state", ModelState::Ready.to_string()),
            ("memory", format!("{} MB", classifier.memory_bytes / BYTES_PER_MEGABYTE)),
            ("load", format!("{} ms", classifier.load_time.as_millis())),
        ])
    });
    loaded.unwrap_or_else(|error| unavailable(format!("{error:#}")))
}

fn unavailable(reason: String) -> Vec<(&'static str, String)> {
    vec![("state", ModelState::Unavailable(reason).to_string())]
}

/// Stands in for the check by which the server gives up on a slow guess.
fn no_deadline() -> Result<()> {
    Ok(())
}

fn classify_one(classifier: &mut Classifier, command: &str, stdout: &mut impl Write) -> Result<()> {
    let guess = classifier.guess(command, &no_deadline)?;
    let hedge = if guess.sure { "probably" } else { "unsure, perhaps" };
    writeln!(stdout, "{hedge} {}, {:.2}", guess.classification, guess.confidence)?;
    Ok(())
}

fn classify_lines(classifier: &mut Classifier, stdout: &mut impl Write) -> Result<()> {
    for (number, line) in (1..).zip(io::stdin().lock().lines()) {
        let line = line.with_context(|| format!("cannot read line {number}"))?;
        let line = line.trim_start_matches(BYTE_ORDER_MARK).trim();
        if line.is_empty() {
            continue;
        }
        let question: Question = serde_json::from_str(line)
            .with_context(|| format!("line {number} is not a JSON object with a `command`"))?;
        let guess = classifier.guess(&question.command, &no_deadline)?;
        writeln!(stdout, "{}", serde_json::to_string(&guess)?)?;
    }
    Ok(())
}

/// Keeps one line of a terminal up to date during a download.
fn progress() -> impl Fn(ModelState) -> Result<()> {
    let shown_percent = Cell::new(None);
    move |state| {
        let percent = match state {
            ModelState::Fetching { percent } => Some(percent),
            _ => None,
        };
        let previous_percent = shown_percent.replace(percent);
        if percent != previous_percent && io::stderr().is_terminal() {
            let line = if percent.is_some() { state.to_string() } else { String::new() };
            // The cursor stays at the start, so that whatever comes next replaces the line.
            write!(io::stderr(), "{ERASE_LINE}{line}\r")?;
        }
        Ok(())
    }
}
