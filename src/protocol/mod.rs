//! How the rest of cube speaks to the server: over the socket, or from a thread inside it.

mod api;
mod message;
mod session;
pub mod wire;

pub use self::api::*;
pub use self::message::*;
pub use self::session::*;
