//! `cube undo` puts back what calls changed, and `cube diff` shows what one changed.

use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result, bail, ensure};

use super::connect::{Connection, require_person};
use super::host::{self, relayed};
use super::output::print_line;
use crate::audit::Audit;
use crate::call::{OnObstacle, RequestName, UndoReport};
use crate::config::{Config, Paths};
use crate::protocol::{Ask, Command, UndoTarget};
use crate::shell::redact::mask_file;
use crate::text::visible;
use crate::undo::Undo;

const EXAMPLES: &str = "Examples:
  cube undo 412 --dry-run
  cube undo 412 413
  cube undo --session api --turn";

/// Put back the files and the git state that calls changed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct UndoArgs {
    /// The calls' ids, as `cube audit` shows them. An undo has one too
    #[arg(value_name = "ID", required_unless_present = "session", conflicts_with = "session")]
    ids: Vec<RequestName>,
    /// A session's name, as `cube ls` shows it
    #[arg(long, value_name = "PANE", requires = "turn")]
    session: Option<String>,
    /// Undo the session's last turn that changed anything
    #[arg(long, requires = "session")]
    turn: bool,
    /// Only say what would be put back
    #[arg(long)]
    dry_run: bool,
    /// Overwrite the conflicts, and pass over what cannot be put back
    #[arg(long)]
    force: bool,
}

impl UndoArgs {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let (host, target) = match &self.session {
            Some(session) => {
                let (host, session) = host::split(paths, session)?;
                (host, UndoTarget::LastTurn { session })
            }
            None => {
                let host = self.ids[0].host.clone();
                ensure!(self.ids.iter().all(|name| name.host == host), "one undo takes the calls of one host");
                (host, UndoTarget::Calls(self.ids.iter().map(|name| name.id).collect()))
            }
        };
        let on_obstacle = if self.force { OnObstacle::Force } else { OnObstacle::Stop };
        let command = if self.dry_run { Command::PreviewUndo(target) } else { Command::Undo { target, on_obstacle } };
        require_person(paths)?;
        let report: UndoReport = match &host {
            Some(host) => host::ask(paths, host, Ask::Command(command))?,
            None => Connection::start(paths)?.call(command)?,
        };

        let is_stopped = report.has_obstacles() && !self.force;
        let items = report.items.iter().filter(|item| self.dry_run || !is_stopped || item.obstacle.is_some());
        for item in items {
            print_line(&item.line())?;
        }
        for line in report.remarks() {
            print_line(&line)?;
        }
        if is_stopped {
            bail!("nothing was touched. {}", report.what_force_does("--force"));
        }
        match report.row.map(|id| RequestName { host, id }) {
            Some(row) if report.has_impossible_items() => {
                print_line(&format!("The rest is undone. `cube undo {row}` reverses this."))?;
            }
            Some(row) => print_line(&format!("Undone. `cube undo {row}` reverses this."))?,
            None if report.items.is_empty() => print_line("There is nothing to put back.")?,
            None => {}
        }
        if report.has_impossible_items() {
            bail!("not everything can be put back");
        }
        Ok(())
    }
}

/// Show what a call changed, with secrets masked, or all that a session's branch has changed
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cube diff 412\n  cube diff --session fix-login")]
pub struct DiffArgs {
    /// The call's id, as `cube audit` shows it
    #[arg(required_unless_present = "session", conflicts_with = "session")]
    id: Option<RequestName>,
    /// A session's name. Its commits since its base are shown, with uncommitted changes and new files
    #[arg(long, value_name = "PANE")]
    session: Option<String>,
}

impl DiffArgs {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let id = match self.id {
            Some(RequestName { host: None, id }) => id,
            Some(RequestName { host: Some(host), id }) => {
                return relayed::print(paths, &host, &["diff", &id.to_string()]);
            }
            None => {
                return match host::split(paths, &self.session.unwrap_or_default())? {
                    (Some(host), session) => relayed::print(paths, &host, &["diff", &format!("--session={session}")]),
                    (None, session) => super::worktree::print_diff(paths, &session),
                };
            }
        };
        // The store has files that an agent's own permissions may forbid it to read.
        require_person(paths)?;
        let audit = Audit::read_only(Config::load(paths)?.database(paths));
        let row = audit.get(id)?.with_context(|| format!("call {id} is not in the audit"))?;
        if let Some(note) = &row.changes.note {
            writeln!(io::stderr(), "cube: {}", visible(note))?;
        }
        let Some(step) = row.changes.step else {
            writeln!(io::stderr(), "No changes are recorded for call {id}.")?;
            return Ok(());
        };
        let undo = Undo::new(paths.clone(), Box::new(|_, _, _| {}));
        let diff = undo.diff(step, &|path, text| mask_file(path, text, &row.parts))?;
        let diff = diff.with_context(|| format!("the undo store does not have the changes of call {id}"))?;

        let mut out = BufWriter::new(io::stdout().lock());
        for line in diff.split_terminator('\n') {
            // A tab does no harm in a terminal, and a patch needs it as it is.
            let pieces: Vec<_> = line.split('\t').map(visible).collect();
            writeln!(out, "{}", pieces.join("\t"))?;
        }
        Ok(out.flush()?)
    }
}
