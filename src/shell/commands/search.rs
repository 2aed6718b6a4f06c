//! Works out how a program goes through the files that it reads: how deep, which ones, and what it looks for.

use super::{CommandAnalyser, Invocation, Reading};
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::value::{Listing, Reach, Value};
use crate::shell::world::{Dialect, Search};

/// A recursive search that names no file goes through the current folder.
pub fn read_current_folder(command: &mut CommandAnalyser, reading: &Reading) {
    let call = command.call;
    let searches = call.has_role(Role::Pattern) || call.has_role(Role::PatternFile);
    let names_files = call.has_role(Role::Read) && !may_gain_flags(call);
    // ripgrep and its like search their input instead, if there is any.
    let searches_input = call.has(Trait::SkipsHidden) && !command.input.is("");
    // Git is asked which of the files that it tracks hold a match.
    let searches_tracked_files = call.inherits(Trait::InRepository) && !call.has_flag(&["no-index", "untracked"]);
    let searches_elsewhere = names_files || searches_input || searches_tracked_files;
    if searches && is_recursive(call) && !searches_elsewhere {
        command.step.read(&Value::known("."), reading);
    }
}

pub fn reading<'a>(call: &'a Invocation) -> Reading<'a> {
    Reading {
        recursive: is_recursive(call) || call.has(Trait::OpensFolders),
        quiet: call.has(Trait::Quiet) && !call.has(Trait::Shows),
        search: search(call),
        filter: filter(call),
    }
}

fn is_recursive(call: &Invocation) -> bool {
    call.has(Trait::Recursive) || may_gain_flags(call)
}

/// Whether this is a search whose unknown pattern could be `-r` or `-v`.
fn may_gain_flags(call: &Invocation) -> bool {
    call.possible_flags.iter().any(|word| word.is_open()) && call.has_role(Role::Pattern)
}

/// What a line must match to be printed. `None` if that cannot be told.
fn search<'a>(call: &'a Invocation) -> Option<Search<'a>> {
    // Of two dialects the later one counts, and their order is not kept.
    let has_two_dialects = call.has(Trait::Fixed) && call.has(Trait::Extended) && call.has_flag(&["E", "P"]);
    if has_two_dialects || call.has(Trait::Inverts) || call.has_role(Role::PatternFile) {
        return None;
    }
    let patterns: Vec<_> = call.values(Role::Pattern).map(Value::literal).collect::<Option<_>>()?;
    if patterns.is_empty() {
        return None;
    }
    let dialect = if call.has(Trait::Fixed) {
        Dialect::Fixed
    } else if call.has(Trait::Extended) {
        Dialect::Extended
    } else {
        Dialect::Basic
    };
    Some(Search { patterns, dialect, ignore_case: call.has(Trait::IgnoresCase), surrounds: call.has(Trait::Surrounds) })
}

/// Which of the files below a folder the program takes.
pub fn filter(call: &Invocation) -> Listing {
    let mut filter = Listing { reach: reach(call), ..Listing::default() };
    for glob in call.values(Role::Include) {
        filter.include(&glob.text);
    }
    if filter.names.is_empty() {
        let excluded = call.values(Role::Exclude).map(|glob| glob.text.as_str());
        let negated = call.values(Role::Include).filter_map(|glob| glob.text.strip_prefix('!'));
        filter.excluded = excluded.chain(negated).map(str::to_owned).collect();
    } else if call.has_role(Role::Exclude) {
        // With both kinds of glob, which one wins depends on their order and on the program.
        let mut roles = call.arguments.iter().map(|(role, _)| *role);
        let first_kind = roles.find(|role| matches!(role, Role::Include | Role::Exclude));
        filter.only_names &= first_kind == Some(Role::Include);
    }
    filter
}

fn reach(call: &Invocation) -> Reach {
    let is_shallow = call.has(Trait::Shallow) && !call.has(Trait::Recursive);
    let only_opens_folders = call.has(Trait::OpensFolders) && !is_recursive(call);
    // A glob of ripgrep's brings hidden files back.
    let wants_hidden = call.has(Trait::Hidden) || call.has_role(Role::Include);
    Reach {
        skips_hidden: call.has(Trait::SkipsHidden) && !wants_hidden,
        follows_links: call.has(Trait::Follows),
        depth: (is_shallow || only_opens_folders).then_some(1),
    }
}
