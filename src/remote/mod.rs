//! Links to other hosts over the user's `ssh`: making them, keeping them up, and distrusting what comes over them.
//!
//! All of it runs as tasks on the server's own thread, so a key reaches `ssh` without waking another.

pub mod channel;
mod connection;
pub mod foreign;
mod hosts;
pub mod limits;
pub mod ssh;
mod tunnels;

pub use self::connection::{Connection, LinkEvent, Port, Standing, Task};
pub use self::hosts::{Host, HostList, guest_name};
pub use self::tunnels::Tunnels;
