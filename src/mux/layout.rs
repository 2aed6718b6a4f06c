//! A tab's tree of splits, and the rectangles that it makes of an area.

use ratatui::layout::{Position, Rect};
use serde::{Deserialize, Serialize};

use super::PaneId;

/// The columns between panes that are side by side.
const DIVIDER_WIDTH: u16 = 1;
/// The fewest columns or rows that a half gets, as long as there are enough for both.
const MIN_HALF: u16 = 2;
/// A border cannot be dragged beyond these shares of its split.
const MIN_SHARE: f32 = 0.02;
const MAX_SHARE: f32 = 0.98;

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
    /// `share` is the fraction of the area that the first half gets.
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

impl Slot {
    fn alone(pane: PaneId, area: Rect) -> Self {
        Self { pane, header: Rect { height: 0, ..area }, body: area }
    }

    /// The header is left out if it would take the only row.
    fn with_header(pane: PaneId, area: Rect) -> Self {
        if area.height <= 1 {
            return Self::alone(pane, area);
        }
        let header = Rect { height: 1, ..area };
        let body = Rect { y: area.y + 1, height: area.height - 1, ..area };
        Self { pane, header, body }
    }
}

/// The border of one split, which can be dragged.
#[derive(Debug, Clone, PartialEq)]
pub struct Divider {
    pub axis: Axis,
    /// A column of its own, or the headers of the lower half.
    pub line: Rect,
    /// The area of the whole split.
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
            Direction::Left => Position::new(body.x.checked_sub(DIVIDER_WIDTH + 1)?, body.y),
            Direction::Right => Position::new(body.right() + DIVIDER_WIDTH, body.y),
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

    pub fn holds(&self, pane: PaneId) -> bool {
        match self {
            Self::Pane(only) => *only == pane,
            Self::Split { halves, .. } => halves.iter().any(|half| half.holds(pane)),
        }
    }

    /// The tree with each pane replaced by what `change` makes of it. If one half goes, the other takes its place.
    pub fn map(&self, change: &mut impl FnMut(PaneId) -> Option<Self>) -> Option<Self> {
        let (axis, share, halves) = match self {
            Self::Pane(pane) => return change(*pane),
            Self::Split { axis, share, halves } => (*axis, *share, halves),
        };
        let first = halves[0].map(change);
        let second = halves[1].map(change);
        match (first, second) {
            (Some(first), Some(second)) => Some(Self::Split { axis, share, halves: Box::new([first, second]) }),
            (Some(only), None) | (None, Some(only)) => Some(only),
            (None, None) => None,
        }
    }

    /// The tree without one pane, or nothing if that was its only one.
    pub(super) fn without(&self, removed: PaneId) -> Option<Self> {
        self.map(&mut |pane| if pane == removed { None } else { Some(Self::Pane(pane)) })
    }

    pub fn geometry(&self, area: Rect) -> Geometry {
        let mut geometry = Geometry::default();
        self.place(area, &[], &mut geometry);
        geometry
    }

    /// Adds the slots and dividers of this node, which `path` leads to from the root.
    fn place(&self, area: Rect, path: &[usize], geometry: &mut Geometry) {
        match self {
            Self::Pane(pane) if path.is_empty() => geometry.slots.push(Slot::alone(*pane, area)),
            Self::Pane(pane) => geometry.slots.push(Slot::with_header(*pane, area)),
            Self::Split { axis, share, halves } => {
                let parts = match axis {
                    Axis::SideBySide => SplitArea::side_by_side(area, *share),
                    Axis::Stacked => SplitArea::stacked(area, *share),
                };
                geometry.dividers.push(Divider { axis: *axis, line: parts.line, area, path: path.to_vec() });
                halves[0].place(parts.first, &[path, &[0]].concat(), geometry);
                halves[1].place(parts.second, &[path, &[1]].concat(), geometry);
            }
        }
    }

    /// Gives the panes that lie along each axis equal room.
    pub fn even_out(&mut self) {
        let Self::Split { axis, share, halves } = self else { return };
        let first = halves[0].panes_along(*axis);
        let second = halves[1].panes_along(*axis);
        *share = f32::from(first) / f32::from(first + second);
        for half in halves.iter_mut() {
            half.even_out();
        }
    }

    /// The most panes that a straight line along an axis would cross.
    fn panes_along(&self, wanted: Axis) -> u16 {
        let Self::Split { axis, halves, .. } = self else { return 1 };
        let first = halves[0].panes_along(wanted);
        let second = halves[1].panes_along(wanted);
        if *axis == wanted { first + second } else { first.max(second) }
    }

    pub fn drag(&mut self, divider: &Divider, to: Position) {
        let mut node = self;
        for &half in &divider.path {
            let Self::Split { halves, .. } = node else { return };
            node = &mut halves[half];
        }
        let Self::Split { share, .. } = node else { return };
        let offset = match divider.axis {
            Axis::SideBySide => to.x.saturating_sub(divider.area.x),
            Axis::Stacked => to.y.saturating_sub(divider.area.y),
        };
        let length = match divider.axis {
            Axis::SideBySide => divider.area.width.saturating_sub(DIVIDER_WIDTH),
            Axis::Stacked => divider.area.height,
        };
        let wanted_share = f32::from(offset) / f32::from(length.max(1));
        *share = wanted_share.clamp(MIN_SHARE, MAX_SHARE);
    }

    /// Moves the nearest border of the pane that can go in this direction.
    pub fn nudge(&mut self, area: Rect, pane: PaneId, direction: Direction, cells: i16) {
        let axis = match direction {
            Direction::Left | Direction::Right => Axis::SideBySide,
            Direction::Up | Direction::Down => Axis::Stacked,
        };
        let step = match direction {
            Direction::Left | Direction::Up => -cells,
            Direction::Right | Direction::Down => cells,
        };
        let geometry = self.geometry(area);
        let Some(slot) = geometry.slot(pane) else { return };
        let encloses = |divider: &&Divider| divider.axis == axis && divider.area.contains(slot.body.as_position());
        // A split's divider comes before those inside it, so the last that encloses the pane is the nearest.
        let Some(divider) = geometry.dividers.iter().rfind(encloses) else { return };
        // Dragging looks only at the coordinate that lies along the divider's axis.
        let x = divider.line.x.saturating_add_signed(step);
        let y = divider.line.y.saturating_add_signed(step);
        self.drag(divider, Position::new(x, y));
    }
}

/// The area of one split, cut into its halves and the line of its divider.
struct SplitArea {
    first: Rect,
    line: Rect,
    second: Rect,
}

impl SplitArea {
    fn side_by_side(area: Rect, share: f32) -> Self {
        let width = first_half_length(area.width.saturating_sub(DIVIDER_WIDTH), share);
        let first = Rect { width, ..area };
        let line = Rect { x: area.x + width, width: area.width.min(DIVIDER_WIDTH), ..area };
        let second = Rect { x: line.right(), width: area.right() - line.right(), ..area };
        Self { first, line, second }
    }

    fn stacked(area: Rect, share: f32) -> Self {
        let height = first_half_length(area.height, share);
        let first = Rect { height, ..area };
        let second = Rect { y: area.y + height, height: area.height - height, ..area };
        let line = Rect { height: second.height.min(1), ..second };
        Self { first, line, second }
    }
}

/// How many of `length` columns or rows go to the first half.
fn first_half_length(length: u16, share: f32) -> u16 {
    let wanted = (f32::from(length) * share).round() as u16;
    let most = length.saturating_sub(MIN_HALF);
    let least = MIN_HALF.min(length / 2);
    // In a tiny area the two bounds cross, and the lower one wins.
    wanted.min(most).max(least)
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
        for width in 0..12 {
            for height in 0..9 {
                let area = Rect::new(3, 1, width, height);
                let geometry = three().geometry(area);
                let panes: u32 = geometry.slots.iter().map(|slot| slot.header.area() + slot.body.area()).sum();
                assert_eq!(panes + geometry.dividers[0].line.area(), area.area(), "{area}");
            }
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
        let mut tree = three();
        let area = Rect::new(0, 0, 81, 24);
        tree.nudge(area, 3, Direction::Left, 5);
        tree.nudge(area, 3, Direction::Down, 1);
        assert_eq!(tree.geometry(area).slot(3).unwrap().body, Rect::new(36, 14, 45, 10));
    }

    #[test]
    fn a_closed_pane_leaves_its_room_to_its_sibling() {
        let without_two = three().without(2);
        assert_eq!(without_two, Some(split(Axis::SideBySide, Node::Pane(1), Node::Pane(3))));
    }
}
