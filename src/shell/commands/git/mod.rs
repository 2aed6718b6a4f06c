//! The roles that are git's own: revisions, refspecs, branches and `-c` settings.

mod contents;
mod output;
mod question;
mod repository;
mod secrets;

pub use self::output::{printed_commit, printed_folder, printed_hashes};
pub use self::repository::{check_repository, is_inert_setting, top_of_checkout};
use super::{CommandAnalyser, Invocation, Reading, Step, search};
use crate::call::{Class, HazardKind};
use crate::shell::programs::vocabulary::{Effect, Role, Trait};
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::{Guard, wildcard, world};

pub const MAIN_BRANCHES: [&str; 2] = ["main", "master"];
/// Settings that only change how output looks.
const COSMETIC_SETTINGS: &str = "color.* advice.* column.* core.quotepath=* core.abbrev=* core.pager= core.pager=cat \
    pager.*=false pager.*=cat log.date=* log.decorate=* log.showsignature=false diff.renames=* diff.renamelimit=* \
    diff.algorithm=* diff.noprefix=* diff.context=* status.* user.name=* user.email=* init.defaultbranch=* \
    core.fsmonitor=false core.editor=true";

/// Whether a setting matches one of the patterns, which are separated by spaces.
fn matches_any(patterns: &str, setting: &str) -> bool {
    patterns.split_whitespace().any(|pattern| wildcard::matches(pattern, setting))
}

/// The main branch that a name or a pattern stands for.
fn main_branch(name: &str) -> Option<&'static str> {
    let name = name.trim_start_matches("refs/").trim_start_matches("heads/");
    MAIN_BRANCHES.into_iter().find(|branch| wildcard::matches(name, branch))
}

/// Follows an operand such as `HEAD~2`, `main:src/lib.rs`, `:(glob)*.rs` or a path.
pub fn read_revision(step: &mut Step, call: &Invocation, value: &Value) {
    let text = &value.text;
    let is_excluded = [":!", ":^", ":(exclude"].iter().any(|magic| text.starts_with(magic));
    let is_commit = matches!(value.gap, Gap::Name | Gap::Number) && !text.contains([':', '/']);
    if is_excluded || is_commit {
        return;
    }
    let mut reading = Reading { recursive: false, ..search::reading(call) };
    // `git show --stat HEAD:file` prints the file all the same.
    if text.contains(':') {
        reading.quiet = false;
    }

    let path = text.rsplit([':', ')']).next().unwrap_or_default();
    // In `HEAD:src/a.rs` the path starts at the top of the checkout, unless it starts with a dot and a slash.
    let is_relative = path.starts_with("./") || path.starts_with("../");
    let starts_at_top = text.contains(':') && !text.starts_with(":(") && !is_relative;
    let file = match top_of_checkout(step) {
        Some(top) if starts_at_top => format!("{top}/{path}"),
        _ => path.to_owned(),
    };
    step.read(&value.with_text(&file), &reading);

    // A hole before the path may split into further words, which could name any file.
    let may_hide_operands = value.is_open() && value.splits && !path.contains(HOLE);
    if may_hide_operands && !reading.quiet {
        step.unresolved(Class::Read, value);
    }
    // `git diff` compares folders outside a repository too.
    let is_outside = step.absolute(value).is_some_and(|path| !step.world.is_in_project(&world::tidy(&path)));
    if call.has_flag(&["no-index"]) || (is_outside && text.contains('/')) {
        step.read(value, &Reading { recursive: true, ..reading });
    }
}

/// Follows the first operand of `git checkout`, which is a branch to switch to or else a path whose changes go.
pub fn check_out(command: &mut CommandAnalyser, value: &Value) {
    if may_be_path(command.step, value) {
        discard(command.step, value);
    } else if !command.call.has_role(Role::Discarded) {
        switch_to(command, value);
    }
}

pub fn switch_to(command: &mut CommandAnalyser, branch: &Value) {
    command.outcome.branch = Some(branch.text.as_str().into());
}

/// Whether git may take the word for a path, and not for a branch or a commit.
fn may_be_path(step: &Step, value: &Value) -> bool {
    let world = step.world;
    let Some(name) = value.literal() else { return !matches!(value.gap, Gap::Name | Gap::Number) };
    let is_no_branch_name =
        name.starts_with(['.', '/', ':']) || name.ends_with('/') || name.contains(['*', '?', '[', '\\']);
    if is_no_branch_name {
        return true;
    }
    let Some(cwd) = step.cwd.as_deref() else { return true };
    let Some(path) = step.absolute(value) else { return true };
    if world.entry(&path).is_none() || name.starts_with('-') {
        return false;
    }
    let folder = world.real_folder(cwd);
    let commit = world.ask_git(world.existing_folder(&folder), &["rev-parse", "--verify", "--quiet", name, "--"]);
    commit.is_none()
}

/// Records that the uncommitted changes to a path are thrown away.
pub fn discard(step: &mut Step, path: &Value) {
    step.part.raise(Class::Delete, format!("discards uncommitted changes to {}", path.shown()));
    step.write(path);
    if let Some(place) = step.place(path)
        && step.world.is_folder(&place.real)
    {
        step.part.hazards.push(HazardKind::DiscardTracked.at(&place.real));
        step.part.changed_folders.push(place.real.into());
    }
    step.part.unlisted_changes = true;
}

/// Checks a branch that is deleted or overwritten.
pub fn check_deleted_branch(step: &mut Step, name: &str) {
    if let Some(branch) = main_branch(name)
        && !wildcard::is_pattern(name)
    {
        step.part.trip(Guard::MainBranch, branch);
    }
}

/// Checks a setting that is given with `-c`.
pub fn check_setting(command: &mut CommandAnalyser, setting: &Value) {
    let lowercase = setting.text.to_lowercase();
    if !setting.splits && matches_any(COSMETIC_SETTINGS, &lowercase) {
        return;
    }
    let part = &mut command.step.part;
    part.raise(Class::Exec, format!("the setting {} can make git run a program", setting.shown()));
    if lowercase.starts_with("core.hookspath") {
        part.trip(Guard::Settings, "core.hooksPath");
    }
    if lowercase.starts_with("alias.")
        && let Some((_, code)) = setting.text.split_once("=!")
    {
        command.run_shell(&setting.with_text(code), &[]);
    }
}

/// A fetch only reads if it is from a remote that the project has, and moves no branch of the user's.
pub fn check_fetch(command: &mut CommandAnalyser) {
    let call = command.call;
    if call.subcommands != ["fetch"] || !call.inherits(Trait::InRepository) {
        return;
    }
    let step = &mut *command.step;
    let mut operands = call.values(Role::Text);
    let remote = operands.next();
    if let Some(refspec) = operands.find(|refspec| refspec.literal().is_none_or(|text| text.contains([':', '+']))) {
        step.part.raise(Class::Update, format!("fetching {} may move a branch", refspec.shown()));
    } else if !repository::has_remote(step, remote) {
        step.part.raise(Class::Update, "fetches from somewhere that is not a remote of the project");
    } else if repository::has_hook_for_refs(step) {
        step.part.raise(Class::Update, "fetching runs the repository's `reference-transaction` hook");
    }
    step.part.unlisted_changes |= !step.part.harmless;
    step.part.needs.writes_git = !step.part.harmless;
}

/// Checks whether a push discards commits on the remote, and on which branch.
pub fn check_push(command: &mut CommandAnalyser) {
    let call = command.call;
    if call.has(Trait::DryRun) || !call.spec().takes_operand(Role::Refspec) {
        return;
    }
    let defaults: Vec<_> = call.values(Role::Refspec).filter_map(Value::by_default).collect();
    let given = call.values(Role::Refspec).chain(&defaults);
    let mut refspecs: Vec<_> = given.map(|refspec| refspec.text.as_str()).collect();
    let pushes_head = refspecs.is_empty() || refspecs.iter().any(|refspec| matches!(*refspec, "HEAD" | "@"));
    if pushes_head && let Some(branch) = current_branch(command) {
        command.step.part.implied_words.push(branch.trim_start_matches("refs/heads/").to_owned());
    }
    if refspecs.is_empty() && call.has(Trait::Forces) {
        refspecs.push(if call.has(Trait::AllBranches) { "*" } else { "HEAD" });
    }

    // `--prune` has the effect `delete` too, but spares the branches that it is given.
    let only_prunes = call.has_flag(&["prune"]) && !call.has(Trait::Forces) && !call.has_flag(&["d", "delete"]);
    let discards_all = call.effects.contains(&Effect::Delete) && !only_prunes;
    for refspec in refspecs {
        if !discards_all && !refspec.starts_with(['+', ':']) {
            continue;
        }
        command.step.part.raise(Class::Delete, "discards commits on the remote");
        if let Some(target) = pushed_branch(command, refspec)
            && let Some(branch) = main_branch(&target)
        {
            command.step.part.trip(Guard::MainBranch, branch);
        }
    }
}

/// The branch on the remote that a refspec changes, if that can be told.
fn pushed_branch(command: &CommandAnalyser, refspec: &str) -> Option<String> {
    if let Some((_, target)) = refspec.rsplit_once(':') {
        return Some(target.to_owned());
    }
    match refspec.trim_start_matches('+') {
        "HEAD" | "@" => current_branch(command),
        // An unknown name is likely the current branch, as in `git push -f origin $(git branch --show-current)`.
        "\0" => {
            let branch = current_branch(command)?;
            let is_name = command.call.values(Role::Refspec).any(|refspec| refspec.gap == Gap::Name);
            is_name.then_some(branch)
        }
        name => Some(name.to_owned()),
    }
}

fn current_branch(command: &CommandAnalyser) -> Option<String> {
    if let Some(branch) = &command.outcome.branch {
        return Some(branch.to_string());
    }
    let repository = repository::current(command.step)?;
    command.step.world.checked_out(&repository)
}
