//! Runs an agent's shell calls inside walls that the kernel holds.
//!
//! The gate gives a call its [`Walls`], and `release` gives it a ticket. The shell wrapper redeems that ticket, and
//! [`Confiner::prepare`] then looks at the disk and makes the plan that the wrapper carries out.

mod bubblewrap;
mod downloads;
mod environment;
mod explain;
mod git;
mod inventory;
mod launcher;
mod layout;
mod lists;
mod nearby;
mod places;
mod plan;
mod planted;
mod policy;
mod private;
mod probe;
mod proxy;
mod seatbelt;
mod session;
mod shown;
mod stamp;
mod survey;
mod tickets;
mod tokens;
mod watch;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::environment::Variables;
pub use self::explain::{Incident, Restrictions, notice};
use self::inventory::{Inventory, Purpose};
pub use self::launcher::Launcher;
use self::layout::{Layout, writable_git_folders};
use self::nearby::NearbyFolders;
pub use self::places::Places;
use self::plan::Planner;
use self::policy::{Exposure, Policy};
use self::private::Private;
pub use self::private::{bytes_in, first_stray_in, folder_of as private_folder_of};
pub use self::probe::probe;
pub use self::proxy::{Permit, Proxy};
use self::session::{HandedSpace, SessionSpace};
pub use self::tickets::{Ticketed, Tickets};
use self::tokens::TokenFiles;
use self::watch::{Watch, Writers};
use crate::call::{Access, Confinable, SessionId, ShellNeeds, Walls};
use crate::platform::handover::Passing;
use crate::protocol::wrapper::{Plan, Redemption};

/// Checkouts that no call is using are forgotten once there are this many.
const MOST_CHECKOUTS: usize = 64;

/// One call that is to run confined.
pub struct Job<'a> {
    pub walls: &'a Walls,
    pub redemption: &'a Redemption,
    pub shell: &'a ShellNeeds,
    /// Where the agent was started, and so reads its project's settings.
    pub start_folder: &'a Path,
    /// Whether the user has said that this file or variable is no secret.
    pub is_excepted: &'a dyn Fn(&str) -> bool,
}

pub struct Prepared {
    pub plan: Plan,
    pub restrictions: Restrictions,
    /// [`Confiner::end`] must be called for it.
    pub watched: Option<Watched>,
}

/// What a call can write, and is looked at until the call ends.
#[derive(Clone, Serialize, Deserialize)]
pub struct Watched {
    pub checkout: PathBuf,
    git_folders: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct HandedConfiner {
    sessions: Vec<(SessionId, HandedSpace)>,
    /// By checkout.
    writers: Vec<(PathBuf, Writers)>,
}

/// Every method may block on the disk.
pub struct Confiner {
    /// Holds a folder for each session.
    folder: PathBuf,
    sessions: Mutex<HashMap<SessionId, Arc<SessionSpace>>>,
    watches: Mutex<HashMap<PathBuf, Arc<Mutex<Watch>>>>,
    nearby: NearbyFolders,
    token_files: TokenFiles,
}

impl Confiner {
    /// Does no I/O.
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            sessions: Mutex::default(),
            watches: Mutex::default(),
            nearby: NearbyFolders::default(),
            token_files: TokenFiles::default(),
        }
    }

    // Before a call.

    /// Looks through a checkout ahead of its first call.
    pub fn warm_up(&self, checkout: &Path, places: &Places) {
        self.watch_of(checkout, places).lock().surveyed.take_inventory(
            Purpose::Reading,
            &self.token_files,
            &places.paths,
        );
    }

    /// Makes the folders of the agents that load new hooks at once, as only what exists can be protected.
    pub fn make_agent_folders(checkout: &Path, start_folder: &Path, places: &Places) {
        for folder in [checkout, start_folder].into_iter().filter(|folder| folder.starts_with(checkout)) {
            for agent in places.agents.iter().filter(|agent| agent.reloads_settings) {
                // If it is there already, or the folder is read-only, there is nothing to do.
                _ = fs::create_dir(folder.join(agent.project_folder));
            }
        }
    }

    pub fn prepare(&self, job: &Job, places: &Places, launcher: &Launcher) -> Result<Prepared> {
        let checkout = &job.walls.project.worktree;
        let confinable = places.confinable(checkout, job.start_folder);
        ensure!(confinable.includes(job.walls.access), "{}", confinable.obstacle().unwrap_or_default());
        ensure!(!launcher.program().starts_with(checkout), "bubblewrap itself lies in the project");
        if confinable != Confinable::Everything {
            // A folder such as home is too large to look through, and is only glanced at.
            let inventory = self.nearby.inventory(checkout, &self.token_files, places);
            return self.lay_out(job, &inventory, &mut self.watch_of(checkout, places).lock(), places, launcher);
        }

        let watch = self.watch_of(checkout, places);
        let mut watch = watch.lock();
        if job.walls.access < Access::Work {
            let inventory = watch.surveyed.take_inventory(Purpose::Reading, &self.token_files, &places.paths);
            let walls = &Walls { access: self.view_for_read(job.walls, places), ..job.walls.clone() };
            return self.lay_out(&Job { walls, ..*job }, &inventory, &mut watch, places, launcher);
        }
        Self::make_agent_folders(checkout, job.start_folder, places);
        let inventory = watch.inspect(&self.token_files, &places.paths)?;
        ensure!(!inventory.is_cut_short, "the project has too many folders to look through for secrets");
        let prepared = self.lay_out(job, &inventory, &mut watch, places, launcher)?;
        let git_folders = writable_git_folders(job.walls, &inventory);
        watch.begin(&inventory, job.start_folder, &git_folders);
        Ok(Prepared { watched: Some(Watched { checkout: checkout.clone(), git_folders }), ..prepared })
    }

    /// A read of what only confined calls have written needs their view. Either way it cannot write the project.
    fn view_for_read(&self, walls: &Walls, places: &Places) -> Access {
        let space = self.space_of(&walls.session_id);
        // A pattern that matches nothing in the real `/tmp` may match something in the session's.
        let may_be_private =
            |path: &PathBuf| path.starts_with(&places.temporary) && !path.exists() && space.has_files();
        let is_private = |path: &PathBuf| self.newer_private(walls, path, places).is_some();
        if walls.named.iter().any(|path| is_private(path) || may_be_private(path)) {
            Access::Inspect
        } else {
            walls.access
        }
    }

    fn lay_out(
        &self,
        job: &Job,
        inventory: &Inventory,
        watch: &mut Watch,
        places: &Places,
        launcher: &Launcher,
    ) -> Result<Prepared> {
        let walls = job.walls;
        let space = self.space_of(&walls.session_id);
        let git_settings = &mut watch.surveyed.git_settings;
        git_settings.refresh(&walls.project.worktree, &places.paths);
        let agents_variables = Variables::new(&job.redemption.environment);
        let layout = Layout {
            job,
            places,
            inventory,
            git_settings,
            nearby: &self.nearby,
            token_files: &self.token_files,
            stand_ins: &space.stand_ins(),
            variables: &agents_variables,
        };
        let (policy, variables) = match walls.access {
            Access::Read => (layout.for_read()?, agents_variables),
            _ => layout.for_work(&private_home(walls, places)?, &space.temporary(places)?)?,
        };
        let restrictions = restrictions_of(walls, &policy, inventory, places);
        let plan = Planner { job, places, launcher, space: &space }.plan(policy, variables)?;
        Ok(Prepared { plan, restrictions, watched: None })
    }

    // While confined calls run, and after.

    /// Sets aside what confined calls have planted in a checkout. Returns the new names.
    pub fn inspect(&self, checkout: &Path, places: &Places) -> Result<Vec<PathBuf>> {
        let Some(watch) = self.active_watch(checkout) else { return Ok(Vec::new()) };
        let mut watch = watch.lock();
        watch.inspect(&self.token_files, &places.paths)?;
        Ok(watch.take_untold())
    }

    /// Takes the checkout's present settings for the user's own.
    pub fn accept(&self, checkout: &Path, places: &Places) {
        if let Some(watch) = self.active_watch(checkout) {
            watch.lock().accept(&self.token_files, &places.paths);
        }
    }

    /// Whether a confined call that can write runs anywhere.
    pub fn watches_any_checkout(&self) -> bool {
        self.watches.lock().values().any(|watch| watch.try_lock().is_none_or(|watch| watch.is_active()))
    }

    /// The last process of a call that could write has ended, and the checkout has been inspected.
    pub fn end(&self, watched: Watched) {
        if let Some(watch) = self.active_watch(&watched.checkout) {
            watch.lock().end(&watched.git_folders);
        }
    }

    // What only confined calls have written.

    /// Where the file is kept that confined calls know by this path, if the real one is missing or older.
    pub fn private_copy(&self, walls: &Walls, path: &Path, places: &Places) -> Option<PathBuf> {
        self.newer_private(walls, path, places)?.locate(path)
    }

    /// Copies the temporary files that a call names to the real `/tmp`, since that call is to run unconfined.
    pub fn hand_out(&self, walls: &Walls, places: &Places) -> Result<()> {
        let Some(space) = self.sessions.lock().get(&walls.session_id).cloned() else { return Ok(()) };
        let mut temporary_files = walls.named.iter().filter(|path| !path.starts_with(&places.home));
        temporary_files.try_for_each(|path| space.hand_out(path, places))
    }

    /// The files that have been written since this time among the user's own folders, but only in the private home.
    pub fn strays(walls: &Walls, since: SystemTime, places: &Places) -> Vec<PathBuf> {
        let store = private::home_in(&private::folder_of(&walls.project.root, &places.paths));
        let strays = private::strays_in(&store).filter(|(_, written)| *written >= since);
        strays.map(|(path, _)| places.home.join(path)).collect()
    }

    fn newer_private(&self, walls: &Walls, path: &Path, places: &Places) -> Option<Private> {
        let space = self.sessions.lock().get(&walls.session_id).cloned()?;
        if path.starts_with(&walls.project.worktree) {
            return None;
        }
        let private = if path.starts_with(&places.home) {
            let is_in_use = private::folder_of(&walls.project.root, &places.paths).exists();
            (is_in_use && !path.exists()).then(|| private_home(walls, places))?
        } else {
            path.starts_with(&places.temporary).then(|| space.temporary(places))?
        };
        private.ok().filter(|private| private.is_newer(path))
    }

    // A restart.

    pub fn hand_over(&self, passing: &mut Passing) -> HandedConfiner {
        let writers =
            |(checkout, watch): (&PathBuf, &Arc<Mutex<Watch>>)| Some((checkout.clone(), watch.lock().writers.clone()?));
        HandedConfiner {
            sessions: self.sessions.lock().iter().map(|(id, space)| (id.clone(), space.hand_over(passing))).collect(),
            writers: self.watches.lock().iter().filter_map(writers).collect(),
        }
    }

    pub fn take_over(&self, handed: HandedConfiner, agent_folders: &[&'static str]) {
        for (id, space) in handed.sessions {
            self.sessions.lock().insert(id, Arc::new(SessionSpace::take_over(space)));
        }
        for (checkout, writers) in handed.writers {
            let mut watch = Watch::new(&checkout, agent_folders.to_vec());
            watch.writers = Some(writers);
            self.watches.lock().insert(checkout, Arc::new(Mutex::new(watch)));
        }
    }

    // Upkeep.

    /// Forgets every session but these. What the others left in their `/tmp` is deleted some days later.
    pub fn keep_only(&self, is_live: impl Fn(&SessionId) -> bool) {
        let mut sessions = self.sessions.lock();
        sessions.retain(|id, _| is_live(id));
        let folders = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let unused: Vec<_> = folders.filter(|folder| !sessions.values().any(|live| live.folder() == folder)).collect();
        drop(sessions);
        for folder in unused.into_iter().filter(|folder| SessionSpace::is_spent(folder)) {
            if let Err(error) = crate::platform::folders::remove(&folder) {
                tracing::warn!("cannot delete {}: {error}", folder.display());
            }
        }
    }

    fn space_of(&self, session: &SessionId) -> Arc<SessionSpace> {
        let new = || Arc::new(SessionSpace::new(self.folder.join(crate::platform::random_key())));
        self.sessions.lock().entry(session.clone()).or_insert_with(new).clone()
    }

    fn watch_of(&self, checkout: &Path, places: &Places) -> Arc<Mutex<Watch>> {
        let mut watches = self.watches.lock();
        if watches.len() >= MOST_CHECKOUTS {
            watches.retain(|_, watch| Arc::strong_count(watch) > 1 || watch.lock().is_active());
        }
        let new = || Arc::new(Mutex::new(Watch::new(checkout, places.agent_folders())));
        watches.entry(checkout.to_owned()).or_insert_with(new).clone()
    }

    fn active_watch(&self, checkout: &Path) -> Option<Arc<Mutex<Watch>>> {
        let watch = self.watches.lock().get(checkout).cloned()?;
        let is_active = watch.lock().is_active();
        is_active.then_some(watch)
    }
}

fn private_home(walls: &Walls, places: &Places) -> Result<Private> {
    Private::open(&places.home, private::home_in(&private::folder_of(&walls.project.root, &places.paths)))
}

fn restrictions_of(walls: &Walls, policy: &Policy, inventory: &Inventory, places: &Places) -> Restrictions {
    let hidden = inventory.secrets.iter().filter(|secret| policy.exposures.get(*secret) == Some(&Exposure::Hidden));
    Restrictions {
        access: walls.access,
        checkout: walls.project.worktree.clone(),
        home: places.home.clone(),
        secrets: hidden.cloned().collect(),
        unkept: walls.unkept.clone(),
    }
}
