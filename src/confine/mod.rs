//! Runs an agent's shell calls inside walls that the kernel holds.
//!
//! The gate gives a call its [`Walls`], and `release` gives it a ticket. The shell wrapper redeems that ticket, and
//! [`Confiner::prepare`] then looks at the disk and makes the plan that the wrapper carries out.

mod aftermath;
mod bubblewrap;
mod downloads;
mod environment;
mod explain;
mod git;
mod launcher;
mod layout;
mod lists;
mod neighbours;
mod places;
mod policy;
mod private;
mod probe;
mod proxy;
mod seatbelt;
mod session;
mod shown;
mod site;
mod stamp;
mod survey;
mod tickets;
mod tokens;
mod watch;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use self::environment::Variables;
pub use self::explain::{Incident, Kept, notice};
pub use self::launcher::Launcher;
use self::layout::Layout;
use self::lists::LISTS;
use self::neighbours::Neighbours;
pub use self::places::Places;
use self::policy::{Exposure, Policy};
use self::private::Private;
pub use self::private::{bytes_in, folder_of as private_folder_of, remove as remove_private_folder};
pub use self::probe::probe;
pub use self::proxy::{Permit, Proxy};
use self::session::Quarters;
use self::site::{Inventory, Purpose};
pub use self::tickets::{Ticketed, Tickets};
use self::tokens::TokenFiles;
use self::watch::Watch;
use crate::call::{Access, Confinable, SessionId, ShellNeeds, Walls};
use crate::protocol::wrapper::{Inside, Plan, Redemption};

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
    pub kept: Kept,
    /// The checkout, if the call can write there. [`Confiner::end`] must then be called for it.
    pub watched: Option<PathBuf>,
}

/// Every method may block on the disk.
pub struct Confiner {
    /// Holds a folder for each session.
    folder: PathBuf,
    sessions: Mutex<HashMap<SessionId, Arc<Quarters>>>,
    watches: Mutex<HashMap<PathBuf, Arc<Mutex<Watch>>>>,
    neighbours: Neighbours,
    token_files: TokenFiles,
}

impl Confiner {
    /// Does no I/O.
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            sessions: Mutex::default(),
            watches: Mutex::default(),
            neighbours: Neighbours::default(),
            token_files: TokenFiles::default(),
        }
    }

    // Before a call.

    /// Looks through a checkout ahead of its first call.
    pub fn warm_up(&self, checkout: &Path, places: &Places) {
        self.watch_of(checkout, places).lock().site.take_inventory(Purpose::Reading, &self.token_files, &places.paths);
    }

    /// Makes the agents' folders in a project, as only what exists can be protected. An agent loads new hooks at once.
    pub fn make_agent_folders(checkout: &Path, start_folder: &Path, places: &Places) {
        for folder in [checkout, start_folder].into_iter().filter(|folder| folder.starts_with(checkout)) {
            for name in places.agent_folders() {
                // If it is there already, or the folder is read-only, there is nothing to do.
                _ = fs::create_dir(folder.join(name));
            }
        }
    }

    pub fn prepare(&self, job: &Job, places: &Places, launcher: &Launcher) -> Result<Prepared> {
        let checkout = &job.walls.project.worktree;
        let quarters = self.quarters_of(&job.walls.session_id);
        let confinable = places.confinable(checkout, job.start_folder);
        ensure!(confinable.includes(job.walls.access), "{}", confinable.obstacle().unwrap_or_default());
        ensure!(!launcher.program().starts_with(checkout), "bubblewrap itself lies in the project");
        let is_a_project = confinable == Confinable::Everything;

        // A read of what only a confined call has written needs that call's view.
        let walls = &mut job.walls.clone();
        let is_only_private = |path: &PathBuf| self.newer_private(walls, path, places).is_some();
        if walls.access == Access::Read && is_a_project && walls.named.iter().any(is_only_private) {
            walls.access = Access::Inspect;
        }
        let job = &Job { walls, ..*job };
        let can_write = walls.access >= Access::Work;

        let watch = self.watch_of(checkout, places);
        let mut watch = watch.lock();
        let inventory = if can_write {
            Self::make_agent_folders(checkout, job.start_folder, places);
            watch.inspect(&self.token_files, &places.paths)?
        } else if is_a_project {
            watch.site.take_inventory(Purpose::Reading, &self.token_files, &places.paths)
        } else {
            self.neighbours.inventory(checkout, &self.token_files, places)
        };
        ensure!(!can_write || !inventory.is_cut_short, "the project has too many folders to look through for secrets");
        watch.site.git_settings.refresh(checkout, &places.paths);

        let mut layout = Layout {
            job,
            places,
            inventory: &inventory,
            git_settings: &watch.site.git_settings,
            neighbours: &self.neighbours,
            token_files: &self.token_files,
            stand_ins: &quarters.stand_ins(),
            policy: Policy::default(),
            variables: Variables::new(&job.redemption.environment),
        };
        let temporary = quarters.temporary(places)?;
        if walls.access == Access::Read {
            layout.for_read()?;
        } else {
            layout.for_work(&private_home(walls, places)?, &temporary)?;
        }
        let written_git_folders = layout.writable_git_folders();
        let Layout { policy, variables, .. } = layout;
        let kept = kept_from(walls, &policy, &inventory, places);
        let plan = plan(job, policy, variables, launcher, quarters.namespace(launcher)?, &temporary, places);
        if can_write {
            watch.begin(&inventory, job.start_folder, written_git_folders);
        }
        Ok(Prepared { plan, kept, watched: can_write.then(|| checkout.clone()) })
    }

    // While confined calls run, and after.

    /// Sets aside what confined calls have planted in a checkout. Returns the new names.
    pub fn inspect(&self, checkout: &Path, places: &Places) -> Result<Vec<PathBuf>> {
        let Some(watch) = self.kept_watch(checkout) else { return Ok(Vec::new()) };
        let mut watch = watch.lock();
        watch.inspect(&self.token_files, &places.paths)?;
        Ok(watch.take_untold())
    }

    /// Takes the checkout's present settings for the user's own.
    pub fn accept(&self, checkout: &Path, places: &Places) {
        if let Some(watch) = self.kept_watch(checkout) {
            watch.lock().accept(&self.token_files, &places.paths);
        }
    }

    /// Whether a confined call that can write runs anywhere.
    pub fn keeps_any_watch(&self) -> bool {
        self.watches.lock().values().any(|watch| watch.try_lock().is_none_or(|watch| watch.is_kept()))
    }

    /// The last process of a call that could write has ended, and the checkout has been inspected.
    pub fn end(&self, checkout: &Path) {
        if let Some(watch) = self.kept_watch(checkout) {
            watch.lock().end();
        }
    }

    // What only confined calls have written.

    /// Where the file is kept that confined calls know by this path, if the real one is missing or older.
    pub fn private_copy(&self, walls: &Walls, path: &Path, places: &Places) -> Option<PathBuf> {
        self.newer_private(walls, path, places)?.locate(path)
    }

    /// Copies the temporary files that a call names to the real `/tmp`, since that call is to run unconfined.
    pub fn hand_out(&self, walls: &Walls, places: &Places) {
        let Some(quarters) = self.sessions.lock().get(&walls.session_id).cloned() else { return };
        for path in walls.named.iter().filter(|path| !path.starts_with(&places.home)) {
            quarters.hand_out(path, places);
        }
    }

    fn newer_private(&self, walls: &Walls, path: &Path, places: &Places) -> Option<Private> {
        let quarters = self.sessions.lock().get(&walls.session_id).cloned()?;
        if path.starts_with(&walls.project.worktree) {
            return None;
        }
        let private = if path.starts_with(&places.home) {
            let is_in_use = private::folder_of(&walls.project.root, &places.paths).exists();
            (is_in_use && !path.exists()).then(|| private_home(walls, places))?
        } else {
            path.starts_with(&places.temporary).then(|| quarters.temporary(places))?
        };
        private.ok().filter(|private| private.is_newer(path))
    }

    // Upkeep.

    /// Deletes the temporary files of every session but these.
    pub fn keep_only(&self, is_live: impl Fn(&SessionId) -> bool) {
        let mut sessions = self.sessions.lock();
        sessions.retain(|id, _| is_live(id));
        let folders = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let unused: Vec<_> =
            folders.filter(|folder| !sessions.values().any(|kept| kept.folder() == folder.path())).collect();
        drop(sessions);
        for folder in unused {
            if let Err(error) = private::remove(&folder.path()) {
                tracing::warn!("cannot delete {}: {error}", folder.path().display());
            }
        }
    }

    fn quarters_of(&self, session: &SessionId) -> Arc<Quarters> {
        let new = || Arc::new(Quarters::new(self.folder.join(crate::platform::random_key())));
        self.sessions.lock().entry(session.clone()).or_insert_with(new).clone()
    }

    fn watch_of(&self, checkout: &Path, places: &Places) -> Arc<Mutex<Watch>> {
        let mut watches = self.watches.lock();
        if watches.len() >= MOST_CHECKOUTS {
            watches.retain(|_, watch| Arc::strong_count(watch) > 1 || watch.lock().is_kept());
        }
        let new = || Arc::new(Mutex::new(Watch::new(checkout, places.agent_folders())));
        watches.entry(checkout.to_owned()).or_insert_with(new).clone()
    }

    fn kept_watch(&self, checkout: &Path) -> Option<Arc<Mutex<Watch>>> {
        let watch = self.watches.lock().get(checkout).cloned()?;
        let is_kept = watch.lock().is_kept();
        is_kept.then_some(watch)
    }
}

fn private_home(walls: &Walls, places: &Places) -> Result<Private> {
    Private::open(&places.home, private::folder_of(&walls.project.root, &places.paths).join("home"))
}

fn kept_from(walls: &Walls, policy: &Policy, inventory: &Inventory, places: &Places) -> Kept {
    let hidden = inventory.secrets.iter().filter(|secret| policy.exposures.get(*secret) == Some(&Exposure::Hidden));
    Kept {
        can_write: walls.access >= Access::Work,
        can_write_git: walls.access == Access::WorkWithGit,
        has_private_home: walls.access != Access::Read,
        checkout: walls.project.worktree.clone(),
        home: places.home.clone(),
        secrets: hidden.cloned().collect(),
        unkept: walls.unkept.clone(),
    }
}

fn plan(
    job: &Job,
    mut policy: Policy,
    mut variables: Variables,
    launcher: &Launcher,
    namespace: Option<OsString>,
    temporary: &Private,
    places: &Places,
) -> Plan {
    let walls = job.walls;
    let is_read = walls.access == Access::Read;
    let script = &job.redemption.script;
    // A read may test whether a token is set. The gate would have asked if it printed one.
    let is_kept = |name: &str| {
        walls.openings.env.iter().any(|kept| kept == name)
            || (job.is_excepted)(name)
            || (is_read && script.contains(name))
    };
    variables.drop_secrets(&is_kept);
    if !is_read || !script.contains("TMPDIR") {
        let folder = launcher.temporary_folder(&mut policy, temporary, is_read);
        variables.set("TMPPREFIX", folder.join("zsh"));
        variables.set("TMPDIR", folder);
    }
    if let (Launcher::Seatbelt, Exposure::Private(store)) = (launcher, policy.exposure(&places.home)) {
        variables.set("HOME", store);
    }
    if walls.access == Access::WorkWithGit {
        // Such a call leaves nothing running, and that would cut git's housekeeping short.
        variables.add_git_setting("gc.autoDetach", "false");
        variables.add_git_setting("maintenance.autoDetach", "false");
    }
    policy.sockets.extend(LISTS.sockets.paths(&places.home).chain(walls.openings.sockets.iter().cloned()));

    let words = |paths: &mut dyn Iterator<Item = &PathBuf>| paths.map(OsString::from).collect();
    let lies_in_closed = |path: &&PathBuf| path.ancestors().any(|above| policy.closed.contains(above));
    Plan {
        launcher: launcher.command(&policy, !is_read, &places.shim, job.redemption.folder.as_ref()),
        namespace,
        has_network: !is_read,
        inside: Inside {
            environment: variables.into_environment(),
            closed: words(&mut policy.closed.iter()),
            reopened: words(&mut policy.reopened.iter().filter(lies_in_closed).chain(policy.writable())),
            writable: words(&mut policy.writable()),
            sockets: words(&mut policy.sockets.iter()),
            needs_a_socket: !walls.openings.sockets.is_empty(),
            may_linger: walls.access == Access::Work,
        },
    }
}
