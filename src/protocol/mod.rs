//! How the rest of cube speaks to the server: over the socket, or from a thread inside it.

mod desk;
mod message;
pub mod path_text;
mod session;
pub mod wire;

pub use self::desk::*;
pub use self::message::*;
pub use self::session::*;
