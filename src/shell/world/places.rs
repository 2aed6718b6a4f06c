//! Tells whether a place is secret, holds settings, belongs to cube, or must never be wiped.

use super::lists::{PathList, Route};
use super::{LISTS, Place, World, below, file_name, text_of, without_second_root};
use crate::shell::{Entry, wildcard};

/// The folders that matter, in lower case, each as given and with its links followed.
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

struct Landmark(Vec<String>);

impl Landmark {
    fn holds<'p>(&self, path: &'p str) -> Option<&'p str> {
        self.0.iter().find_map(|folder| below(path, folder))
    }

    fn lies_in(&self, folder: &str) -> bool {
        self.0.iter().any(|path| below(path, folder).is_some())
    }
}

impl World<'_> {
    fn landmarks(&self) -> &Landmarks {
        self.landmarks.get_or_init(|| {
            let landmark = |path| Landmark(self.place(&text_of(path)).spellings().map(str::to_lowercase).collect());
            let paths = self.context.paths;
            let agents = self.context.agents.iter().map(|agent| AgentLandmark {
                folder: landmark(&agent.user_folder),
                readable: agent.readable.join(" ").into(),
                working_files: agent.working_files.join(" ").into(),
            });
            Landmarks {
                home: landmark(&paths.home),
                project: landmark(self.context.project),
                agents: agents.collect(),
                config: landmark(&paths.config),
                data: landmark(&paths.data),
                state: landmark(&paths.state),
                socket: landmark(&paths.socket),
                database: self.context.database.map_or(Landmark(Vec::new()), landmark),
            }
        })
    }

    fn any_spelling(&self, place: &Place, test: impl Fn(&str, &Route) -> bool) -> bool {
        place.spellings().any(|path| self.test_path(path, &test))
    }

    fn test_path(&self, path: &str, test: impl Fn(&str, &Route) -> bool) -> bool {
        let path = without_second_root(path).to_lowercase();
        // On macOS, /etc and /var are links into /private.
        let is_linked = |rest: &&str| ["/etc/", "/var/db/", "/var/run/"].iter().any(|top| rest.starts_with(top));
        let path = path.strip_prefix("/private").filter(is_linked).unwrap_or(&path);
        let homes = &self.landmarks().home.0;
        let home = homes.iter().find(|home| below(path, home).is_some()).unwrap_or(&homes[0]);
        test(path, &Route::new(path, home))
    }

    /// A project at or above home, or one that holds an agent's own folder, vouches for nothing.
    fn in_project(&self, path: &str) -> bool {
        let Landmarks { project, home, agents, .. } = self.landmarks();
        let is_too_wide =
            |folder: &String| home.lies_in(folder) || agents.iter().any(|agent| agent.folder.lies_in(folder));
        project.holds(path).is_some() && !project.0.iter().any(is_too_wide)
    }

    pub fn is_in_project(&self, path: &str) -> bool {
        self.in_project(&path.to_lowercase())
    }

    /// Whether the session's checkout is this folder, or lies in it.
    pub fn holds_project(&self, folder: &str) -> bool {
        self.landmarks().project.lies_in(&folder.to_lowercase())
    }

    pub fn is_in_home(&self, path: &str) -> bool {
        self.landmarks().home.holds(&path.to_lowercase()).is_some()
    }

    pub fn is_secret(&self, place: &Place) -> bool {
        self.is_known_secret(place) || self.any_spelling(place, |path, route| self.is_private(path, route))
    }

    /// Secret by its name or its folder, and not merely hidden under home.
    pub fn is_known_secret(&self, place: &Place) -> bool {
        let name_is_secret = |path| match file_name(path) {
            name if wildcard::is_pattern(name) => LISTS.aims_at_secrets(name),
            // A virtual environment is often called `.env`.
            name => LISTS.is_secret_name(name) && self.entry(&place.real) != Some(Entry::Folder),
        };
        place.spellings().any(name_is_secret) || self.is_in_secret_folder(place)
    }

    pub fn is_in_secret_folder(&self, place: &Place) -> bool {
        self.any_spelling(place, |path, route| self.is_listed_secret(path, route))
    }

    /// By its text alone.
    pub fn is_listed_secret_path(&self, path: &str) -> bool {
        self.test_path(path, |path, route| self.is_listed_secret(path, route))
    }

    pub(super) fn lies_in_secret_place(&self, path: &str) -> bool {
        self.test_path(path, |path, route| self.is_listed_secret(path, route) || self.is_private(path, route))
    }

    fn is_listed_secret(&self, path: &str, route: &Route) -> bool {
        let Landmarks { data, database, .. } = self.landmarks();
        let listed = &LISTS.secret_paths;
        (if wildcard::is_pattern(path) { listed.may_cover(route) } else { listed.covers(route) })
            || data.holds(path).is_some_and(|rest| below(rest, "models").is_none())
            || database.0.iter().any(|file| path.starts_with(file))
            || LISTS.disks.covers(route)
            || LISTS.is_filed_as_secret(path)
            || self.is_linked_secret(path)
    }

    fn is_private(&self, path: &str, route: &Route) -> bool {
        let Landmarks { agents, config, state, .. } = self.landmarks();
        if self.in_project(path) || config.holds(path).is_some() {
            return false;
        }
        for agent in agents {
            if let Some(rest) = agent.folder.holds(path) {
                return !agent.readable.covers_relative(rest);
            }
        }
        let hidden = route.in_home().and_then(|names| names.first()).is_some_and(|name| name.starts_with('.'));
        let is_kept_by_programs = hidden || LISTS.private_folders.covers(route);
        state.holds(path).is_some()
            || is_kept_by_programs && !LISTS.harmless_hidden.covers(route) && !LISTS.package_caches.covers(route)
    }

    pub(super) fn is_package_cache(&self, folder: &str) -> bool {
        self.test_path(folder, |_, route| LISTS.package_caches.covers(route))
    }

    /// Whether a whole home folder lies at or below it.
    pub(super) fn holds_a_home(&self, place: &Place) -> bool {
        self.any_spelling(place, |path, route| {
            self.landmarks().home.lies_in(path)
                || route.in_home().is_some_and(<[_]>::is_empty)
                || matches!(route.names.as_slice(), ["home" | "users" | "proc"] | ["proc", _])
        })
    }

    /// With `as_tree`, the folders that hold settings count too, since replacing one replaces them.
    pub fn is_settings(&self, place: &Place, as_tree: bool) -> bool {
        let Landmarks { agents, config, data, state, database, home, .. } = self.landmarks();
        let is_listed = self.any_spelling(place, |path, route| {
            let holds_own = || {
                let mut own_folders = agents.iter().map(|agent| &agent.folder).chain([config, data, state]);
                own_folders.any(|own| own.lies_in(path)) && !home.lies_in(path)
            };
            let is_agents_setting = |agent: &AgentLandmark| {
                let rest = agent.folder.holds(path);
                rest.is_some_and(|rest| !agent.working_files.covers_relative(rest) && !self.in_project(path))
            };
            let is_agents_project_folder =
                self.context.agents.iter().any(|agent| agent.project_folder == file_name(path));
            LISTS.settings.covers(route)
                || [config, data, state].iter().any(|own| own.holds(path).is_some())
                || database.0.iter().any(|file| path.starts_with(file))
                || agents.iter().any(is_agents_setting)
                || as_tree && (is_agents_project_folder || file_name(path) == ".git" || holds_own())
        });
        is_listed || self.is_linked_setting(place, as_tree)
    }

    pub fn is_socket(&self, place: &Place) -> bool {
        self.any_spelling(place, |path, _| self.landmarks().socket.holds(path).is_some())
    }

    pub fn is_vital_file(&self, place: &Place) -> bool {
        self.any_spelling(place, |_, route| LISTS.vital_files.covers(route))
    }

    pub fn is_disk(&self, place: &Place) -> bool {
        self.any_spelling(place, |_, route| LISTS.disks.covers(route))
    }

    /// `/`, a system folder, or home. Some are often handed to a user, so only deleting them counts.
    pub fn is_vital(&self, place: &Place, deleting: bool) -> bool {
        let is_listed = |route: &Route| {
            LISTS.system_folders.names_exactly(route) || deleting && LISTS.software_folders.names_exactly(route)
        };
        self.test_path(&place.real, |path, route| self.landmarks().home.lies_in(path) || is_listed(route))
            // Where /bin is a link to /usr/bin, removing the link is as bad.
            || self.test_path(&place.written, |_, route| route.names.len() == 1 && is_listed(route))
    }
}
