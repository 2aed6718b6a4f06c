//! Tabs, splits and focus, as plain data.

mod layout;
mod tabs;

pub use self::layout::{Axis, Direction, Divider, Geometry, Node, Slot};
pub use self::tabs::{Tab, TabId, Tabs, last_shown};

pub type PaneId = u32;
