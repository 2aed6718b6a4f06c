//! Records what a part does to a path, and trips the guards that depend on where the path leads.

mod changes;
mod losses;
mod reads;

use std::path::PathBuf;
use std::rc::Rc;

pub use self::reads::Reading;
use crate::call::Class;
use crate::shell::value::{Gap, HOLE, Listing, Taint, Value};
use crate::shell::world::{self, MAX_PATH, Place, TooLarge, World};
pub use crate::shell::world::{Alteration, Extent};
use crate::shell::{Entry, Guard, Part, Searched, wildcard};

/// What a process substitution expands to.
pub const PIPE: &str = "/dev/fd/63";
/// Only this many pieces of one argument are tried as paths.
const MAX_MENTIONED_PIECES: usize = 8;

/// A part while it is being analysed, with the folder that its paths start from.
pub struct Step<'a> {
    pub world: &'a World<'a>,
    pub part: Part,
    pub cwd: Option<Rc<str>>,
}

/// What a program may do to a path that one of its arguments mentions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    OnlyReads,
    MayChange,
}

/// Whether writing to the path changes nothing.
pub fn is_sink(path: &str) -> bool {
    matches!(path, "/dev/null" | "/dev/stdout" | "/dev/stderr" | "/dev/fd/1" | "/dev/fd/2" | PIPE)
}

impl<'a> Step<'a> {
    pub fn new(world: &'a World<'a>, part: Part, cwd: Option<Rc<str>>) -> Self {
        let mut step = Self { world, part, cwd: None };
        step.move_to(cwd);
        step
    }

    pub fn move_to(&mut self, cwd: Option<Rc<str>>) {
        self.cwd = cwd;
        self.part.folder = self.real_cwd().map(PathBuf::from);
    }

    /// The current folder with its links followed, if it is known.
    pub fn real_cwd(&self) -> Option<String> {
        let cwd = self.cwd.as_deref()?;
        Some(self.world.real_folder(cwd))
    }

    /// The path, if it is known.
    pub fn absolute(&self, value: &Value) -> Option<String> {
        let text = value.literal()?;
        if text.len() > MAX_PATH {
            return None;
        }
        world::absolute(self.cwd.as_deref(), text)
    }

    /// Where the path leads, if it is known.
    pub fn place(&self, value: &Value) -> Option<Place> {
        let path = self.absolute(value)?;
        Some(self.world.place(&path))
    }

    /// What is on the disk at the path, without following a link there.
    pub fn entry(&self, value: &Value) -> Option<Entry> {
        let path = self.absolute(value)?;
        self.world.entry(&path)
    }

    pub fn is_file(&self, value: &Value) -> bool {
        self.entry(value) == Some(Entry::File)
    }

    /// The folder, if the value comes from a glob that takes everything in one.
    pub fn swept_folder(&self, value: &Value) -> Option<String> {
        if !value.sweeps {
            return None;
        }
        let path = world::tidy(&self.absolute(value)?);
        Some(world::parent(&path).to_owned())
    }

    /// What can be said of a path that is not known, with a stand-in for each hole.
    fn approximate_place(&self, value: &Value) -> Place {
        let excess = value.text.len().saturating_sub(MAX_PATH);
        let text = &value.text[value.text.floor_char_boundary(excess)..];
        let cwd = match self.cwd.as_deref() {
            Some(cwd) if !text.starts_with(HOLE) => cwd,
            _ => "/…",
        };
        let stand_in = if matches!(value.gap, Gap::Name) { "*" } else { "…" };
        let path = world::absolute(Some(cwd), &text.replace(HOLE, stand_in)).unwrap_or_default();
        let path = world::tidy(&path);
        Place { written: path.clone(), real: path }
    }

    /// Records that the part acts on something that cannot be worked out.
    pub fn unresolved(&mut self, class: Class, value: &Value) {
        self.part.unlisted_changes = true;
        self.part.raise(class, format!("cannot tell what {} stands for", value.shown()));
    }

    /// Records that the part reads a file, or the files below a folder.
    pub fn read(&mut self, value: &Value, reading: &Reading) {
        reads::read(self, value, reading);
    }

    /// Records that the part changes a file, or makes it.
    pub fn write(&mut self, value: &Value) {
        changes::write(self, value, Extent::Single);
    }

    /// Records that the part puts a whole entry there, which may be a folder and replaces even a device.
    pub fn replace(&mut self, value: &Value) {
        changes::write(self, value, Extent::Tree);
    }

    /// Records that the part changes a file in a way that can show what it held.
    pub fn edit(&mut self, value: &Value) {
        self.write(value);
        let Some(place) = self.place(value) else { return };
        if self.world.is_known_secret(&place) {
            self.part.trip(Guard::Secrets, place.real);
        }
    }

    /// A file tool deletes a file, or moves it away.
    pub fn remove(&mut self, value: &Value) {
        let removed = self.alter(value, Alteration::Delete, Extent::Single);
        self.part.deletes.extend(removed);
        // Under another name, a secret could be read unasked.
        if let Some(place) = self.place(value).filter(|place| self.world.is_known_secret(place)) {
            self.part.trip(Guard::Secrets, place.real);
        }
    }

    /// Checks an entry that the part deletes, moves, or gives an owner or a mode. Returns its path, if that is known.
    pub fn alter(&mut self, value: &Value, alteration: Alteration, extent: Extent) -> Option<PathBuf> {
        changes::alter(self, value, alteration, extent)
    }

    /// Checks an argument whose use is not known. Any piece of it may be a path: `--key=a`, `@a`, `UNIX-CONNECT:a`.
    pub fn mention(&mut self, value: &Value, access: Access) {
        let text = &value.text;
        let is_address = text.contains("://") && !text.starts_with("file") && !text.starts_with("unix");
        let is_prose = text.contains(['\n', ' ']) && !text.starts_with('/');
        if is_address || is_prose || text.len() > MAX_PATH {
            return;
        }
        let pieces = text.split(['=', ':', '@', ',', '<']).filter(|piece| !piece.is_empty());
        for piece in pieces.take(MAX_MENTIONED_PIECES) {
            let piece = value.with_text(&self.world.expand_home(piece));
            let place = self.place(&piece).unwrap_or_else(|| self.approximate_place(&piece));
            let is_file = self.world.entry(&place.real) == Some(Entry::File);
            // `user.key` is more often a setting than a file.
            let is_path = is_file || piece.text.contains('/') || piece.text.starts_with('.') || text.contains('@');
            if is_path && piece.literal().is_some() {
                self.note_named(&place, access);
            }
            if self.world.is_socket(&place) {
                self.part.trip(Guard::DriveCube, place.real);
            } else if is_path && self.world.is_known_secret(&place) {
                self.part.trip(Guard::Secrets, place.real);
            } else if access == Access::MayChange && is_path && self.world.is_settings(&place, Extent::Single) {
                self.part.trip(Guard::Settings, place.real);
            } else if is_file && !wildcard::is_pattern(&piece.text) {
                self.part.reads.push(place.real.into());
            }
        }
    }

    fn note_named(&mut self, place: &Place, access: Access) {
        if self.cwd.is_none() || self.world.is_in_project(&place.real) {
            return;
        }
        self.part.needs.named.push(PathBuf::from(&place.real));
        if access == Access::MayChange {
            self.part.needs.may_change.push(PathBuf::from(&place.real));
        }
    }

    /// Checks whether opening the path talks to another host, or to cube.
    fn check_connection(&mut self, place: &Place) {
        let is_network = ["/dev/tcp/", "/dev/udp/", "/inet"].iter().any(|start| place.written.starts_with(start));
        if is_network {
            self.part.raise(Class::Exec, "opens a network connection");
        } else if self.world.is_socket(place) {
            self.part.trip(Guard::DriveCube, &place.real);
        }
    }

    /// Checks that no listed name could be taken for a flag or for another file.
    pub fn check_names(&mut self, listing: &Listing) {
        if !self.part.harmless_but_for_findings {
            return;
        }
        let reason = match self.world.misleading_name(listing) {
            Ok(None) => return,
            Ok(Some(path)) => format!("the name of {path} could be taken for a flag or another file"),
            Err(TooLarge(folder)) => format!("{folder} holds too many files to check their names"),
        };
        self.part.raise(Class::Read, reason);
    }

    /// Records that the part may print any file below a folder.
    pub fn note_search(&mut self, folder: &str) {
        let searched = Searched { folder: folder.into(), names: Vec::new(), skips_hidden: false, depth: None };
        self.part.searched.push(searched);
    }

    /// Trips a guard on what a search found. A search that gave up may have missed anything.
    fn trip_if_found(&mut self, guard: Guard, found: Result<Option<String>, TooLarge>) {
        match found {
            Ok(None) => {}
            Ok(Some(path)) => self.part.trip(guard, path),
            Err(TooLarge(folder)) => self.part.trip(guard, format!("{folder} (too many files to check)")),
        }
    }

    /// Remembers that a file is filled from `source`, if that is a download.
    pub fn save_download(&self, file: &Value, source: &Taint) {
        if source.downloads.is_empty() {
            return;
        }
        if let Some(key) = self.download_key(file) {
            self.world.downloads.borrow_mut().insert(key, source.clone());
        }
    }

    fn forget_download(&self, replaced: &Value) {
        if self.world.downloads.borrow().is_empty() {
            return;
        }
        if let Some(key) = self.download_key(replaced) {
            self.world.downloads.borrow_mut().remove(&key);
        }
    }

    /// Unknown text, with the addresses that this command line has filled the file from.
    pub fn contents(&self, file: &Value) -> Value {
        let mut contents = Value::unknown();
        let saved = self.world.downloads.borrow();
        if !saved.is_empty()
            && let Some(key) = self.download_key(file)
            && let Some(source) = saved.get(&key)
        {
            contents.taint = source.clone();
        }
        contents
    }

    /// Records that the file is run as shell text.
    pub fn run_file(&mut self, file: &Value) {
        let code = self.contents(file);
        self.part.runs_downloads_in(&code);
    }

    /// The name under which a saved download is remembered. `None` for a device or a stream.
    fn download_key(&self, file: &Value) -> Option<String> {
        let Some(place) = self.place(file) else {
            // A path that is not known, such as `"$tmp"`, goes by how it is written.
            let written = file.written.as_deref()?;
            return Some(written.replace(['"', '{', '}'], ""));
        };
        if place.real.starts_with("/dev/") || file.is("-") {
            return None;
        }
        Some(place.real)
    }
}
