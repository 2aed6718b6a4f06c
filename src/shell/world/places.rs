//! Tells whether a place is secret, holds settings, belongs to cube, or must never be wiped.

use std::path::Path;

use super::lists::{PathList, SplitPath};
use super::paths::without_second_root;
use super::{Alteration, Extent, LISTS, Place, World, below, file_name, links, text_of};
use crate::shell::{Entry, wildcard};

/// On macOS, /etc and /var are links into /private.
const LINKED_INTO_PRIVATE: [&str; 3] = ["/etc/", "/var/db/", "/var/run/"];

/// The folders that matter. Every path that is compared with them must be in lower case.
pub struct Landmarks {
    home: Landmark,
    project: Landmark,
    agents: Vec<AgentLandmark>,
    config: Landmark,
    data: Landmark,
    state: Landmark,
    socket: Landmark,
    database: Landmark,
}

/// An agent's folder in the user's home.
struct AgentLandmark {
    folder: Landmark,
    readable: PathList,
    working_files: PathList,
}

/// One folder or file in lower case, with its links followed and as given.
#[derive(Default)]
struct Landmark {
    spellings: Vec<String>,
}

impl Landmark {
    fn find(world: &World, path: &Path) -> Self {
        let place = world.place(&text_of(path));
        Self { spellings: place.spellings().map(str::to_lowercase).collect() }
    }

    /// The rest of a path that is, or lies in, this folder.
    fn rest_of<'p>(&self, path: &'p str) -> Option<&'p str> {
        self.spellings.iter().find_map(|folder| below(path, folder))
    }

    fn holds(&self, path: &str) -> bool {
        self.rest_of(path).is_some()
    }

    fn lies_in(&self, folder: &str) -> bool {
        self.spellings.iter().any(|path| below(path, folder).is_some())
    }
}

impl Landmarks {
    pub fn find(world: &World) -> Self {
        let context = world.context;
        let find = |path| Landmark::find(world, path);
        let agents = context.agents.iter().map(|agent| AgentLandmark {
            folder: find(&agent.user_folder),
            readable: agent.readable.join(" ").into(),
            working_files: agent.working_files.join(" ").into(),
        });
        Self {
            home: find(&context.paths.home),
            project: find(context.project),
            agents: agents.collect(),
            config: find(&context.paths.config),
            data: find(&context.paths.data),
            state: find(&context.paths.state),
            socket: find(&context.paths.socket),
            database: context.database.map(find).unwrap_or_default(),
        }
    }

    /// A project at or above home, or one that holds an agent's own folder, does not make its files ordinary.
    pub fn is_in_project(&self, path: &str) -> bool {
        let is_too_wide =
            |folder: &String| self.home.lies_in(folder) || self.agents.iter().any(|agent| agent.folder.lies_in(folder));
        self.project.holds(path) && !self.project.spellings.iter().any(is_too_wide)
    }

    pub fn holds_project(&self, folder: &str) -> bool {
        self.project.lies_in(folder)
    }

    pub fn is_in_home(&self, path: &str) -> bool {
        self.home.holds(path)
    }

    /// The files that SQLite keeps beside the database, such as its log, start with the same name.
    fn is_database(&self, path: &str) -> bool {
        self.database.spellings.iter().any(|file| path.starts_with(file))
    }

    fn cubes_folders(&self) -> [&Landmark; 3] {
        [&self.config, &self.data, &self.state]
    }

    /// Whether programs keep their own files there, so that it may be secret though no list says so.
    fn is_private(&self, path: &SplitPath) -> bool {
        if self.is_in_project(path.text) || self.config.holds(path.text) {
            return false;
        }
        for agent in &self.agents {
            if let Some(rest) = agent.folder.rest_of(path.text) {
                return !agent.readable.covers_relative(rest);
            }
        }
        if self.state.holds(path.text) {
            return true;
        }
        let first_in_home = path.in_home().and_then(|names| names.first());
        let is_hidden = first_in_home.is_some_and(|name| name.starts_with('.'));
        let is_kept_by_programs = is_hidden || LISTS.private_folders.covers(path);
        is_kept_by_programs && !LISTS.harmless_hidden.covers(path) && !LISTS.package_caches.covers(path)
    }

    fn is_setting(&self, path: &SplitPath) -> bool {
        let is_cubes = self.cubes_folders().iter().any(|folder| folder.holds(path.text)) || self.is_database(path.text);
        is_cubes || LISTS.settings.covers(path) || self.is_agents_setting(path.text)
    }

    fn is_agents_setting(&self, path: &str) -> bool {
        let is_setting_of = |agent: &AgentLandmark| {
            agent.folder.rest_of(path).is_some_and(|rest| !agent.working_files.covers_relative(rest))
        };
        self.agents.iter().any(is_setting_of) && !self.is_in_project(path)
    }

    /// Whether the folder of cube or of an agent lies in this one, and home does not.
    fn holds_own_folder(&self, folder: &str) -> bool {
        let mut own_folders = self.agents.iter().map(|agent| &agent.folder).chain(self.cubes_folders());
        own_folders.any(|own| own.lies_in(folder)) && !self.home.lies_in(folder)
    }
}

/// Applies a test to a path, once that is spelt as the lists and the landmarks are.
fn test_path(world: &World, path: &str, test: impl Fn(&SplitPath) -> bool) -> bool {
    let lower_case = without_second_root(path).to_lowercase();
    let path = match lower_case.strip_prefix("/private") {
        Some(rest) if LINKED_INTO_PRIVATE.iter().any(|top| rest.starts_with(top)) => rest,
        _ => &lower_case,
    };
    let homes = &world.landmarks().home.spellings;
    let home = homes.iter().find(|home| below(path, home).is_some()).unwrap_or(&homes[0]);
    test(&SplitPath::new(path, home))
}

fn any_spelling(world: &World, place: &Place, test: impl Fn(&SplitPath) -> bool) -> bool {
    place.spellings().any(|path| test_path(world, path, &test))
}

pub fn is_covered_by(world: &World, place: &Place, list: &PathList) -> bool {
    any_spelling(world, place, |path| list.covers(path))
}

pub fn has_secret_name(world: &World, place: &Place) -> bool {
    let is_secret = |name: &str| {
        if wildcard::is_pattern(name) {
            return LISTS.aims_at_secrets(name);
        }
        // A virtual environment is often called `.env`.
        LISTS.is_secret_name(name) && world.entry(&place.real) != Some(Entry::Folder)
    };
    place.spellings().map(file_name).any(is_secret)
}

pub fn is_private(world: &World, place: &Place) -> bool {
    any_spelling(world, place, |path| world.landmarks().is_private(path))
}

pub fn is_listed_secret_path(world: &World, path: &str) -> bool {
    test_path(world, path, |path| is_listed_secret(world, path))
}

pub fn lies_in_secret_place(world: &World, path: &str) -> bool {
    test_path(world, path, |path| is_listed_secret(world, path) || world.landmarks().is_private(path))
}

fn is_listed_secret(world: &World, path: &SplitPath) -> bool {
    let landmarks = world.landmarks();
    let is_listed = if wildcard::is_pattern(path.text) {
        LISTS.secret_paths.may_cover(path)
    } else {
        LISTS.secret_paths.covers(path)
    };
    let is_cubes_data = landmarks.data.rest_of(path.text).is_some_and(|rest| below(rest, "models").is_none());
    is_listed
        || is_cubes_data
        || landmarks.is_database(path.text)
        || LISTS.disks.covers(path)
        || LISTS.is_filed_as_secret(path.text)
        || links::is_linked_secret(world, path.text)
}

pub fn is_package_cache(world: &World, folder: &str) -> bool {
    test_path(world, folder, |path| LISTS.package_caches.covers(path))
}

/// Whether a whole home folder lies at or below it.
pub fn holds_a_home(world: &World, place: &Place) -> bool {
    any_spelling(world, place, |path| {
        let holds_own_home = world.landmarks().home.lies_in(path.text);
        let is_a_home = path.in_home().is_some_and(|names| names.is_empty());
        let leads_to_homes = matches!(path.names.as_slice(), ["home" | "users" | "proc"] | ["proc", _]);
        holds_own_home || is_a_home || leads_to_homes
    })
}

/// For a tree, the folders that hold settings count too.
pub fn is_settings(world: &World, place: &Place, extent: Extent) -> bool {
    any_spelling(world, place, |path| {
        world.landmarks().is_setting(path) || (extent == Extent::Tree && holds_settings(world, path.text))
    })
}

fn holds_settings(world: &World, folder: &str) -> bool {
    let name = file_name(folder);
    let is_agents_project_folder = world.context.agents.iter().any(|agent| agent.project_folder == name);
    is_agents_project_folder || name == ".git" || world.landmarks().holds_own_folder(folder)
}

pub fn is_socket(world: &World, place: &Place) -> bool {
    any_spelling(world, place, |path| world.landmarks().socket.holds(path.text))
}

pub fn is_vital(world: &World, place: &Place, alteration: Alteration) -> bool {
    let is_deleted = alteration == Alteration::Delete;
    let is_listed = |path: &SplitPath| {
        LISTS.system_folders.names_exactly(path) || (is_deleted && LISTS.software_folders.names_exactly(path))
    };
    if test_path(world, &place.real, |path| world.landmarks().home.lies_in(path.text) || is_listed(path)) {
        return true;
    }
    // Where /bin is a link to /usr/bin, removing the link is as bad.
    test_path(world, &place.written, |path| path.names.len() == 1 && is_listed(path))
}
