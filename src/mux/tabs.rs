//! The tabs, each with its splits and its focus. Those of one project make a row of their own, which is a *workspace*.

use std::path::{Path, PathBuf};

use ratatui::layout::Rect;
use serde::{Deserialize, Serialize};

use super::{Axis, Geometry, Node, PaneId};

pub type TabId = u32;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tab {
    pub id: TabId,
    /// What the user calls it. As in tmux, it stays when other tabs close.
    pub number: u16,
    /// The folder of the project in whose row it stands.
    #[serde(default, with = "crate::text::path")]
    pub workspace: PathBuf,
    /// Of two tabs, the one that was shown later has the higher value.
    #[serde(default)]
    pub shown: u64,
    pub root: Node,
    pub focus: PaneId,
    pub previous_focus: PaneId,
    pub zoomed: bool,
}

impl Tab {
    pub fn geometry(&self, area: Rect) -> Geometry {
        if self.zoomed { Node::Pane(self.focus).geometry(area) } else { self.root.geometry(area) }
    }

    pub fn holds(&self, pane: PaneId) -> bool {
        self.root.holds(pane)
    }

    pub fn focus_on(&mut self, pane: PaneId) {
        if pane != self.focus && self.holds(pane) {
            self.previous_focus = self.focus;
            self.focus = pane;
            self.zoomed = false;
        }
    }

    /// The pane `step` places after the focused one, going round.
    pub fn pane_after(&self, step: isize) -> PaneId {
        let panes = self.root.panes();
        let here = panes.iter().position(|&pane| pane == self.focus).unwrap_or(0);
        panes[index_after(here, step, panes.len())]
    }

    pub fn split(&mut self, axis: Axis, new: PaneId) {
        let focus = self.focus;
        let halved = || Node::Split { axis, share: 0.5, halves: Box::new([Node::Pane(focus), Node::Pane(new)]) };
        self.replace(|pane| if pane == focus { halved() } else { Node::Pane(pane) });
        self.focus_on(new);
    }

    pub fn swap_with(&mut self, other: PaneId) {
        let focus = self.focus;
        self.replace(|pane| {
            if pane == focus {
                Node::Pane(other)
            } else if pane == other {
                Node::Pane(focus)
            } else {
                Node::Pane(pane)
            }
        });
    }

    /// Takes a pane out, unless it is the only one. If it had the focus, that returns to where it was before.
    fn remove(&mut self, removed: PaneId) {
        let Some(root) = self.root.without(removed) else { return };
        let pane_before_focus = self.pane_after(-1);
        self.root = root;
        if self.focus == removed {
            let next_focus = if self.holds(self.previous_focus) { self.previous_focus } else { pane_before_focus };
            self.focus_on(next_focus);
        }
    }

    fn replace(&mut self, change: impl Fn(PaneId) -> Node) {
        if let Some(root) = self.root.map(&mut |pane| Some(change(pane))) {
            self.root = root;
        }
    }
}

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Tabs {
    /// The workspaces are in the order in which they were opened, and the tabs of each in that of their numbers.
    tabs: Vec<Tab>,
    last_id: TabId,
}

impl Tabs {
    pub fn all(&self) -> &[Tab] {
        &self.tabs
    }

    pub fn get(&self, id: TabId) -> Option<&Tab> {
        self.tabs.iter().find(|tab| tab.id == id)
    }

    pub fn get_mut(&mut self, id: TabId) -> Option<&mut Tab> {
        self.tabs.iter_mut().find(|tab| tab.id == id)
    }

    pub fn holding(&mut self, pane: PaneId) -> Option<&mut Tab> {
        self.tabs.iter_mut().find(|tab| tab.holds(pane))
    }

    pub fn workspace_of(&self, pane: PaneId) -> Option<&Path> {
        self.tabs.iter().find(|tab| tab.holds(pane)).map(|tab| tab.workspace.as_path())
    }

    /// Each workspace's tabs.
    pub fn rows(&self) -> impl Iterator<Item = &[Tab]> {
        self.tabs.chunk_by(|one, next| one.workspace == next.workspace)
    }

    pub fn row(&self, workspace: &Path) -> &[Tab] {
        self.rows().find(|row| row[0].workspace == workspace).unwrap_or_default()
    }

    pub fn note_shown(&mut self, id: TabId) {
        let latest = self.tabs.iter().map(|tab| tab.shown).max().unwrap_or(0);
        if let Some(tab) = self.get_mut(id).filter(|tab| tab.shown < latest || latest == 0) {
            tab.shown = latest + 1;
        }
    }

    /// The tab `step` places after this one in its row, going round.
    pub fn after(&self, id: TabId, step: isize) -> Option<TabId> {
        let row = self.row(&self.get(id)?.workspace);
        let here = row.iter().position(|tab| tab.id == id)?;
        Some(row[index_after(here, step, row.len())].id)
    }

    /// The tab to show of the workspace that is `step` places after this tab's, going round.
    pub fn in_workspace_after(&self, id: TabId, step: isize) -> Option<TabId> {
        let rows: Vec<_> = self.rows().collect();
        let here = rows.iter().position(|row| row.iter().any(|tab| tab.id == id))?;
        last_shown(rows[index_after(here, step, rows.len())]).map(|tab| tab.id)
    }

    /// Swaps a tab with its neighbour on that side, if it has one.
    pub fn shift(&mut self, id: TabId, step: isize) {
        let Some(here) = self.index_of(id) else { return };
        let there = here.saturating_add_signed(step);
        if self.tabs.get(there).is_none_or(|neighbour| neighbour.workspace != self.tabs[here].workspace) {
            return;
        }
        // The numbers stay in their places, so that the row stays in order.
        let number_here = self.tabs[here].number;
        self.tabs[here].number = self.tabs[there].number;
        self.tabs[there].number = number_here;
        self.tabs.swap(here, there);
    }

    pub fn numbered(&self, workspace: &Path, number: u16) -> Option<&Tab> {
        self.row(workspace).iter().find(|tab| tab.number == number)
    }

    /// Opens a tab, which gets the first number from `least` on that is free in its workspace.
    pub fn open(&mut self, workspace: &Path, root: Node, least: u16) -> &mut Tab {
        self.last_id += 1;
        let focus = root.panes()[0];
        let free_number = (least..=u16::MAX).find(|number| self.numbered(workspace, *number).is_none());
        let tab = Tab {
            id: self.last_id,
            number: free_number.unwrap_or(0),
            workspace: workspace.to_owned(),
            shown: 0,
            root,
            focus,
            previous_focus: focus,
            zoomed: false,
        };
        let row_start = self.tabs.iter().position(|other| other.workspace == workspace).unwrap_or(self.tabs.len());
        let place_in_row = self.row(workspace).partition_point(|other| other.number < tab.number);
        self.tabs.insert_mut(row_start + place_in_row, tab)
    }

    /// For tabs from a cube that had no workspaces. One that has no project goes with the tab before it, or the first.
    pub fn fill_in_workspaces(&mut self, project_of: impl Fn(&Node) -> Option<PathBuf>) {
        let mut workspace = self.tabs.iter().find_map(|tab| project_of(&tab.root)).unwrap_or_else(|| "/".into());
        for tab in self.tabs.iter_mut().filter(|tab| tab.workspace.as_os_str().is_empty()) {
            workspace = project_of(&tab.root).unwrap_or(workspace);
            tab.workspace.clone_from(&workspace);
        }
        let in_order: Vec<_> = self.tabs.iter().map(|tab| tab.workspace.clone()).collect();
        self.tabs.sort_by_key(|tab| (in_order.iter().position(|workspace| *workspace == tab.workspace), tab.number));
    }

    /// Takes a pane out of its tab, and the tab too if that empties it.
    pub fn remove(&mut self, removed: PaneId) {
        self.tabs.retain(|tab| tab.root.without(removed).is_some());
        for tab in &mut self.tabs {
            tab.remove(removed);
        }
    }

    fn index_of(&self, id: TabId) -> Option<usize> {
        self.tabs.iter().position(|tab| tab.id == id)
    }
}

/// The first, if none has been shown.
pub fn last_shown(tabs: &[Tab]) -> Option<&Tab> {
    tabs.iter().rev().max_by_key(|tab| tab.shown)
}

/// The index that is `step` places after `index` among `count` items, going round.
fn index_after(index: usize, step: isize, count: usize) -> usize {
    (index as isize + step).rem_euclid(count as isize) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn focus_returns_to_where_it_was_and_an_empty_tab_goes() {
        let mut tabs = Tabs::default();
        let tab = tabs.open(Path::new("/shop"), Node::Pane(1), 0);
        tab.split(Axis::Stacked, 2);
        tab.split(Axis::SideBySide, 3);
        tab.focus_on(1);
        tab.zoomed = true;
        tabs.remove(1);
        assert_eq!((tabs.all()[0].focus, tabs.all()[0].zoomed), (3, false));
        tabs.remove(3);
        assert_eq!(tabs.all()[0].focus, 2);
        tabs.remove(2);
        assert!(tabs.all().is_empty());
    }

    #[test]
    fn a_tab_keeps_its_number_and_a_new_one_fills_the_first_gap() {
        let mut tabs = Tabs::default();
        let numbers = |tabs: &Tabs| tabs.all().iter().map(|tab| (tab.number, tab.focus)).collect::<Vec<_>>();
        for pane in 10..13 {
            tabs.open(Path::new("/shop"), Node::Pane(pane), 0);
        }
        tabs.remove(10);
        tabs.remove(11);
        assert_eq!(numbers(&tabs), [(2, 12)]);
        let new = tabs.open(Path::new("/shop"), Node::Pane(13), 0).id;
        assert_eq!(numbers(&tabs), [(0, 13), (2, 12)]);
        tabs.shift(new, 1);
        assert_eq!(numbers(&tabs), [(0, 12), (2, 13)]);
    }

    #[test]
    fn each_workspace_has_its_own_row_and_remembers_its_tab() {
        let mut tabs = Tabs::default();
        let opened = [("/shop", 1), ("/api", 2), ("/shop", 3)];
        let [first, api, second] = opened.map(|(folder, pane)| tabs.open(Path::new(folder), Node::Pane(pane), 0).id);
        assert_eq!(
            tabs.all().iter().map(|tab| (tab.id, tab.number)).collect::<Vec<_>>(),
            [(first, 0), (second, 1), (api, 0)]
        );
        assert_eq!([tabs.after(second, 1), tabs.after(api, 1)], [Some(first), Some(api)]);
        tabs.shift(second, 1);
        assert_eq!(tabs.in_workspace_after(api, 1), Some(first));
        tabs.note_shown(second);
        tabs.note_shown(api);
        assert_eq!(tabs.in_workspace_after(api, -1), Some(second));
    }
}
