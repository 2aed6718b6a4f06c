//! Rules, grants and the verdict on a tool call, without I/O.

mod call;
mod cost;
mod format;
mod grant;
mod pattern;
mod request;
mod rule;
mod rule_set;
mod scene;
mod slips;
mod suggest;
mod table;
mod tools;
mod verdict;

pub use self::call::*;
pub use self::cost::Retry;
pub use self::format::RuleSpec;
pub use self::pattern::{CommandPattern, Fit, PathPattern, Stance, spelling, wildcard};
pub use self::request::*;
pub use self::rule::Rule;
pub use self::rule_set::{PACKS, Pack, RuleSet, built_in};
pub use self::scene::{Scene, Surroundings};
pub use self::suggest::{patterns_of, suggestions_for};
pub use self::table::{Law, OwnPermissions};
pub use self::tools::{analyse_call, is_same_tool};
pub use self::verdict::*;
pub use crate::shell::Class;
