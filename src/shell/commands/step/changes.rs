//! Records the files that a part writes or deletes, and whether settings or something vital are among them.

use std::path::PathBuf;

use super::{Step, is_sink};
use crate::call::Class;
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::world::{self, Place};
use crate::shell::{Entry, Guard};

impl Step<'_> {
    /// Changes a file, or makes it.
    pub fn write(&mut self, value: &Value) {
        self.put(value, false);
    }

    /// With `as_tree` a whole entry is put there, which replaces even a device.
    pub fn put(&mut self, value: &Value, as_tree: bool) {
        self.forget_download(value);
        let Some(path) = self.absolute(value) else { return self.change_unknown(value, Class::Update, false) };
        let place = self.world.place(&path);
        if !as_tree && is_sink(&place.written) && is_sink(&place.real) {
            return;
        }
        let entry = self.world.entry(&place.real);
        match entry {
            Some(_) => self.part.raise(Class::Update, format!("changes {}", value.shown())),
            None => self.part.raise(Class::Create, format!("creates {}", value.shown())),
        }
        self.check_connection(&place);
        self.check_change(&place, as_tree);
        if as_tree && entry == Some(Entry::Folder) {
            self.part.changed_folders.push(place.real.clone().into());
        }
        // A file of secrets is seldom in git, so changing one asks. Making one need not.
        if entry.is_some() && self.world.is_known_secret(&place) {
            self.part.trip(Guard::Secrets, &place.real);
        }
        self.world.note_write(&place.real);
        self.part.writes.push(place.real.into());
    }

    /// Changes a file in a way that can show what it held.
    pub fn edit(&mut self, value: &Value) {
        self.write(value);
        let Some(place) = self.absolute(value).map(|path| self.world.place(&path)) else { return };
        if self.world.is_known_secret(&place) {
            self.part.trip(Guard::Secrets, place.real);
        }
    }

    fn check_change(&mut self, place: &Place, as_tree: bool) {
        if self.world.is_disk(place) {
            self.part.raise(Class::Delete, "overwrites a disk");
            self.part.trip(Guard::Wipe, &place.real);
        } else if self.world.is_vital_file(place) && self.world.entry(&place.real).is_some() {
            self.part.trip(Guard::Loss, &place.real);
        } else if self.world.is_settings(place, as_tree)
            // A `.git` file points git at other settings.
            || place.real.ends_with("/.git")
            // What is copied over a whole checkout, or home, can include their settings.
            || as_tree && (place.real == self.world.home || self.world.entry(&format!("{}/.git", place.real)).is_some())
        {
            self.part.trip(Guard::Settings, &place.real);
        }
    }

    /// Deletes, moves or changes the owner or mode of an entry, and of all below it if `recursive`.
    pub fn alter(&mut self, value: &Value, class: Class, recursive: bool) -> Option<PathBuf> {
        let is_vital = |place: &Place| self.world.is_vital(place, class == Class::Delete);
        let Some(path) = self.absolute(value).filter(|_| !value.is("")) else {
            // Giving all files at home one mode, or all folders, is a usual repair.
            let is_repair = |root: &Place| {
                matches!(&value.gap, Gap::Listed(listing) if listing.kind.is_some() && class != Class::Delete && !recursive)
                    && [self.world.home.as_str(), world::parent(&self.world.home)].contains(&root.real.as_str())
                    && root.real != "/"
            };
            let emptied = self.all_of(value, recursive);
            if let Some(wiped) = emptied.iter().find(|root| is_vital(root) && !is_repair(root)) {
                self.part.trip(Guard::Wipe, &wiped.real);
            }
            self.change_unknown(value, class, recursive);
            if class == Class::Delete && self.part.findings.is_empty() {
                self.check_listed_loss(value, &emptied, recursive);
            }
            return None;
        };
        let place = if class == Class::Delete { self.world.place_of_entry(&path) } else { self.world.place(&path) };
        let swept = value.sweeps.then(|| self.world.place(world::parent(&place.written)));
        // Without recursion a glob still empties a folder of files, as /bin is.
        let empties = |folder: &Place| class == Class::Delete && folder.real != self.world.home;
        if recursive && is_vital(&place) {
            self.part.trip(Guard::Wipe, &place.real);
        } else if let Some(folder) = swept.filter(|folder| (recursive || empties(folder)) && is_vital(folder)) {
            self.part.trip(Guard::Wipe, folder.real);
        } else if self.world.is_socket(&place) {
            self.part.trip(Guard::DriveCube, &place.real);
        } else if self.world.is_settings(&place, true) {
            self.part.trip(Guard::Settings, &place.real);
        } else if class == Class::Delete {
            self.check_loss(value, &place, recursive);
        }
        if recursive && self.world.entry(&place.real) == Some(Entry::Folder) {
            self.part.changed_folders.push(place.real.clone().into());
        }
        self.part
            .raise(class, format!("{} {}", if class == Class::Delete { "deletes" } else { "changes" }, value.shown()));
        Some(place.real.into())
    }

    /// The folders whose whole contents a path that is not known stands for.
    fn all_of(&self, value: &Value, recursive: bool) -> Vec<Place> {
        let home = &self.world.home;
        match &value.gap {
            Gap::Listed(listing)
                if value.is_hole() && listing.whole && (recursive || listing.reach.depth.is_none()) =>
            {
                listing.roots.iter().chain(&listing.swept).map(|root| self.world.place(root)).collect()
            }
            // As in `ls ~ | xargs -I{} rm -r ~/{}`.
            Gap::Listed(listing)
                if recursive
                    && let Some(folder) = listing.names_in.as_deref().map(|folder| self.world.place(folder))
                    && let Some(start) = value.text.strip_suffix(HOLE).filter(|start| start.ends_with('/'))
                    && self
                        .absolute(&value.with_text(start))
                        .is_some_and(|path| world::tidy(&path) == folder.written) =>
            {
                vec![folder]
            }
            // As in `/home/$USER`.
            Gap::Name if recursive && self.sketch(value).real.trim_end_matches("/*") == world::parent(home) => {
                vec![self.world.place(home)]
            }
            _ => Vec::new(),
        }
    }

    fn change_unknown(&mut self, value: &Value, class: Class, recursive: bool) {
        self.unresolved(class, value);
        let sketch = self.sketch(value);
        if let Gap::Listed(listing) = &value.gap
            && value.is_hole()
        {
            for root in listing.roots.iter().map(|root| self.world.place(root)) {
                let named = |name: &String| {
                    self.world.is_settings(&self.world.place(&format!("{}/{name}", root.real)), recursive)
                };
                if self.world.is_settings(&root, true) || listing.names.iter().any(named) {
                    self.part.trip(Guard::Settings, root.real);
                } else if class == Class::Delete && listing.whole && listing.reach.depth.is_none() {
                    self.part.deletes.push(root.real.into());
                }
            }
        } else if self.world.is_settings(&sketch, recursive) {
            self.part.trip(Guard::Settings, sketch.real);
        }
    }
}
