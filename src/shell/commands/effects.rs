//! Records what a command does as a whole: the effects in its description, and the flags that it does not list.

use super::CommandAnalyser;
use crate::call::Class;
use crate::shell::Guard;
use crate::shell::programs::reasons;
use crate::shell::programs::vocabulary::{Effect, Trait};
use crate::shell::value::Gap;

pub fn apply(command: &mut CommandAnalyser) {
    let call = command.call;
    for &effect in &call.effects {
        if effect != Effect::Read {
            apply_effect(command, effect);
        }
    }
    check_unknown_flag(command);
    // A worktree can be named by the end of its path, and its record in the repository goes with it.
    if command.title() == "git worktree remove" {
        command.step.part.unlisted_changes = true;
    }
    if !command.outcome.tame {
        check_possible_flags(command);
    }
    // A rule about the paths that it writes must not cover talking to a host as well.
    let reaches_further = call.has(Trait::Mirrors) || call.has(Trait::Spreads) || call.has(Trait::Downloads);
    let is_private_or_remote = call.effects.iter().any(|effect| matches!(effect, Effect::Private | Effect::Remote));
    let part = &mut command.step.part;
    if (reaches_further || is_private_or_remote) && !part.harmless {
        part.unlisted_changes = true;
    }
}

fn apply_effect(command: &mut CommandAnalyser, effect: Effect) {
    let title = command.title();
    let part = &mut command.step.part;
    let names_no_path = part.writes.is_empty() && part.deletes.is_empty();
    if effect.class() != Class::Read && names_no_path {
        part.unlisted_changes = true;
    }
    if let Some(description) = reasons::describe(&title, effect) {
        part.raise(effect.class(), format!("`{title}` {description}"));
    }
    match effect {
        Effect::Secret => part.trip(Guard::Secrets, title),
        Effect::Settings => part.trip(Guard::Settings, title),
        Effect::Cube => part.trip(Guard::DriveCube, title),
        Effect::Wipe => part.trip(Guard::Wipe, title),
        _ => {}
    }
}

/// A flag that is not known could do anything, though it rarely outdoes what the program does anyway.
fn check_unknown_flag(command: &mut CommandAnalyser) {
    let Some(flag) = &command.call.unknown_flag else { return };
    let reason = format!("`{flag}` is not known to be harmless in `{}`", command.title());
    let part = &mut command.step.part;
    let is_plain_read = part.class == Class::Read && part.harmless_but_for_findings;
    let class = if is_plain_read { Class::Exec } else { part.class };
    part.unlisted_changes = true;
    part.raise(class, reason);
}

fn check_possible_flags(command: &mut CommandAnalyser) {
    let step = &mut *command.step;
    for word in &command.call.possible_flags {
        if let Gap::Listed(listing) = &word.gap {
            step.check_names(listing);
        } else {
            step.part.unlisted_changes = true;
            step.part.raise(Class::Read, format!("{} could turn out to be any flag", word.shown()));
        }
    }
}
