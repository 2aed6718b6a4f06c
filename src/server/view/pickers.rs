//! The lists in which a session or a workspace is picked.

use super::dialogs::Purpose;
use super::{Client, View, workspaces};
use crate::protocol::{PaneId, SessionInfo, SessionState};
use crate::text::{Named, clip_start, count};
use crate::ui::dialog::{Body, Dialog};
use crate::ui::frame::state_mark;
use crate::ui::menu::Menu;
use crate::ui::panel::cell;

const NAME_COLUMNS: usize = 20;
const WORKSPACE_COLUMNS: usize = 14;
const STATE_COLUMNS: usize = 10;
const FOLDER_COLUMNS: usize = 28;

/// It lists the sessions of every workspace.
pub fn pick_session(view: &View, client: &mut Client) {
    let sessions = view.panes.sessions();
    let mut items = Vec::new();
    for group in workspaces::groups(view.panes.tabs(), &sessions) {
        items.extend(group.sessions.iter().map(|(pane, session)| (*pane, session_line(view, &group.name, session))));
    }
    open(client, "Sessions", items, view.focus(client));
}

fn session_line(view: &View, workspace: &str, session: &SessionInfo) -> String {
    let (mark, _) = state_mark(view.settings.theme(), session.state);
    let name = cell(&session.name, NAME_COLUMNS);
    let workspace = cell(workspace, WORKSPACE_COLUMNS);
    let state = cell(session.state.name(), STATE_COLUMNS);
    let branch = cell(session.branch.as_deref().unwrap_or_default(), NAME_COLUMNS);
    let folder = clip_start(&view.shared.paths.abbreviate(&session.cwd), FOLDER_COLUMNS);
    format!("{mark} {name} {workspace} {state} {branch} {folder}")
}

pub fn pick_workspace(view: &View, client: &mut Client) {
    let sessions = view.panes.sessions();
    let mut items = Vec::new();
    for group in workspaces::groups(view.panes.tabs(), &sessions) {
        let Some(focus) = group.focus else { continue };
        let waiting = group.sessions.iter().filter(|(_, session)| session.state == SessionState::NeedsYou).count();
        let waiting = if waiting > 0 { format!("! {waiting} waiting") } else { String::new() };
        let folder = view.panes.tabs().workspace_of(focus).map(|folder| view.shared.paths.abbreviate(folder));
        let folder = clip_start(&folder.unwrap_or_default(), FOLDER_COLUMNS);
        let size = count(group.sessions.len(), "session");
        items.push((focus, format!("{} {size:12} {waiting:12} {folder}", cell(&group.name, NAME_COLUMNS))));
    }
    open(client, "Workspaces", items, view.focus(client));
}

fn open(client: &mut Client, title: &str, items: Vec<(PaneId, String)>, current: Option<PaneId>) {
    client.dialog = Some((Dialog::new(title, Body::Menu(Menu::new(items, current))), Purpose::Pick));
}
