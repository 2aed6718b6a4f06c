//! State to frame, and key to action: one file for each view.

pub mod actions;
pub mod browser;
pub mod copy_mode;
pub mod costs;
pub mod dialog;
pub mod diff;
pub mod field;
pub mod form;
pub mod frame;
pub mod help;
pub mod keyboard;
pub mod keys;
pub mod menu;
pub mod overlay;
pub mod pager;
pub mod panel;
pub mod review;
pub mod sidebar;
pub mod status_line;
#[cfg(test)]
mod testing;
pub mod theme;
pub mod timeline;
pub mod undo_preview;
