//! What the parts of cube say to each other, as plain data that can cross a socket.

mod event;
mod hook;
mod link;
mod message;
mod relay;
mod screen;
mod session;
mod status;
pub mod wire;
pub mod wrapper;

pub use self::event::*;
pub use self::hook::*;
pub use self::link::*;
pub use self::message::*;
pub use self::relay::Relay;
pub use self::screen::*;
pub use self::session::*;
pub use self::status::*;
