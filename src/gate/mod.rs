//! Rules, grants and the verdict on a tool call, without I/O.

mod agent;
mod context;
mod cost;
mod format;
mod grant;
mod lint;
mod obstacles;
mod openings;
mod pattern;
mod placement;
mod rule;
mod rule_set;
mod suggest;
mod table;
mod tools;

pub use self::agent::*;
pub use self::context::{MatchContext, Surroundings};
pub use self::cost::Retry;
pub use self::format::{RuleSpec, WorktreeScripts};
pub use self::grant::rule_from;
pub use self::pattern::{CommandPattern, Fit, FurtherWords, PathPattern, Stance, spelling, wildcard};
pub use self::rule::Rule;
pub use self::rule_set::{CONFINED_PACK, PACKS, Pack, RuleSet, built_in, is_from_a_pack};
pub use self::suggest::{Breadth, openings_to_offer, patterns_of, suggestions_for};
pub use self::table::ActiveRules;
pub use self::tools::{analyse_call, is_same_tool};
