//! Records what a part does to a path, and trips the guards that depend on where the path leads.

mod changes;
mod losses;
mod reads;

use std::rc::Rc;

pub use self::reads::Reading;
use crate::call::Class;
use crate::shell::value::{Gap, HOLE, Value};
use crate::shell::world::{self, MAX_PATH, Place, World};
use crate::shell::{Entry, Guard, Part, wildcard};

/// A part as it is being judged.
pub struct Step<'a> {
    pub world: &'a World<'a>,
    pub part: Part,
    pub cwd: Option<Rc<str>>,
}

/// Writing to these changes nothing.
pub fn is_sink(path: &str) -> bool {
    matches!(path, "/dev/null" | "/dev/stdout" | "/dev/stderr" | "/dev/fd/1" | "/dev/fd/2" | PIPE)
}

/// What a process substitution expands to.
pub const PIPE: &str = "/dev/fd/63";

impl<'a> Step<'a> {
    pub fn new(world: &'a World<'a>, part: Part, cwd: Option<Rc<str>>) -> Self {
        let mut step = Self { world, part, cwd: None };
        step.move_to(cwd);
        step
    }

    pub fn move_to(&mut self, cwd: Option<Rc<str>>) {
        self.part.folder = cwd.as_deref().map(|cwd| self.world.real_folder(cwd).into());
        self.cwd = cwd;
    }

    /// The path, if it is known.
    pub fn absolute(&self, value: &Value) -> Option<String> {
        world::absolute(self.cwd.as_deref(), value.literal().filter(|text| text.len() <= MAX_PATH)?)
    }

    /// The folder, if the value comes from a glob that takes everything in one.
    pub fn swept_folder(&self, value: &Value) -> Option<String> {
        self.absolute(value).filter(|_| value.sweeps).map(|path| world::parent(&world::tidy(&path)).to_owned())
    }

    /// What can be said of a path that is not known, with a stand-in for each hole.
    fn sketch(&self, value: &Value) -> Place {
        let text = &value.text[value.text.floor_char_boundary(value.text.len().saturating_sub(MAX_PATH))..];
        let cwd = self.cwd.as_deref().filter(|_| !text.starts_with(HOLE)).unwrap_or("/…");
        let stand_in = if matches!(value.gap, Gap::Name) { "*" } else { "…" };
        let path = world::tidy(&world::absolute(Some(cwd), &text.replace(HOLE, stand_in)).unwrap_or_default());
        Place { written: path.clone(), real: path }
    }

    pub fn unresolved(&mut self, class: Class, value: &Value) {
        self.part.unlisted_changes = true;
        self.part.raise(class, format!("cannot tell what {} stands for", value.shown()));
    }

    fn check_connection(&mut self, place: &Place) {
        if ["/dev/tcp/", "/dev/udp/", "/inet"].iter().any(|start| place.written.starts_with(start)) {
            self.part.raise(Class::Exec, "opens a network connection");
        } else if self.world.is_socket(place) {
            self.part.trip(Guard::DriveCube, &place.real);
        }
    }

    /// An argument whose use is not known. Any piece of it may be a path: `--key=a`, `@a`, `UNIX-CONNECT:a`.
    pub fn mention(&mut self, value: &Value, may_change: bool) {
        let is_address =
            value.text.contains("://") && !value.text.starts_with("file") && !value.text.starts_with("unix");
        if is_address || value.text.len() > MAX_PATH || value.text.contains(['\n', ' ']) && !value.text.starts_with('/')
        {
            return;
        }
        for piece in value.text.split(['=', ':', '@', ',', '<']).filter(|piece| !piece.is_empty()).take(8) {
            let piece = value.with_text(&self.world.expand_home(piece));
            let place = self.absolute(&piece).map_or_else(|| self.sketch(&piece), |path| self.world.place(&path));
            let is_file = self.world.entry(&place.real) == Some(Entry::File);
            // `user.key` is more often a setting than a file.
            let is_path =
                is_file || piece.text.contains('/') || piece.text.starts_with('.') || value.text.contains('@');
            if self.world.is_socket(&place) {
                self.part.trip(Guard::DriveCube, place.real);
            } else if is_path && self.world.is_known_secret(&place) {
                self.part.trip(Guard::Secrets, place.real);
            } else if may_change && is_path && self.world.is_settings(&place, false) {
                self.part.trip(Guard::Settings, place.real);
            } else if is_file && !wildcard::is_pattern(&piece.text) {
                self.part.reads.push(place.real.into());
            }
        }
    }
}
