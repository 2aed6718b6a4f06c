//! Names the workspaces, and sorts the sessions into them.

use std::path::Path;

use crate::mux::{Tabs, last_shown};
use crate::protocol::{PaneId, SessionInfo};
use crate::server::processes::folder_name;
use crate::ui::sidebar::Group;

/// The sessions outside cube make a last group.
pub fn groups<'a>(tabs: &Tabs, sessions: &'a [(PaneId, SessionInfo)]) -> Vec<Group<'a>> {
    let mut groups = Vec::new();
    for row in tabs.rows() {
        let in_row = sessions.iter().filter(|(pane, _)| row.iter().any(|tab| tab.holds(*pane)));
        let focus = last_shown(row).map(|tab| tab.focus);
        groups.push(Group { name: name(tabs, &row[0].workspace), focus, sessions: in_row.collect() });
    }
    let outside: Vec<_> = sessions.iter().filter(|(_, session)| session.outside).collect();
    if !outside.is_empty() {
        groups.push(Group { name: "outside cube".into(), focus: None, sessions: outside });
    }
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
