//! The lists in which a session or a workspace is picked.

use std::path::Path;

use unicode_width::UnicodeWidthStr;

use super::dialogs::Purpose;
use super::{Client, View, workspaces};
use crate::protocol::{PaneId, SessionState};
use crate::text::{clip_start, count};
use crate::ui::dialog::{Body, Dialog};
use crate::ui::frame::state_mark;
use crate::ui::menu::Menu;
use crate::ui::panel::cell;

/// Of any one cell.
const MOST_COLUMNS: usize = 32;

/// It lists the sessions of every workspace.
pub fn pick_session(view: &View, client: &mut Client) {
    let sessions = view.sessions();
    let mut rows = Vec::new();
    for group in workspaces::groups(view, &sessions) {
        for (pane, session) in group.sessions {
            let (mark, _) = state_mark(view.settings.theme(), session.state);
            let branch = session.branch.clone().filter(|branch| *branch != session.name).unwrap_or_default();
            let cells = [
                format!("{mark} {}", session.name),
                group.name.clone(),
                if session.unreachable { "unreachable".into() } else { session.state.to_string() },
                branch,
                folder(view, &session.cwd),
            ];
            rows.push((*pane, cells));
        }
    }
    open(client, "Sessions", rows, view.focus(client));
}

pub fn pick_workspace(view: &View, client: &mut Client) {
    let sessions = view.sessions();
    let mut rows = Vec::new();
    for group in workspaces::groups(view, &sessions) {
        let Some(focus) = group.focus else { continue };
        let waiting = group.sessions.iter().filter(|(_, session)| session.state == SessionState::NeedsYou).count();
        let waiting = if waiting > 0 { format!("! {waiting} waiting") } else { String::new() };
        let workspace = view.panes.tabs().workspace_of(focus).unwrap_or(Path::new(""));
        let (name, folder) = (workspaces::name(view.panes.tabs(), workspace), folder(view, workspace));
        rows.push((focus, [name, count(group.sessions.len(), "session"), waiting, folder]));
    }
    open(client, "Workspaces", rows, view.focus(client));
}

fn folder(view: &View, path: &Path) -> String {
    clip_start(&view.shared.paths.abbreviate(path), MOST_COLUMNS)
}

fn open<const CELLS: usize>(
    client: &mut Client,
    title: &str,
    rows: Vec<(PaneId, [String; CELLS])>,
    current: Option<PaneId>,
) {
    let width_of =
        |column: usize| rows.iter().map(|(_, cells)| cells[column].width()).max().unwrap_or(0).min(MOST_COLUMNS);
    let widths: [usize; CELLS] = std::array::from_fn(width_of);
    let line = |cells: &[String; CELLS]| {
        let padded: Vec<_> =
            cells.iter().zip(widths).filter(|(_, width)| *width > 0).map(|(text, width)| cell(text, width)).collect();
        padded.join("  ").trim_end().to_owned()
    };
    let items = rows.iter().map(|(pane, cells)| (*pane, line(cells))).collect();
    client.dialog = Some((Dialog::new(title, Body::Menu(Menu::new(items, current))), Purpose::Pick));
}
