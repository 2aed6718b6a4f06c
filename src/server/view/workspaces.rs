//! Names the workspaces, and sorts the sessions into them.

use std::path::Path;

use super::View;
use crate::mux::{Tabs, last_shown};
use crate::protocol::{PaneId, SessionInfo};
use crate::server::hosts::host_of_workspace;
use crate::server::processes::folder_name;
use crate::ui::sidebar::Group;

/// This host's groups come first, and then each other host's under a heading.
pub fn groups<'a>(view: &View, sessions: &'a [(PaneId, SessionInfo)]) -> Vec<Group<'a>> {
    let tabs = view.panes.tabs();
    let mut groups = groups_of(None, tabs, sessions);
    for (host, state) in view.hosts.states() {
        groups.push(Group { name: host.into(), link: Some(state), focus: None, sessions: Vec::new() });
        groups.extend(groups_of(Some(host), tabs, sessions));
    }
    groups
}

/// The commands in the background and the sessions outside cube make the last groups.
fn groups_of<'a>(host: Option<&str>, tabs: &Tabs, sessions: &'a [(PaneId, SessionInfo)]) -> Vec<Group<'a>> {
    let mut unplaced: Vec<_> = sessions.iter().filter(|(_, session)| session.host.as_deref() == host).collect();
    let mut groups = Vec::new();
    for row in tabs.rows().filter(|row| host_of_workspace(&row[0].workspace).map(|(host, _)| host) == host) {
        let sessions = unplaced.extract_if(.., |(pane, _)| row.iter().any(|tab| tab.holds(*pane))).collect();
        let focus = last_shown(row).map(|tab| tab.focus);
        groups.push(Group { name: own_name(tabs, &row[0].workspace), link: None, focus, sessions });
    }
    for (name, is_outside) in [("background", false), ("outside cube", true)] {
        let sessions = unplaced.extract_if(.., |(_, session)| session.outside == is_outside).collect();
        groups.push(Group { name: name.into(), link: None, focus: None, sessions });
    }
    groups.retain(|group| group.focus.is_some() || !group.sessions.is_empty());
    groups
}

/// With its host's name, if that is another.
pub fn name(tabs: &Tabs, workspace: &Path) -> String {
    let own_name = own_name(tabs, workspace);
    host_of_workspace(workspace).map_or(own_name.clone(), |(host, _)| format!("{host}:{own_name}"))
}

/// Its folder's name, after that of the folder above if another workspace of its host has the same.
fn own_name(tabs: &Tabs, workspace: &Path) -> String {
    fn parted(workspace: &Path) -> (Option<&str>, &Path) {
        host_of_workspace(workspace).map_or((None, workspace), |(host, folder)| (Some(host), folder))
    }
    let (host, folder) = parted(workspace);
    let is_namesake = |(its_host, its_folder): (_, &Path)| {
        its_host == host && its_folder != folder && its_folder.file_name() == folder.file_name()
    };
    let has_namesake = tabs.rows().map(|row| parted(&row[0].workspace)).any(is_namesake);
    match folder.parent().filter(|_| has_namesake) {
        Some(above) => format!("{}/{}", folder_name(above), folder_name(folder)),
        None => folder_name(folder),
    }
}
