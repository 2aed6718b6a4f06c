//! Serves the socket: the shim's hooks, and the `cube` program's commands. All of it runs off the event loop.

pub mod admission;
mod callers;
mod commands;
pub mod hooks;
mod listener;
pub mod pane_commands;
mod response;
mod subscription;
mod usage;

pub use self::callers::{Callers, HandedCaller};
pub use self::commands::reply;
pub use self::listener::Door;
pub use self::listener::{listen, listen_again};
