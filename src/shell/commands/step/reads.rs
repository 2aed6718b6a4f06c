//! Records the files that a part reads, and whether a secret could be among them.

use super::{PIPE, Step};
use crate::call::Class;
use crate::shell::value::{Gap, HOLE, Kind, Listing, Value};
use crate::shell::world::{self, MAX_PATH, Place, Search};
use crate::shell::{Entry, Guard, Searched};

/// How a program goes through what it reads.
#[derive(Default)]
pub struct Reading<'a> {
    pub recursive: bool,
    /// It prints names, counts or sums, and none of the contents.
    pub quiet: bool,
    /// It prints only the lines that this finds.
    pub search: Option<Search<'a>>,
    /// Which of the files below a folder it takes.
    pub filter: Listing,
}

pub fn read(step: &mut Step, value: &Value, reading: &Reading) {
    let is_stream = matches!(value.text.as_str(), "-" | "" | "/dev/stdin" | "/dev/null" | PIPE);
    if is_stream {
        return;
    }
    check_with_empty_holes(step, value, reading);
    let is_installed_program = matches!(value.gap, Gap::Program(_)) && value.is_hole();
    if is_installed_program {
        return;
    }
    if let Some(path) = step.absolute(value) {
        read_path(step, &path, reading);
    } else if !reading.quiet
        && let Gap::Listed(listing) = &value.gap
    {
        read_listed(step, value, listing, reading);
    } else if let Some(pattern) = as_glob(step, value) {
        for path in step.world.glob("/", &pattern) {
            read_path(step, &path, reading);
        }
        read_path(step, &pattern, reading);
    } else {
        read_unknown(step, value, reading);
    }
}

/// A substitution that fails leaves nothing, as in `$(which none)/etc/shadow`.
fn check_with_empty_holes(step: &mut Step, value: &Value, reading: &Reading) {
    if value.gap == Gap::None || value.is_open() || value.is_hole() {
        return;
    }
    let without_holes = Value::known(value.text.replace(HOLE, ""));
    let Some(place) = step.place(&without_holes) else { return };
    if !reading.quiet && step.world.is_secret(&place) {
        step.part.trip(Guard::Secrets, place.real);
    }
}

/// An absolute glob for a path whose holes are only numbers or plain names.
fn as_glob(step: &Step, value: &Value) -> Option<String> {
    if !matches!(value.gap, Gap::Number | Gap::Name) || value.text.len() > MAX_PATH {
        return None;
    }
    world::absolute(step.cwd.as_deref(), &value.text.replace(HOLE, "*"))
}

fn read_unknown(step: &mut Step, value: &Value, reading: &Reading) {
    let place = step.approximate_place(value);
    if step.world.is_known_secret(&place) {
        step.part.trip(Guard::Secrets, place.real);
    }
    if !reading.quiet {
        step.unresolved(Class::Read, value);
    }
}

fn read_path(step: &mut Step, path: &str, reading: &Reading) {
    let world = step.world;
    let place = world.place(path);
    step.check_connection(&place);
    let is_secret = if reading.quiet { world.is_known_secret(&place) } else { world.is_secret(&place) };
    if is_secret {
        step.part.trip(Guard::Secrets, &place.real);
    } else if reading.quiet {
        // It prints no contents, though a search still tells whether they match.
        let searches_below = reading.recursive && reading.search.is_some();
        if searches_below && world.entry(&place.real) == Some(Entry::Folder) {
            step.note_search(&place.real);
        }
    } else if world.entry(&place.real) == Some(Entry::File) {
        check_tokens(step, &place, reading);
    } else if reading.recursive {
        let below = Listing { roots: vec![path.to_owned()], ..reading.filter.clone() };
        read_all(step, &below, reading);
    }
    step.part.reads.push(place.real.into());
}

fn check_tokens(step: &mut Step, file: &Place, reading: &Reading) {
    let world = step.world;
    let may_hold_tokens = file.spellings().any(|path| world.may_hold_tokens(path)) || world.is_users_own_script(file);
    if may_hold_tokens && world.prints_token(&file.real, reading.search.as_ref()) {
        step.part.trip(Guard::Secrets, &file.real);
    }
}

/// Reads a path that holds what `find` or a program like it has printed, perhaps with text before or after that.
fn read_listed(step: &mut Step, value: &Value, listing: &Listing, reading: &Reading) {
    let world = step.world;
    let (prefix, suffix) = value.text.split_once(HOLE).unwrap_or_default();
    step.check_names(listing);

    let is_plain_folder = prefix.ends_with('/') && !prefix.contains("..");
    let folder = if is_plain_folder { step.absolute(&Value::known(prefix)) } else { None };
    let is_prefix_understood = prefix.is_empty() || folder.is_some();
    if listing.base != step.cwd || suffix.contains("..") || !is_prefix_understood {
        step.unresolved(Class::Read, value);
        return;
    }
    let mut listing = listing.clone();
    listing.roots.extend(folder);
    widen(&mut listing, suffix, reading);

    if world.is_in_secret_folder(&step.approximate_place(value)) {
        step.part.trip(Guard::Secrets, value.shown());
    }
    read_all(step, &listing, reading);
    for root in &listing.roots {
        step.part.reads.push(world.place(root).real.into());
    }
}

/// Makes a listing take in all that is read when `suffix` follows each of its paths.
fn widen(listing: &mut Listing, suffix: &str, reading: &Reading) {
    // A listed name may be a folder's, and then says nothing about the files in it.
    let names_files = listing.only_names && listing.names.iter().all(|name| name.starts_with("*."));
    let may_list_folders = !names_files && listing.kind != Some(Kind::Files);
    let goes_below = suffix.contains('/');
    if goes_below || (reading.recursive && may_list_folders) {
        // A program follows the links that it is given, as to a folder that it then goes through.
        listing.reach.follows_links = true;
        listing.reach.depth = None;
        listing.reach.skips_hidden = false;
        listing.only_names = false;
        listing.excluded.clear();
    }
    if goes_below && !reading.recursive {
        listing.names = vec![world::file_name(suffix).to_owned()];
        listing.only_names = true;
    } else if !suffix.is_empty() {
        listing.names.push(format!("*{}", world::file_name(suffix)));
    }
}

/// Records that every file of a listing may be printed.
fn read_all(step: &mut Step, listing: &Listing, reading: &Reading) {
    let secret = step.world.exposed_secret(listing, reading.search.as_ref());
    step.trip_if_found(Guard::Secrets, secret);
    for root in &listing.roots {
        step.part.searched.push(Searched {
            folder: step.world.place(root).real.into(),
            names: if listing.only_names { listing.names.clone() } else { Vec::new() },
            skips_hidden: listing.reach.skips_hidden,
            depth: listing.reach.depth,
        });
    }
}
