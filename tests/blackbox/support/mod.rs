//! What the black-box tests share: a scratch home, a terminal, a hook caller, and real Claude Code with a scripted API.
//!
//! When a test fails, each [`Terminal`] prints its screen, and the [`Sandbox`] its panes and the server's log.
//!
//! ```ignore
//! let sandbox = Sandbox::new();
//! let agent = sandbox.pane_session("one");
//! let hook = agent.bash("touch x");
//! sandbox.approve(&sandbox.wait_for_request("touch x"));
//! assert_eq!(hook.reply().decision(), "allow");
//! ```

mod api;
mod claude;
mod hook;
mod keys;
#[cfg(feature = "model")]
mod model;
mod npm;
pub mod process;
mod sandbox;
mod server;
#[cfg(target_os = "linux")]
mod sshd;
mod terminal;
mod tmux;
mod wait;
#[cfg(target_os = "linux")]
mod wire;

pub use serde_json::{Value, json};

pub use self::api::*;
pub use self::claude::*;
pub use self::hook::*;
pub use self::npm::npm_package;
pub use self::process::Running;
pub use self::sandbox::*;
#[cfg(target_os = "linux")]
pub use self::sshd::Sshd;
pub use self::terminal::*;
pub use self::wait::*;
#[cfg(target_os = "linux")]
pub use self::wire::Wire;
