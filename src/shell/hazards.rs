//! Completes, from a part's words, what it puts at risk. This informs undo, and has no say in how a part is judged.

use std::path::{Path, PathBuf};

use super::{Part, PartKind};
use crate::call::{Class, Hazard, HazardKind};
use crate::project::Project;

/// The subcommands of git that reset every tracked file, when they delete and name no path.
const DISCARDING: [&str; 8] = ["reset", "checkout", "switch", "restore", "rebase", "am", "read-tree", "checkout-index"];
/// The flags of git itself that take the next word as their value.
const GIT_FLAGS_WITH_VALUES: [&str; 4] = ["-C", "-c", "--git-dir", "--work-tree"];

pub fn of(part: &Part) -> Vec<Hazard> {
    let words: Vec<_> = part.words.iter().map(|word| word.text.as_str()).collect();
    let mut hazards = part.hazards.clone();
    if only_adds(part, &words) {
        hazards.retain(|hazard| hazard.kind != HazardKind::Overwrite);
    }
    let changes_files = part.kind == PartKind::Command && part.class != Class::Read;
    let Some(folder) = part.folder.as_ref().filter(|_| changes_files) else { return hazards };

    match &words[..] {
        [program, rest @ ..] if Path::new(program).ends_with("git") => hazards.extend(of_git(part, folder, rest)),
        [_, rest @ ..] => {
            hazards.push(HazardKind::WorkIn.at(folder));
            hazards.extend(mentions(part, folder, rest));
        }
        [] => {}
    }
    hazards
}

/// Whether all that the files which it writes held before is still there afterwards.
fn only_adds(part: &Part, words: &[&str]) -> bool {
    let operator = part.text.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '&');
    let appends = part.kind == PartKind::Redirect && operator.starts_with(">>");
    appends || matches!(words, ["touch", ..] | ["tee", "-a" | "--append", ..])
}

/// The paths elsewhere that a known program is given, if cube cannot list what it changes: `tar xf a.tar -C ~/notes`.
fn mentions(part: &Part, folder: &Path, arguments: &[&str]) -> Vec<Hazard> {
    if !part.unlisted_changes || part.class == Class::Exec {
        return Vec::new();
    }
    let values = arguments.iter().map(|word| word.rsplit('=').next().unwrap_or(word));
    let paths = values.filter(|value| value.starts_with('/') || value.starts_with("../"));
    let paths = paths.map(|value| real(&folder.join(value)));
    let may_change = |path: &PathBuf| !part.reads.contains(path) && path.parent().is_some_and(Path::is_dir);
    paths.filter(may_change).map(|path| HazardKind::Mention.at(path)).collect()
}

/// `folder` is where it runs, after any `-C`.
fn of_git(part: &Part, folder: &Path, mut words: &[&str]) -> Vec<Hazard> {
    let mut work_tree = part.altered_by.iter().find_map(|setting| setting.strip_prefix("GIT_WORK_TREE="));
    while let [flag, rest @ ..] = words
        && flag.starts_with('-')
    {
        let (flag, value, rest) = match (flag.split_once('='), rest) {
            (Some((flag, value)), _) => (flag, value, rest),
            (None, [value, rest @ ..]) if GIT_FLAGS_WITH_VALUES.contains(flag) => (*flag, *value, rest),
            (None, _) => (*flag, "", rest),
        };
        if flag == "--work-tree" {
            work_tree = Some(value);
        }
        words = rest;
    }
    let folder = real(&folder.join(work_tree.unwrap_or_default()));
    // As when a variable that is not known names it.
    if !folder.is_dir() {
        return Vec::new();
    }
    let top = Project::of(&folder).worktree;

    let discards = part.class == Class::Delete && part.writes.is_empty();
    let mut hazards = match words {
        ["clean", rest @ ..] if discards => cleaned(rest, &folder, &top),
        [subcommand, ..] if discards && DISCARDING.contains(subcommand) => vec![HazardKind::DiscardTracked.at(top)],
        ["clone" | "init", rest @ ..] => mentions(part, &folder, rest),
        _ => Vec::new(),
    };
    hazards.push(HazardKind::WorkIn.at(folder));
    hazards
}

fn cleaned(arguments: &[&str], folder: &Path, top: &Path) -> Vec<Hazard> {
    let (flags, operands): (Vec<&str>, Vec<&str>) = arguments.iter().partition(|word| word.starts_with('-'));
    let takes_ignored = flags.iter().any(|flag| !flag.starts_with("--") && flag.contains(['x', 'X']));
    let kind = if takes_ignored { HazardKind::RemoveUntracked } else { HazardKind::RemoveUnignored };

    let has_exclusion = flags.iter().any(|flag| flag.ends_with('e'));
    let named: Option<Vec<_>> = operands.iter().map(|operand| folder.join(operand).canonicalize().ok()).collect();
    let places = match named {
        Some(_) if operands.is_empty() => vec![folder.to_owned()],
        Some(named) if !has_exclusion => named,
        // A pattern could reach anywhere.
        _ => vec![top.to_owned()],
    };
    places.into_iter().map(|place| kind.clone().at(place)).collect()
}

/// With its links and `..` followed, as far as it exists.
fn real(path: &Path) -> PathBuf {
    let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_real_folder).unwrap_or_else(|| path.to_owned())
}
