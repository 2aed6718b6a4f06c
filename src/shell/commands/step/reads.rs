//! Records the files that a part reads, and whether a secret could be among them.

use std::path::PathBuf;

use super::{PIPE, Step};
use crate::call::Class;
use crate::shell::value::{Gap, HOLE, Kind, Listing, Value};
use crate::shell::world::{self, MAX_PATH, Search, TooLarge};
use crate::shell::{Entry, Guard, Searched};

/// How a program goes through what it reads.
#[derive(Default)]
pub struct Reading<'a> {
    pub recursive: bool,
    /// It prints names, counts or sums, and none of the contents.
    pub quiet: bool,
    pub search: Option<Search<'a>>,
    pub filter: Listing,
}

impl Step<'_> {
    pub fn read(&mut self, value: &Value, reading: &Reading) {
        if matches!(value.text.as_str(), "-" | "" | "/dev/stdin" | "/dev/null" | PIPE) {
            return;
        }
        let pattern = || world::absolute(self.cwd.as_deref(), &value.text.replace(HOLE, "*"));
        // A substitution that fails leaves nothing, as in `$(which none)/etc/shadow`.
        if value.gap != Gap::None
            && !value.is_open()
            && !value.is_hole()
            && let Some(path) = self.absolute(&Value::known(value.text.replace(HOLE, "")))
        {
            let place = self.world.place(&path);
            if !reading.quiet && self.world.is_secret(&place) {
                self.part.trip(Guard::Secrets, place.real);
            }
        }
        match (&value.gap, self.absolute(value)) {
            (Gap::Program(_), _) if value.is_hole() => {}
            (_, Some(path)) => self.read_path(&path, reading),
            (Gap::Listed(listing), _) if !reading.quiet => self.read_listed(value, listing, reading),
            (Gap::Number | Gap::Name, _)
                if value.text.len() <= MAX_PATH
                    && let Some(pattern) = pattern() =>
            {
                for path in self.world.glob("/", &pattern).iter().chain([&pattern]) {
                    self.read_path(path, reading);
                }
            }
            _ => {
                let sketch = self.sketch(value);
                if self.world.is_known_secret(&sketch) {
                    self.part.trip(Guard::Secrets, sketch.real);
                }
                if !reading.quiet {
                    self.unresolved(Class::Read, value);
                }
            }
        }
    }

    fn read_path(&mut self, path: &str, reading: &Reading) {
        let place = self.world.place(path);
        self.check_connection(&place);
        if if reading.quiet { self.world.is_known_secret(&place) } else { self.world.is_secret(&place) } {
            self.part.trip(Guard::Secrets, &place.real);
        } else if reading.quiet {
            // It prints no contents, though a search still tells whether they match.
            if reading.recursive && reading.search.is_some() && self.world.entry(&place.real) == Some(Entry::Folder) {
                self.note_search(&place.real);
            }
        } else if self.world.entry(&place.real) == Some(Entry::File) {
            let may_hold_tokens = place.spellings().any(|path| self.world.may_hold_tokens(path))
                || self.world.is_users_own_script(&place);
            if may_hold_tokens && self.world.prints_token(&place.real, reading.search.as_ref()) {
                self.part.trip(Guard::Secrets, &place.real);
            }
        } else if reading.recursive {
            self.expose(&Listing { roots: vec![path.to_owned()], ..reading.filter.clone() }, reading);
        }
        self.part.reads.push(place.real.into());
    }

    fn read_listed(&mut self, value: &Value, listing: &Listing, reading: &Reading) {
        let (before, after) = value.text.split_once(HOLE).unwrap_or_default();
        self.check_names(listing);
        let mut listing = listing.clone();
        let folder = self.absolute(&Value::known(before)).filter(|_| before.ends_with('/') && !before.contains(".."));
        if listing.base != self.cwd || after.contains("..") || !before.is_empty() && folder.is_none() {
            return self.unresolved(Class::Read, value);
        }
        listing.roots.extend(folder);
        // A listed name may be a folder's, and then says nothing about the files in it.
        let names_files = listing.only_names && listing.names.iter().all(|name| name.starts_with("*."));
        let lists_no_folder = names_files || listing.kind == Some(Kind::Files);
        // A program follows the links that it is given, as to a folder that it then goes through.
        listing.reach.follows_links |= after.contains('/') || reading.recursive && !lists_no_folder;
        if after.contains('/') || reading.recursive && !lists_no_folder {
            (listing.only_names, listing.reach.depth, listing.reach.skips_hidden) = (false, None, false);
            listing.excluded.clear();
        }
        if after.contains('/') && !reading.recursive {
            (listing.names, listing.only_names) = (vec![world::file_name(after).to_owned()], true);
        } else if !after.is_empty() {
            listing.names.push(format!("*{}", world::file_name(after)));
        }
        if self.world.is_in_secret_folder(&self.sketch(value)) {
            self.part.trip(Guard::Secrets, value.shown());
        }
        self.expose(&listing, reading);
        self.part.reads.extend(listing.roots.iter().map(|root| PathBuf::from(self.world.place(root).real)));
    }

    fn expose(&mut self, listing: &Listing, reading: &Reading) {
        let found = self.world.exposed_secret(listing, reading.search.as_ref());
        self.report(Guard::Secrets, found);
        for root in &listing.roots {
            self.part.searched.push(Searched {
                folder: self.world.place(root).real.into(),
                names: if listing.only_names { listing.names.clone() } else { Vec::new() },
                skips_hidden: listing.reach.skips_hidden,
                depth: listing.reach.depth,
            });
        }
    }

    /// It may print any file below a folder.
    pub fn note_search(&mut self, folder: &str) {
        self.part.searched.push(Searched {
            folder: folder.into(),
            names: Vec::new(),
            skips_hidden: false,
            depth: None,
        });
    }

    /// Trips a guard on what a search found. A search that gave up may have missed anything.
    pub(super) fn report(&mut self, guard: Guard, found: Result<Option<String>, TooLarge>) {
        match found {
            Ok(None) => {}
            Ok(Some(path)) => self.part.trip(guard, path),
            Err(TooLarge(folder)) => self.part.trip(guard, format!("{folder} (too many files to check)")),
        }
    }

    pub fn check_names(&mut self, listing: &Listing) {
        match self.part.harmless_but_for_findings.then(|| self.world.misleading_name(listing)) {
            None | Some(Ok(None)) => {}
            Some(Ok(Some(path))) => {
                self.part.raise(Class::Read, format!("the name of {path} could be taken for a flag or another file"))
            }
            Some(Err(TooLarge(folder))) => {
                self.part.raise(Class::Read, format!("{folder} holds too many files to check their names"))
            }
        }
    }
}
