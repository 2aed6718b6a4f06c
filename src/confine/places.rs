//! The places on this machine that every call's walls are built around.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access, getuid};

use crate::call::{AgentFiles, Confinable};
use crate::config::Paths;
use crate::shell::sensitive;

/// All with their links followed, as far as they exist.
pub struct Places {
    pub paths: Paths,
    pub home: PathBuf,
    pub temporary: PathBuf,
    pub database: PathBuf,
    pub shim: PathBuf,
    pub agents: Vec<AgentFiles>,
}

pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl Places {
    pub fn new(paths: &Paths, database: &Path, shim: &Path, mut agents: Vec<AgentFiles>) -> Self {
        for agent in &mut agents {
            agent.user_folder = real(&agent.user_folder);
        }
        Self {
            paths: paths.clone(),
            home: real(&paths.home),
            temporary: real(Path::new("/tmp")),
            database: real(database),
            shim: real(shim),
            agents,
        }
    }

    /// The names of the agents' folders in a project.
    pub fn agent_folders(&self) -> Vec<&'static str> {
        self.agents.iter().map(|agent| agent.project_folder).collect()
    }

    /// Which calls can be confined in this checkout, for an agent that was started in `start_folder`.
    pub fn confinable(&self, checkout: &Path, start_folder: &Path) -> Confinable {
        let Paths { config, data, state, socket, .. } = &self.paths;
        let is_anothers = fs::metadata(checkout).is_ok_and(|folder| folder.uid() != getuid().as_raw());
        if getuid().is_root() && is_anothers {
            return Confinable::Nothing(
                "the project belongs to another user, and inside the walls root has no special rights".into(),
            );
        }
        if self.home.starts_with(checkout) || self.temporary.starts_with(checkout) || self.home.parent().is_none() {
            return Confinable::OnlyReads(
                "the project is or holds your home or /tmp; start the agent in a folder below".into(),
            );
        }
        let cubes = [config, data, state, socket, &self.database, &self.shim].map(|path| real(path));
        let own_places = cubes.iter().chain(self.agents.iter().map(|agent| &agent.user_folder));
        if let Some(place) =
            own_places.into_iter().find(|place| place.starts_with(checkout) || checkout.starts_with(place))
        {
            return Confinable::OnlyReads(format!(
                "the project overlaps {}, which must stay out of reach",
                self.paths.abbreviate(place)
            ));
        }
        let names = self.agent_folders().into_iter().chain([".git"]);
        let mut entries = names.flat_map(|name| [checkout.join(name), start_folder.join(name)]);
        match entries.find(|entry| entry.is_symlink()) {
            Some(link) => {
                Confinable::OnlyReads(format!("{} is a link, which a call could replace", self.paths.abbreviate(&link)))
            }
            None => Confinable::Everything,
        }
    }

    /// The files and folders that are secret by their place, and that the user could read.
    pub fn secrets(&self) -> Vec<PathBuf> {
        let mut places = sensitive::secret_places(&self.home);
        places.extend([self.paths.data.clone(), self.database.clone()]);
        for ending in ["-wal", "-shm"] {
            let mut beside = self.database.clone().into_os_string();
            beside.push(ending);
            places.push(beside.into());
        }
        let readable = places.iter().filter(|place| access(*place, AccessFlags::R_OK).is_ok());
        readable.map(|place| real(place)).collect()
    }

    /// The folders in which programs keep what is theirs. Only what is known to be harmless there is opened.
    pub fn private_outside_home(&self) -> Vec<PathBuf> {
        let runtime = PathBuf::from(format!("/run/user/{}", getuid()));
        let of_agents = self.agents.iter().map(|agent| agent.user_folder.clone());
        [real(&self.paths.state), runtime].into_iter().chain(of_agents).filter(|folder| folder.exists()).collect()
    }

    /// Whether the path lies in a hidden entry of home, or in another folder that programs keep for themselves.
    pub fn is_private(&self, path: &Path) -> bool {
        let first_in_home = path.strip_prefix(&self.home).ok().and_then(|rest| rest.iter().next());
        let is_hidden = first_in_home.is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let others = [self.private_outside_home(), sensitive::private_folders(&self.home)].concat();
        is_hidden || others.iter().any(|folder| path.starts_with(folder))
    }

    /// The entry of an agent's own folder that holds this path, if it is one that may be read unasked.
    pub fn readable_of_agent(&self, path: &Path) -> Option<PathBuf> {
        self.agents.iter().find_map(|agent| {
            let rest = path.strip_prefix(&agent.user_folder).ok()?;
            let fits = |entry: &&&str| {
                let mut names = rest.iter();
                entry.split('/').all(|wanted| names.next().is_some_and(|name| wanted == "*" || name == wanted))
            };
            let entry = agent.readable.iter().find(fits)?;
            Some(agent.user_folder.join(rest.iter().take(entry.split('/').count()).collect::<PathBuf>()))
        })
    }
}
