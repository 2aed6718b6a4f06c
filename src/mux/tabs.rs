//! The row of tabs, each with its splits and its focus.

use ratatui::layout::Rect;
use serde::{Deserialize, Serialize};

use super::{Axis, Geometry, Node, PaneId};

pub type TabId = u32;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tab {
    pub id: TabId,
    /// What the user calls it. As in tmux, it stays when other tabs close.
    pub number: u16,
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
        self.root.panes().contains(&pane)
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

    /// The tab `step` places after this one, going round.
    pub fn after(&self, id: TabId, step: isize) -> Option<TabId> {
        let here = self.index_of(id)?;
        let there = index_after(here, step, self.tabs.len());
        Some(self.tabs[there].id)
    }

    /// Swaps a tab with its neighbour on that side, if it has one.
    pub fn shift(&mut self, id: TabId, step: isize) {
        let Some(here) = self.index_of(id) else { return };
        let there = here.saturating_add_signed(step).min(self.tabs.len() - 1);
        // The numbers stay in their places, so that the row stays in order.
        let number_here = self.tabs[here].number;
        self.tabs[here].number = self.tabs[there].number;
        self.tabs[there].number = number_here;
        self.tabs.swap(here, there);
    }

    pub fn numbered(&self, number: u16) -> Option<&Tab> {
        self.tabs.iter().find(|tab| tab.number == number)
    }

    /// Opens a tab, which gets the first number from `least` on that is free.
    pub fn open(&mut self, root: Node, least: u16) -> &mut Tab {
        self.last_id += 1;
        let focus = root.panes()[0];
        let free_number = (least..=u16::MAX).find(|number| self.numbered(*number).is_none());
        let number = free_number.unwrap_or(0);
        let tab = Tab { id: self.last_id, number, root, focus, previous_focus: focus, zoomed: false };
        let index = self.tabs.partition_point(|tab| tab.number < number);
        self.tabs.insert_mut(index, tab)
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
        let tab = tabs.open(Node::Pane(1), 0);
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
            tabs.open(Node::Pane(pane), 0);
        }
        tabs.remove(10);
        tabs.remove(11);
        assert_eq!(numbers(&tabs), [(2, 12)]);
        let new = tabs.open(Node::Pane(13), 0).id;
        assert_eq!(numbers(&tabs), [(0, 13), (2, 12)]);
        tabs.shift(new, 1);
        assert_eq!(numbers(&tabs), [(0, 12), (2, 13)]);
    }
}
