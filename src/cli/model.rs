//! `cube model` fetches the local model, says whether it works, and asks it alone.

#[cfg(feature = "model")]
mod built_in;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;

use crate::config::{Config, Paths};
use crate::model::{ModelState, Source};
use crate::text::visible;

/// Fetch, check or ask the local model, which guesses what unfamiliar commands do
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  cube model pull
  cube model classify 'acme tenants offboard initech'
  echo '{"command": "acme users list"}' | cube model classify --batch"#)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Fetch the default model now (91 MB), or mend a damaged copy
    Pull,
    /// Load the model, without fetching it, and say how that went
    Status,
    /// Ask the model alone about a command, which is never run
    Classify {
        #[arg(required_unless_present = "batch")]
        command: Option<String>,
        /// Read JSON lines with `command`; write a line for each with `classification`, `confidence` and `sure`
        #[arg(long, conflicts_with = "command")]
        batch: bool,
    },
    /// Try a GGUF in this process, which llama.cpp may abort
    #[command(hide = true)]
    Try { file: PathBuf },
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        match self.action {
            Action::Status => status(paths),
            #[cfg(feature = "model")]
            action => built_in::run(action, paths),
            #[cfg(not(feature = "model"))]
            _ => anyhow::bail!("this cube was built without the model; build it again with the default features"),
        }
    }
}

fn status(paths: &Paths) -> Result<()> {
    let settings = Config::load(paths)?.model;
    let source = Source::new(paths, &settings);
    let state = if settings.enabled { source.resting_state() } else { ModelState::Off };
    let mut rows = vec![("model", source.name()), ("file", paths.abbreviate(source.file()))];
    match state {
        #[cfg(feature = "model")]
        ModelState::Idle => rows.extend(built_in::examine(&source)),
        state => rows.push(("state", state.to_string())),
    }
    let mut stdout = io::stdout().lock();
    for (name, value) in &rows {
        writeln!(stdout, "{name:<8}{}", visible(value))?;
    }
    Ok(())
}
