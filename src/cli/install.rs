//! `cube install` and `cube uninstall`.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use similar::TextDiff;

use super::connect::require_person;
use crate::agent::{self, Edit, Guidance, InstallState};
use crate::config::Paths;
use crate::text::visible;

/// Gate the Claude Code sessions that cube does not start: in tmux, in an editor, or `claude -p`
///
/// Registers cube's hooks and status line in Claude Code's settings, and shows the change. Your own hooks and status
/// line keep working. While no server runs, Claude Code carries on under its own prompts.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cube install                        every session of yours
  cube install --project --guidance   this project's sessions, and tell the agent about cube
  cube install --dry-run              only show the change")]
pub struct InstallArgs {
    #[command(flatten)]
    options: Options,
    /// Also tell the agent how approvals work, in CLAUDE.md and a /cube command
    #[arg(long)]
    guidance: bool,
}

/// Take cube's hooks, status line and guidance out of Claude Code's files
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cube uninstall             undo `cube install`
  cube uninstall --project   undo `cube install --project`")]
pub struct UninstallArgs {
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    /// Change this project's .claude/settings.local.json, not your own settings
    #[arg(long)]
    project: bool,
    /// Show the change without making it
    #[arg(long)]
    dry_run: bool,
}

impl InstallArgs {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let project = self.options.project()?;
        let guidance = if self.guidance { Guidance::Included } else { Guidance::Omitted };
        let edits = agent::default().installation(paths, project.as_deref(), guidance)?;
        self.options.make(paths, project.as_deref(), &edits)?;
        let closing = match agent::default().install_state(paths, project.as_deref())? {
            _ if self.options.dry_run && !edits.is_empty() => return Ok(()),
            InstallState::Broken { fault, .. } => format!("Installed, but nothing is gated yet: {fault}."),
            _ if edits.is_empty() => "Already installed.".into(),
            _ => "Installed. Claude Code's sessions are gated while cube or `cube serve` runs.".into(),
        };
        Ok(writeln!(io::stdout(), "{}", visible(&closing))?)
    }
}

impl UninstallArgs {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let project = self.options.project()?;
        let edits = agent::default().removal(paths, project.as_deref())?;
        self.options.make(paths, project.as_deref(), &edits)?;
        let mut stdout = io::stdout();
        if edits.is_empty() {
            writeln!(stdout, "Nothing of cube's is installed there.")?;
        } else if !self.options.dry_run {
            writeln!(stdout, "Uninstalled.")?;
        }
        let (other, command) = match project {
            Some(_) => (None, "cube uninstall"),
            None => (current_folder().ok(), "cube uninstall --project"),
        };
        if let Ok(InstallState::Installed { settings }) = agent::default().install_state(paths, other.as_deref()) {
            let settings = paths.abbreviate(&settings);
            writeln!(stdout, "The hooks are still in {}; `{command}` takes them out.", visible(&settings))?;
        }
        Ok(())
    }
}

impl Options {
    fn project(&self) -> Result<Option<PathBuf>> {
        self.project.then(current_folder).transpose()
    }

    fn make(&self, paths: &Paths, project: Option<&Path>, edits: &[Edit]) -> Result<()> {
        if !self.dry_run {
            // Installing can loosen too, by pointing the hooks at another socket.
            require_person(paths)?;
            // All are made before any is shown, so that a closed pipe cannot stop the work half way.
            for edit in edits {
                agent::default().apply(paths, project, edit)?;
            }
        }
        edits.iter().try_for_each(|edit| show(paths, edit))
    }
}

fn current_folder() -> Result<PathBuf> {
    env::current_dir().context("cannot find the current folder")
}

fn show(paths: &Paths, edit: &Edit) -> Result<()> {
    let name = |text: &Option<String>| text.as_ref().map_or("/dev/null".into(), |_| paths.abbreviate(&edit.file));
    let [before, after] = [&edit.before, &edit.after].map(|text| text.as_deref().unwrap_or_default());
    let diff = TextDiff::from_lines(before, after);
    // No context: the lines nearby may hold keys.
    let diff = diff.unified_diff().context_radius(0).header(&name(&edit.before), &name(&edit.after)).to_string();
    let mut stdout = io::stdout().lock();
    for line in crate::text::mask::mask(&diff).lines() {
        writeln!(stdout, "{}", line.split('\t').map(visible).collect::<Vec<_>>().join("\t"))?;
    }
    Ok(())
}
