//! The roles of files that a program changes: what it removes, moves, copies over or opens as a database.

use std::path::PathBuf;

use super::wrappers::fill_word;
use super::{Access, Alteration, Extent, Invocation, Reading, Step};
use crate::call::{Class, HazardKind};
use crate::shell::programs::vocabulary::{Role, Trait};
use crate::shell::value::{Gap, Value};
use crate::shell::{Entry, world};

/// No file with one of these endings is settings or code, so such a backup counts as part of its edit.
const USUAL_SUFFIXES: [&str; 7] = ["", "~", ".bak", ".orig", ".old", ".tmp", ".backup"];
/// Each backup looks through all the arguments, and is charged one unit of the budget for this many.
const ARGUMENTS_PER_UNIT: usize = 8;

pub fn edit(step: &mut Step, call: &Invocation, file: &Value) {
    back_up(step, call, file);
    step.edit(file);
}

/// A backup is a second file: `*` in its suffix makes that any path, and `.json` turns `.mcp` into settings.
pub fn back_up(step: &mut Step, call: &Invocation, file: &Value) {
    if !step.world.budget.spend(call.arguments.len() / ARGUMENTS_PER_UNIT) {
        return;
    }
    let misread_scripts = call.values(Role::Sed).filter(|script| may_be_suffix(call, script));
    for suffix in call.values(Role::Suffix).chain(misread_scripts) {
        if USUAL_SUFFIXES.contains(&suffix.text.as_str()) {
            continue;
        }
        let pattern = if suffix.text.contains('*') { suffix.text.clone() } else { format!("*{}", suffix.text) };
        let mut backup = fill_word(&suffix.with_text(&pattern), "*", file);
        backup.written = None;
        step.part.raise(Class::Update, format!("also writes a backup to {}", backup.shown()));
        step.replace(&backup);
        // Programs differ on what `*` stands for.
        step.part.unlisted_changes = true;
    }
}

/// BSD's sed takes the word after a bare `-i` for the suffix, and the first file for the script.
fn may_be_suffix(call: &Invocation, script: &Value) -> bool {
    let has_bare_flag = call.flag(&["i", "I"]).is_some_and(|flag| flag.value.is_none());
    let has_second_file = || call.values(Role::Edit).nth(1).is_some();
    has_bare_flag && script.text.bytes().all(|byte| byte.is_ascii_alphabetic()) && has_second_file()
}

/// Follows rsync's `--backup-dir`, which starts from the destination.
pub fn back_up_into(step: &mut Step, call: &Invocation, folder: &Value) {
    let mut path = Value::default();
    if !folder.text.starts_with('/')
        && let Some(destination) = call.values(Role::Destination).last()
    {
        path.append(destination);
        path.text.push('/');
    }
    path.append(folder);
    step.replace(&path);
}

fn extent_of(call: &Invocation) -> Extent {
    if call.has(Trait::Recursive) { Extent::Tree } else { Extent::Single }
}

pub fn delete(step: &mut Step, call: &Invocation, value: &Value) {
    let path = step.alter(value, Alteration::Delete, extent_of(call));
    step.part.deletes.extend(path);
}

pub fn set_attributes(step: &mut Step, call: &Invocation, value: &Value) {
    // What a new mode or owner is given to keeps its contents, even if it is a list of files.
    let hazards = step.part.hazards.len();
    let path = step.alter(value, Alteration::Change, extent_of(call));
    step.part.hazards.truncate(hazards);
    step.part.writes.extend(path);
}

pub fn move_away(step: &mut Step, call: &Invocation, source: &Value) {
    let world = step.world;
    let path = step.absolute(source);
    // Moving the entries of home elsewhere is tidying. Moving any other folder takes away all that it holds.
    let may_be_tidying = path.as_ref().is_none_or(|path| world::parent(&world::tidy(path)) == world.home);
    let extent = if may_be_tidying { extent_of(call) } else { Extent::Tree };
    let changed = step.alter(source, Alteration::Change, extent);
    step.part.writes.extend(changed);

    // Under a new name a secret would no longer be known for one.
    let is_named_for_secrets = world::file_name(&source.text).eq_ignore_ascii_case("secrets");
    let entry = path.as_ref().and_then(|path| world.entry(&world.place_of_entry(path).real));
    let is_link = matches!(entry, Some(Entry::Link(_)));
    let shows_contents = is_named_for_secrets || (!is_link && world.may_hold_tokens(&source.text));
    step.read(source, &Reading { quiet: !shows_contents, recursive: shows_contents, ..Reading::default() });

    // The path recorded above has its links followed, but a link is itself what moves.
    let Some(path) = path else { return };
    let moved = PathBuf::from(world.place_of_entry(&path).real);
    step.part.hazards.push(HazardKind::Move.at(&moved));
    if step.part.writes.last() != Some(&moved) {
        step.part.writes.push(moved);
    }
}

/// Follows the target of `cp` or `mv`: a file, or a folder that gets each source under its own name.
pub fn write_into(step: &mut Step, call: &Invocation, target: &Value) {
    let is_remote = target.text.split('/').next().is_some_and(|start| start.contains(':'));
    if is_remote && call.has(Trait::Downloads) {
        step.part.unlisted_changes = true;
        step.part.raise(Class::Update, format!("sends files to {}", target.shown()));
        return;
    }
    if call.has(Trait::Mirrors) && !call.has(Trait::DryRun) {
        let extent = if call.values(Role::Read).any(names_contents) { Extent::Tree } else { Extent::Single };
        let mirror = step.alter(target, Alteration::Delete, extent).filter(|_| extent == Extent::Tree);
        step.part.hazards.extend(mirror.map(|folder| HazardKind::CopyOver.at(folder)));
    }
    let sources = sources(call);
    let replaces_target = call.has_flag(&["T", "no-target-directory"]);
    // What a folder holds is not listed, and may be settings.
    if replaces_target || sources.iter().any(|source| names_contents(source)) {
        step.part.unlisted_changes = true;
    }
    let path = step.absolute(target).unwrap_or_default();
    let is_folder = sources.len() > 1 || path.ends_with(['/', '.']) || step.world.is_folder(&path);
    if !is_folder || replaces_target {
        write_copy(step, call, sources.first().copied(), target);
        return;
    }
    for source in sources {
        let name = source.with_text(&format!("/{}", world::file_name(&source.text)));
        let mut copy = target.clone();
        copy.append(&name);
        if copy.gap != Gap::None {
            copy.gap = Gap::Any;
        }
        write_copy(step, call, Some(source), &copy);
    }
}

/// Whether a source stands for what its folder holds, as `src/` and `src/.` do.
fn names_contents(source: &Value) -> bool {
    source.text.ends_with(['/', '.'])
}

fn sources<'a>(call: &'a Invocation) -> Vec<&'a Value> {
    let is_source = |role: Role| match role {
        Role::Read | Role::Move => true,
        Role::Mention => call.has(Trait::Links),
        _ => false,
    };
    call.arguments.iter().filter(|(role, _)| is_source(*role)).map(|(_, value)| value).collect()
}

fn write_copy(step: &mut Step, call: &Invocation, source: Option<&Value>, copy: &Value) {
    step.replace(copy);
    if let Some(place) = step.place(copy) {
        step.part.hazards.push(HazardKind::CopyOver.at(place.real));
    }
    if let Some(source) = source {
        note_copy(step, call, source, copy);
    }
    back_up(step, call, copy);
}

/// Lets the later commands of the line see a copy, or a link, that is not on the disk yet.
fn note_copy(step: &Step, call: &Invocation, source: &Value, copy: &Value) {
    let world = step.world;
    let Some(copy) = step.absolute(copy) else { return };
    let copy = world.place_of_entry(&copy).real;
    if call.has(Trait::Links) {
        if let Some(target) = source.literal() {
            world.note_link(target, &copy);
        }
    } else if call.has(Trait::Copies)
        && let Some(source) = step.absolute(source)
    {
        let copies_links = call.has(Trait::Recursive) && !call.has(Trait::Follows);
        let keeps_link = copies_links || call.has_role(Role::Move);
        let source = if keeps_link { world.place_of_entry(&source) } else { world.place(&source) };
        world.note_copy(&source.real, &copy);
    }
}

/// Follows a device, which macOS lets a command name without its folder, as in `disk2`.
pub fn write_disk(step: &mut Step, device: &Value) {
    let is_short_name = device.text.strip_prefix("disk").is_some_and(|rest| rest.starts_with(char::is_numeric));
    if is_short_name {
        step.write(&device.with_text(&format!("/dev/{}", device.text)));
    } else if device.text.starts_with('/') {
        step.write(device);
    }
}

pub fn open_database(step: &mut Step, database: &Value) {
    let world = step.world;
    if database.text.starts_with("file:") {
        let without_options = database.text.split('?').next().unwrap_or_default();
        step.mention(&database.with_text(without_options), Access::MayChange);
        step.part.raise(Class::Read, "opens a database by a URI");
        return;
    }
    step.read(database, &Reading::default());
    if database.is(":memory:") {
        return;
    }
    // Opening a database that is missing makes one.
    let Some(path) = step.absolute(database) else { return };
    let has_folder = world.is_folder(world::parent(&path));
    if has_folder && world.entry(&world.place(&path).real) != Some(Entry::File) {
        step.write(database);
    }
}
