//! Names the workspaces, and sorts the sessions into them.

use std::path::Path;

use crate::mux::{Tabs, last_shown};
use crate::protocol::{PaneId, SessionInfo};
use crate::server::processes::folder_name;
use crate::ui::sidebar::Group;

/// The commands in the background and the sessions outside cube make the last groups.
pub fn groups<'a>(tabs: &Tabs, sessions: &'a [(PaneId, SessionInfo)]) -> Vec<Group<'a>> {
    let mut groups = Vec::new();
    for row in tabs.rows() {
        let in_row = sessions.iter().filter(|(pane, _)| row.iter().any(|tab| tab.holds(*pane)));
        let focus = last_shown(row).map(|tab| tab.focus);
        groups.push(Group { name: name(tabs, &row[0].workspace), focus, sessions: in_row.collect() });
    }
    for (name, is_outside) in [("background", false), ("outside cube", true)] {
        let in_no_tab = sessions
            .iter()
            .filter(|(pane, session)| session.outside == is_outside && tabs.workspace_of(*pane).is_none());
        groups.push(Group { name: name.into(), focus: None, sessions: in_no_tab.collect() });
    }
    groups.retain(|group| group.focus.is_some() || !group.sessions.is_empty());
    groups
}

/// Its folder's name, after that of the folder above if another workspace has the same.
pub fn name(tabs: &Tabs, workspace: &Path) -> String {
    let has_namesake =
        tabs.rows().any(|row| row[0].workspace != workspace && row[0].workspace.file_name() == workspace.file_name());
    match workspace.parent().filter(|_| has_namesake) {
        Some(above) => format!("{}/{}", folder_name(above), folder_name(workspace)),
        None => folder_name(workspace),
    }
}
