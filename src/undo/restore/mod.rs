//! Undoes steps: `planner` checks everything and touches nothing, and `apply` then carries the plan out.

mod apply;
mod files;
mod live;
mod plan;
mod planner;
mod wishes;

pub use self::apply::{apply, fetch_objects, remove_drafts};
pub use self::plan::Plan;
pub use self::planner::make_plan;
pub use self::wishes::Rivals;
