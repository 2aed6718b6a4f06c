//! Trips the guards on a deletion that nothing could make good: of credentials, of the project, or of a repository.

use super::Step;
use crate::shell::value::{Gap, Kind, Listing, Value};
use crate::shell::world::{self, Place};
use crate::shell::{Entry, Guard};

impl Step<'_> {
    /// `value` names the entry at `place`.
    pub(super) fn check_loss(&mut self, value: &Value, place: &Place, recursive: bool) {
        let world = self.world;
        let entry = world.entry(&place.real);
        let is_secret = match entry {
            Some(Entry::Link(_)) => false,
            Some(_) => world.is_known_secret(place),
            None => world.is_in_secret_folder(place),
        };
        let swept = self.swept_folder(value).map(|folder| world.place(&folder).real);
        let takes_project = |folder: &String| recursive && world.holds_project(folder);

        if let Some(folder) = [place.real.clone()].into_iter().chain(swept).find(takes_project) {
            self.part.trip(Guard::Loss, folder);
        } else if is_history(&place.real) || world.is_vital_file(place) {
            self.part.trip(Guard::Loss, &place.real);
        } else if is_secret {
            self.part.trip(Guard::Secrets, &place.real);
        } else if recursive && entry == Some(Entry::Folder) {
            self.check_loss_below(&place.real);
        }
    }

    /// The files that `find` or a program like it picks are deleted.
    pub(super) fn check_listed_loss(&mut self, value: &Value, wiped: &[Place], recursive: bool) {
        let Gap::Listed(listing) = &value.gap else { return };
        if let Some(project) = wiped.iter().find(|root| self.world.holds_project(&root.real)) {
            return self.part.trip(Guard::Loss, &project.real);
        }
        let project = world::text_of(self.world.context.project);
        let lists_project = listing.only_names && listing.takes(&project) && recursive;
        if lists_project && listing.roots.iter().any(|root| self.world.holds_project(&self.world.place(root).real)) {
            return self.part.trip(Guard::Loss, project);
        }
        // Without recursion a folder goes only if it is empty.
        if recursive || listing.kind != Some(Kind::Folders) {
            let found = self.world.doomed_secret(listing);
            self.report(Guard::Secrets, found);
        }
    }

    fn check_loss_below(&mut self, folder: &str) {
        let everything = Listing { roots: vec![folder.to_owned()], ..Listing::default() };
        let secret = self.world.doomed_secret(&everything);
        self.report(Guard::Secrets, secret);
        // Outside home, a repository is most often a clone that was made to be thrown away.
        if self.part.findings.is_empty() && self.world.is_in_home(folder) {
            let repository = self.world.repository_under(folder);
            self.report(Guard::Loss, repository.map(|git| git.map(|git| world::parent(&git).to_owned())));
        }
    }
}

/// The parts of a git folder without which its commits are gone. A lock that was left behind is not one.
fn is_history(path: &str) -> bool {
    let Some((_, inside)) = path.rsplit_once("/.git/") else { return false };
    let first = inside.split('/').next().unwrap_or_default();
    matches!(first, "objects" | "refs" | "packed-refs" | "HEAD") && !inside.ends_with(".lock")
}
