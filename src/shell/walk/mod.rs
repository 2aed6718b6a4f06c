//! Follows every way through a command line, with what is known of the folder and the variables on each.
//!
//! [`Walker`] gathers the parts, and hands each node of the tree to the file here that knows that kind of syntax.
//! What differs from one way to another is in a [`state::State`].

mod arithmetic;
mod braces;
mod branches;
mod builtins;
mod command;
mod conditions;
mod declare;
mod expand;
mod folders;
mod functions;
mod inner;
mod loops;
mod options;
mod parameters;
mod printf;
mod read;
mod redirect;
mod state;
mod suppositions;
mod variables;
mod walker;

use std::collections::HashSet;

use self::suppositions::Supposing;
use self::walker::Walker;
use super::budget::{Budget, TOO_MUCH};
use super::value::HOLE;
use super::world::World;
use super::{Analysis, Context, Part, PartKind};

pub fn analyse(command: &str, context: &Context) -> Analysis {
    let budget = Budget::new();
    let world = World::new(context, &budget);
    let first = Walker::walk(command, &world, Supposing::Nothing);
    let mut parts = first.parts;
    if first.suppositions.has_split_variable {
        suppositions::add_unsplit(command, &world, &mut parts);
    }
    if first.suppositions.has_unknown_value && parts.iter().any(suppositions::changes_what_is_not_known) {
        suppositions::add_empty(command, &world, &mut parts);
    }

    let says_too_much = |part: &Part| part.doubt.as_deref() == Some(TOO_MUCH);
    if budget.is_spent() && !parts.iter().any(says_too_much) {
        let mut whole = syntax_part(command);
        whole.cast_doubt(TOO_MUCH);
        parts.push(whole);
    }
    let mut analysis = Analysis::new(without_repeats(parts));
    analysis.allow_for_changes();
    analysis
}

/// A command that is reached in several ways often gives the same part each time.
fn without_repeats(parts: Vec<Part>) -> Vec<Part> {
    let mut seen = HashSet::new();
    let is_first: Vec<bool> = parts.iter().map(|part| seen.insert(part)).collect();
    let mut kept = Vec::new();
    for (part, is_first) in parts.into_iter().zip(is_first) {
        if is_first {
            kept.push(part);
        }
    }
    kept
}

/// A part for text that is no command.
fn syntax_part(text: &str) -> Part {
    Part::new(PartKind::Syntax, with_holes_shown(text))
}

fn with_holes_shown(text: &str) -> String {
    text.replace(HOLE, "…")
}
