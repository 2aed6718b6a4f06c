//! What runs beside the panes and answers requests: the judge, Telegram and HTTP.

pub mod api;
pub mod away;
pub mod common;
pub mod http;
pub mod judge;
pub mod telegram;
