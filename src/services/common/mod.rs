//! What more than one service needs.

pub mod ending;
pub mod outbound;
pub mod sessions;
pub mod threads;
