//! Trips the guards on a deletion that nothing could make good: of credentials, of the project, or of a repository.

use super::{Extent, Step};
use crate::shell::value::{Kind, Listing, Value};
use crate::shell::world::{self, Place};
use crate::shell::{Entry, Guard};

/// Checks the deletion of the entry at `place`, which `value` names.
pub fn check_entry(step: &mut Step, value: &Value, place: &Place, extent: Extent) {
    let world = step.world;
    let is_recursive = extent == Extent::Tree;
    let entry = world.entry(&place.real);
    let is_secret = match entry {
        Some(Entry::Link(_)) => false,
        Some(_) => world.is_known_secret(place),
        None => world.is_in_secret_folder(place),
    };
    let swept = step.swept_folder(value).map(|folder| world.place(&folder).real);
    let mut deleted = [&place.real].into_iter().chain(&swept);

    if is_recursive && let Some(folder) = deleted.find(|folder| world.holds_project(folder)) {
        step.part.trip(Guard::Loss, folder);
    } else if is_history(&place.real) || world.is_vital_file(place) {
        step.part.trip(Guard::Loss, &place.real);
    } else if is_secret {
        step.part.trip(Guard::Secrets, &place.real);
    } else if is_recursive && entry == Some(Entry::Folder) {
        check_below(step, &place.real);
    }
}

/// Checks the deletion of the files that `find` or a program like it picks, which are all that `emptied` holds.
pub fn check_listing(step: &mut Step, listing: &Listing, emptied: &[Place], extent: Extent) {
    let world = step.world;
    let is_recursive = extent == Extent::Tree;
    if let Some(folder) = emptied.iter().find(|folder| world.holds_project(&folder.real)) {
        step.part.trip(Guard::Loss, &folder.real);
        return;
    }
    let project = world::text_of(world.context.project);
    let names_project = listing.only_names && listing.takes(&project);
    let holds_project = |root: &String| world.holds_project(&world.place(root).real);
    if names_project && is_recursive && listing.roots.iter().any(holds_project) {
        step.part.trip(Guard::Loss, project);
        return;
    }
    // Without recursion a folder goes only if it is empty.
    if is_recursive || listing.kind != Some(Kind::Folders) {
        let secret = world.doomed_secret(listing);
        step.trip_if_found(Guard::Secrets, secret);
    }
}

fn check_below(step: &mut Step, folder: &str) {
    let world = step.world;
    let everything = Listing { roots: vec![folder.to_owned()], ..Listing::default() };
    let secret = world.doomed_secret(&everything);
    step.trip_if_found(Guard::Secrets, secret);
    // Outside home, a repository is most often a clone that was made to be thrown away.
    if step.part.findings.is_empty() && world.is_in_home(folder) {
        let checkout = match world.repository_under(folder) {
            Ok(Some(git_folder)) => Ok(Some(world::parent(&git_folder).to_owned())),
            other => other,
        };
        step.trip_if_found(Guard::Loss, checkout);
    }
}

/// Whether the path is a part of a git folder without which its commits are gone. A lock that was left behind is not.
fn is_history(path: &str) -> bool {
    let Some((_, inside)) = path.rsplit_once("/.git/") else { return false };
    let first = inside.split('/').next().unwrap_or_default();
    matches!(first, "objects" | "refs" | "packed-refs" | "HEAD") && !inside.ends_with(".lock")
}
