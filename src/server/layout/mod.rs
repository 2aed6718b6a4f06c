//! Saves the tabs and sessions as they change, and brings them back after a reboot or a killed server.

mod flags;
mod format;
mod restore;
mod store;

pub use self::format::SavedSession;
pub use self::restore::restore;
pub use self::store::LayoutStore;
