//! `cube install` puts cube's hooks in an agent's own settings, and `cube uninstall` takes them out.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use similar::TextDiff;

use super::connect::require_person;
use super::output::print_line;
use crate::agent::{self, Edit, Guidance, InstallState};
use crate::config::Paths;
use crate::text::mask::{MASK, mask};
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
        let edits = agent::installer().installation(paths, project.as_deref(), guidance)?;
        self.options.apply_and_show(paths, project.as_deref(), &edits)?;

        let state = agent::installer().install_state(paths, project.as_deref())?;
        if self.options.dry_run && !edits.is_empty() {
            return Ok(());
        }
        if let InstallState::Broken { fault, .. } = state {
            print_line(&format!("Installed, but nothing is gated yet: {fault}."))
        } else if edits.is_empty() {
            print_line("Already installed.")
        } else {
            print_line("Installed. Claude Code's sessions are gated while cube or `cube serve` runs.")
        }
    }
}

impl UninstallArgs {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let project = self.options.project()?;
        let edits = agent::installer().removal(paths, project.as_deref())?;
        self.options.apply_and_show(paths, project.as_deref(), &edits)?;
        if edits.is_empty() {
            print_line("Nothing of cube's is installed there.")?;
        } else if !self.options.dry_run {
            print_line("Uninstalled.")?;
        }

        // The hooks may be in both the user's settings and the project's, and only one of those was changed.
        match project {
            Some(_) => mention_remaining_hooks(paths, None, "cube uninstall"),
            None => mention_remaining_hooks(paths, current_folder().ok().as_deref(), "cube uninstall --project"),
        }
    }
}

fn mention_remaining_hooks(paths: &Paths, project: Option<&Path>, command: &str) -> Result<()> {
    if let Ok(InstallState::Installed { settings }) = agent::installer().install_state(paths, project) {
        let settings = paths.abbreviate(&settings);
        print_line(&format!("The hooks are still in {settings}; `{command}` takes them out."))?;
    }
    Ok(())
}

impl Options {
    fn project(&self) -> Result<Option<PathBuf>> {
        if !self.project {
            return Ok(None);
        }
        Ok(Some(current_folder()?))
    }

    fn apply_and_show(&self, paths: &Paths, project: Option<&Path>, edits: &[Edit]) -> Result<()> {
        if !self.dry_run {
            // Installing can loosen too, by pointing the hooks at another socket.
            require_person(paths)?;
            // All are made before any is shown, so that a closed pipe cannot stop the work half way.
            for edit in edits {
                agent::installer().apply(paths, project, edit)?;
            }
        }
        for edit in edits {
            show(paths, edit)?;
        }
        Ok(())
    }
}

fn current_folder() -> Result<PathBuf> {
    env::current_dir().context("cannot find the current folder")
}

fn show(paths: &Paths, edit: &Edit) -> Result<()> {
    let mut diff = unified_diff(paths, edit);
    for piece in &edit.private {
        diff = diff.replace(piece, &format!("\"{MASK}\""));
    }
    let mut stdout = io::stdout().lock();
    for line in mask(&diff).lines() {
        // Tabs are printed as they are, and every other control character is made visible.
        let pieces: Vec<_> = line.split('\t').map(visible).collect();
        writeln!(stdout, "{}", pieces.join("\t"))?;
    }
    Ok(())
}

fn unified_diff(paths: &Paths, edit: &Edit) -> String {
    let file = paths.abbreviate(&edit.file);
    let old_name = if edit.before.is_some() { &file } else { "/dev/null" };
    let new_name = if edit.after.is_some() { &file } else { "/dev/null" };
    let before = edit.before.as_deref().unwrap_or_default();
    let after = edit.after.as_deref().unwrap_or_default();
    let diff = TextDiff::from_lines(before, after);
    // The lines near a change are left out, as they may hold keys.
    diff.unified_diff().context_radius(0).header(old_name, new_name).to_string()
}
