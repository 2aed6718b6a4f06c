//! A tab's tree of splits, and the rectangles that it makes of an area.

use ratatui::layout::{Position, Rect};
use serde::{Deserialize, Serialize};

use super::PaneId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Axis {
    SideBySide,
    Stacked,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Left,
    Right,
    Up,
    Down,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Node {
    Pane(PaneId),
    /// `share` is the first half's part of the room.
    Split {
        axis: Axis,
        share: f32,
        halves: Box<[Node; 2]>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    pub pane: PaneId,
    /// The line that names the pane. It is empty when the pane has the tab to itself.
    pub header: Rect,
    pub body: Rect,
}

/// The border of one split, which can be dragged.
#[derive(Debug, Clone, PartialEq)]
pub struct Divider {
    pub axis: Axis,
    /// A column of its own, or the headers of the lower half.
    pub line: Rect,
    area: Rect,
    /// The halves to take from the root to reach the split.
    path: Vec<usize>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Geometry {
    pub slots: Vec<Slot>,
    pub dividers: Vec<Divider>,
}

impl Geometry {
    pub fn slot(&self, pane: PaneId) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.pane == pane)
    }

    pub fn at(&self, position: Position) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.body.contains(position) || slot.header.contains(position))
    }

    pub fn neighbour(&self, pane: PaneId, direction: Direction) -> Option<PaneId> {
        let Slot { header, body, .. } = self.slot(pane)?;
        let beyond = match direction {
            Direction::Left => Position::new(body.x.checked_sub(2)?, body.y),
            Direction::Right => Position::new(body.right() + 1, body.y),
            Direction::Up => Position::new(body.x, header.y.checked_sub(1)?),
            Direction::Down => Position::new(body.x, body.bottom()),
        };
        self.at(beyond).map(|slot| slot.pane)
    }
}

impl Node {
    pub fn panes(&self) -> Vec<PaneId> {
        match self {
            Self::Pane(pane) => vec![*pane],
            Self::Split { halves, .. } => halves.iter().flat_map(Self::panes).collect(),
        }
    }

    /// The tree with each pane replaced by what `change` makes of it. A half that is left alone takes all the room.
    pub fn map(&self, change: &mut impl FnMut(PaneId) -> Option<Self>) -> Option<Self> {
        match self {
            Self::Pane(pane) => change(*pane),
            Self::Split { axis, share, halves } => match (halves[0].map(change), halves[1].map(change)) {
                (Some(first), Some(second)) => {
                    Some(Self::Split { axis: *axis, share: *share, halves: Box::new([first, second]) })
                }
                (first, second) => first.or(second),
            },
        }
    }

    pub fn geometry(&self, area: Rect) -> Geometry {
        let mut geometry = Geometry::default();
        self.place(area, &[], &mut geometry);
        geometry
    }

    fn place(&self, area: Rect, path: &[usize], geometry: &mut Geometry) {
        let (axis, share, halves) = match self {
            Self::Split { axis, share, halves } => (*axis, *share, halves),
            Self::Pane(pane) => {
                let height = u16::from(!path.is_empty() && area.height > 1);
                let body = Rect { y: area.y + height, height: area.height - height, ..area };
                return geometry.slots.push(Slot { pane: *pane, header: Rect { height, ..area }, body });
            }
        };
        let first_part =
            |room: u16| ((f32::from(room) * share).round() as u16).min(room.saturating_sub(2)).max(2.min(room / 2));
        let (first, line, second) = match axis {
            Axis::SideBySide => {
                let width = first_part(area.width.saturating_sub(1));
                let line = Rect { x: area.x + width, width: area.width.min(1), ..area };
                (Rect { width, ..area }, line, Rect { x: line.right(), width: area.right() - line.right(), ..area })
            }
            Axis::Stacked => {
                let height = first_part(area.height);
                let second = Rect { y: area.y + height, height: area.height - height, ..area };
                (Rect { height, ..area }, Rect { height: second.height.min(1), ..second }, second)
            }
        };
        geometry.dividers.push(Divider { axis, line, area, path: path.to_vec() });
        halves[0].place(first, &[path, &[0]].concat(), geometry);
        halves[1].place(second, &[path, &[1]].concat(), geometry);
    }

    /// Gives the panes that lie along each axis equal room.
    pub fn even_out(&mut self) {
        if let Self::Split { axis, share, halves } = self {
            let [first, second] = [0, 1].map(|half| halves[half].panes_along(*axis));
            *share = f32::from(first) / f32::from(first + second);
            halves.iter_mut().for_each(Self::even_out);
        }
    }

    fn panes_along(&self, wanted: Axis) -> u16 {
        let Self::Split { axis, halves, .. } = self else { return 1 };
        let [first, second] = [0, 1].map(|half| halves[half].panes_along(wanted));
        if *axis == wanted { first + second } else { first.max(second) }
    }

    pub fn drag(&mut self, divider: &Divider, to: Position) {
        let mut node = self;
        for &half in &divider.path {
            let Self::Split { halves, .. } = node else { return };
            node = &mut halves[half];
        }
        let (offset, room) = match divider.axis {
            Axis::SideBySide => (to.x.saturating_sub(divider.area.x), divider.area.width.saturating_sub(1)),
            Axis::Stacked => (to.y.saturating_sub(divider.area.y), divider.area.height),
        };
        if let Self::Split { share, .. } = node {
            *share = (f32::from(offset) / f32::from(room.max(1))).clamp(0.02, 0.98);
        }
    }

    /// Moves the nearest border of the pane that can go in this direction.
    pub fn nudge(&mut self, area: Rect, pane: PaneId, direction: Direction, cells: i16) {
        let (axis, step) = match direction {
            Direction::Left => (Axis::SideBySide, -cells),
            Direction::Right => (Axis::SideBySide, cells),
            Direction::Up => (Axis::Stacked, -cells),
            Direction::Down => (Axis::Stacked, cells),
        };
        let geometry = self.geometry(area);
        let Some(slot) = geometry.slot(pane) else { return };
        let encloses = |divider: &&Divider| divider.axis == axis && divider.area.contains(slot.body.as_position());
        if let Some(divider) = geometry.dividers.iter().rfind(encloses) {
            let Rect { x, y, .. } = divider.line;
            self.drag(divider, Position::new(x.saturating_add_signed(step), y.saturating_add_signed(step)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(axis: Axis, first: Node, second: Node) -> Node {
        Node::Split { axis, share: 0.5, halves: Box::new([first, second]) }
    }

    /// Pane 1 on the left; 2 above 3 on the right.
    fn three() -> Node {
        split(Axis::SideBySide, Node::Pane(1), split(Axis::Stacked, Node::Pane(2), Node::Pane(3)))
    }

    #[test]
    fn splits_cover_the_area_exactly_at_every_size() {
        for (width, height) in (0..12).flat_map(|width| (0..9).map(move |height| (width, height))) {
            let area = Rect::new(3, 1, width, height);
            let geometry = three().geometry(area);
            let panes: u32 = geometry.slots.iter().map(|slot| slot.header.area() + slot.body.area()).sum();
            assert_eq!(panes + geometry.dividers[0].line.area(), area.area(), "{area}");
        }
    }

    #[test]
    fn arrows_find_the_neighbour() {
        let geometry = three().geometry(Rect::new(0, 0, 81, 24));
        assert_eq!(geometry.neighbour(1, Direction::Right), Some(2));
        assert_eq!(geometry.neighbour(2, Direction::Down), Some(3));
        assert_eq!(geometry.neighbour(3, Direction::Up), Some(2));
        assert_eq!(geometry.neighbour(3, Direction::Left), Some(1));
        assert_eq!(geometry.neighbour(1, Direction::Left), None);
    }

    #[test]
    fn a_nudge_moves_the_nearest_border_by_whole_cells() {
        let (mut tree, area) = (three(), Rect::new(0, 0, 81, 24));
        tree.nudge(area, 3, Direction::Left, 5);
        tree.nudge(area, 3, Direction::Down, 1);
        assert_eq!(tree.geometry(area).slot(3).unwrap().body, Rect::new(36, 14, 45, 10));
    }

    #[test]
    fn a_closed_pane_leaves_its_room_to_its_sibling() {
        let without_two = three().map(&mut |pane| (pane != 2).then_some(Node::Pane(pane)));
        assert_eq!(without_two, Some(split(Axis::SideBySide, Node::Pane(1), Node::Pane(3))));
    }
}
