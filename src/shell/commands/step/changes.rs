//! Records the files that a part writes or deletes, and whether settings or something vital are among them.

use std::path::PathBuf;

use super::{Step, is_sink, losses};
use crate::call::{Class, HazardKind};
use crate::shell::value::{Gap, HOLE, Kind, Listing, Value};
use crate::shell::world::{self, Alteration, Extent, Place};
use crate::shell::{Entry, Guard};

pub fn write(step: &mut Step, value: &Value, extent: Extent) {
    let world = step.world;
    step.forget_download(value);
    let Some(place) = step.place(value) else {
        change_unknown(step, value, Alteration::Change, Extent::Single);
        return;
    };
    if extent == Extent::Single && is_sink(&place.written) && is_sink(&place.real) {
        return;
    }
    let entry = world.entry(&place.real);
    match entry {
        Some(_) => step.part.raise(Class::Update, format!("changes {}", value.shown())),
        None => step.part.raise(Class::Create, format!("creates {}", value.shown())),
    }
    step.check_connection(&place);
    check_write(step, &place, extent);
    if extent == Extent::Tree && entry == Some(Entry::Folder) {
        step.part.changed_folders.push(place.real.clone().into());
    }
    // A file of secrets is seldom in git, so changing one asks. Making one need not.
    if entry.is_some() && world.is_known_secret(&place) {
        step.part.trip(Guard::Secrets, &place.real);
    }
    world.note_write(&place.real);
    step.part.hazards.push(HazardKind::Overwrite.at(&place.real));
    step.part.writes.push(place.real.into());
}

fn check_write(step: &mut Step, place: &Place, extent: Extent) {
    let world = step.world;
    if world.is_disk(place) {
        step.part.raise(Class::Delete, "overwrites a disk");
        step.part.trip(Guard::Wipe, &place.real);
    } else if world.is_vital_file(place) && world.entry(&place.real).is_some() {
        step.part.trip(Guard::Loss, &place.real);
    } else if may_overwrite_settings(step, place, extent) {
        step.part.trip(Guard::Settings, &place.real);
    }
}

fn may_overwrite_settings(step: &Step, place: &Place, extent: Extent) -> bool {
    // A `.git` file points git at other settings.
    if step.world.is_settings(place, extent) || place.real.ends_with("/.git") {
        return true;
    }
    // What is copied over a whole checkout, or over home, can include their settings.
    let is_checkout = || step.world.entry(&format!("{}/.git", place.real)).is_some();
    extent == Extent::Tree && (place.real == step.world.home || is_checkout())
}

pub fn alter(step: &mut Step, value: &Value, alteration: Alteration, extent: Extent) -> Option<PathBuf> {
    let world = step.world;
    let Some(path) = step.absolute(value).filter(|_| !value.is("")) else {
        alter_unknown(step, value, alteration, extent);
        return None;
    };
    let place = match alteration {
        Alteration::Delete => world.place_of_entry(&path),
        Alteration::Change => world.place(&path),
    };
    if let Some(wiped) = wiped_folder(step, value, &place, alteration, extent) {
        step.part.trip(Guard::Wipe, wiped);
    } else if world.is_socket(&place) {
        step.part.trip(Guard::DriveCube, &place.real);
    } else if step.world.is_settings(&place, Extent::Tree) {
        step.part.trip(Guard::Settings, &place.real);
    } else if alteration == Alteration::Delete {
        losses::check_entry(step, value, &place, extent);
    }
    if extent == Extent::Tree && world.entry(&place.real) == Some(Entry::Folder) {
        step.part.changed_folders.push(place.real.clone().into());
    }
    step.part.raise(alteration.class(), format!("{} {}", alteration.verb(), value.shown()));
    Some(place.real.into())
}

/// The vital folder that would be wrecked: the entry at `place` itself, or the folder that its glob sweeps.
fn wiped_folder(step: &Step, value: &Value, place: &Place, alteration: Alteration, extent: Extent) -> Option<String> {
    let world = step.world;
    let swept = value.sweeps.then(|| world.place(world::parent(&place.written)));
    if extent == Extent::Tree && step.world.is_vital(place, alteration) {
        return Some(place.real.clone());
    }
    let swept = swept?;
    // Even without recursion, a glob empties a folder that holds only files, such as /bin.
    let empties_it = alteration == Alteration::Delete && swept.real != world.home;
    let reaches_all = extent == Extent::Tree || empties_it;
    (reaches_all && step.world.is_vital(&swept, alteration)).then_some(swept.real)
}

fn alter_unknown(step: &mut Step, value: &Value, alteration: Alteration, extent: Extent) {
    // Giving all files at home one mode, or all folders, is a usual repair.
    let picks_one_kind = matches!(&value.gap, Gap::Listed(listing) if listing.kind.is_some());
    let may_be_repair = picks_one_kind && alteration == Alteration::Change && extent == Extent::Single;
    let home = step.world.home.as_str();
    let is_repair = |folder: &str| may_be_repair && folder != "/" && (folder == home || folder == world::parent(home));

    let covered = folders_covered(step, value, extent);
    let wiped = covered.iter().find(|folder| step.world.is_vital(folder, alteration) && !is_repair(&folder.real));
    if let Some(wiped) = wiped {
        step.part.trip(Guard::Wipe, &wiped.real);
    }
    change_unknown(step, value, alteration, extent);
    if alteration == Alteration::Delete
        && step.part.findings.is_empty()
        && let Gap::Listed(listing) = &value.gap
    {
        losses::check_listing(step, listing, &covered, extent);
    }
}

/// The folders whose whole contents a path that is not known stands for.
fn folders_covered(step: &Step, value: &Value, extent: Extent) -> Vec<Place> {
    let world = step.world;
    let is_recursive = extent == Extent::Tree;
    match &value.gap {
        Gap::Listed(listing) => {
            let reaches_bottom = is_recursive || listing.reach.depth.is_none();
            if value.is_hole() && listing.whole && reaches_bottom {
                let folders = listing.roots.iter().chain(&listing.swept);
                return folders.map(|folder| world.place(folder)).collect();
            }
            if is_recursive && let Some(folder) = folder_before_its_names(step, value, listing) {
                return vec![folder];
            }
        }
        // A name in the folder of homes may be the user's own, as in `/home/$USER`.
        Gap::Name if is_recursive => {
            let pattern = step.approximate_place(value).real;
            if pattern.trim_end_matches("/*") == world::parent(&world.home) {
                return vec![world.place(&world.home)];
            }
        }
        _ => {}
    }
    Vec::new()
}

/// The folder, if the value is its path followed by each name in it, as in `ls ~ | xargs -I{} rm -r ~/{}`.
fn folder_before_its_names(step: &Step, value: &Value, listing: &Listing) -> Option<Place> {
    let folder = step.world.place(listing.names_in.as_deref()?);
    let start = value.text.strip_suffix(HOLE)?;
    if !start.ends_with('/') {
        return None;
    }
    let path = step.absolute(&value.with_text(start))?;
    (world::tidy(&path) == folder.written).then_some(folder)
}

/// Records a change to a path that is not known, and checks whether that could be a setting.
fn change_unknown(step: &mut Step, value: &Value, alteration: Alteration, extent: Extent) {
    step.unresolved(alteration.class(), value);
    if let Gap::Listed(listing) = &value.gap
        && value.is_hole()
    {
        change_listed(step, listing, alteration, extent);
        return;
    }
    let place = step.approximate_place(value);
    if step.world.is_settings(&place, extent) {
        step.part.trip(Guard::Settings, place.real);
    }
}

fn change_listed(step: &mut Step, listing: &Listing, alteration: Alteration, extent: Extent) {
    let world = step.world;
    let deletes_all = alteration == Alteration::Delete && listing.whole && listing.reach.depth.is_none();
    for root in &listing.roots {
        let root = world.place(root);
        let names = if listing.only_names { listing.names.clone() } else { Vec::new() };
        // Without recursion a folder goes only if it is empty.
        if extent == Extent::Tree || listing.kind != Some(Kind::Folders) {
            step.part.hazards.push(HazardKind::Sweep(names).at(&root.real));
        }
        let names_setting = |name: &String| {
            let place = world.place(&format!("{}/{name}", root.real));
            step.world.is_settings(&place, extent)
        };
        if step.world.is_settings(&root, Extent::Tree) || listing.names.iter().any(names_setting) {
            step.part.trip(Guard::Settings, root.real);
        } else if deletes_all {
            step.part.deletes.push(root.real.into());
        }
    }
}
