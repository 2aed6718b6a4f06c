//! Who is who: which session a hook belongs to, and whether a process is an agent's. Any thread may ask.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use crate::agent::claude::launch::{self, SETTINGS_VARIABLE};
use crate::call::{PermissionMode, StartedWith};
use crate::mux::PaneId;
use crate::platform::process;
use crate::project::Project;

#[derive(Debug, Clone, Default)]
pub struct Identity {
    pub id: PaneId,
    /// What its hooks name it by.
    pub key: String,
    /// What its grants and costs hang on. A shell pane gets a new one with each Claude Code that it runs.
    pub life: String,
    pub name: String,
    pub project: Project,
    /// The program of its pane. `None` outside cube.
    pub pane_process: Option<i32>,
    /// Its Claude Code process.
    pub agent: Option<i32>,
    /// The agent was given cube's hooks at launch, so any installed ones only repeat them.
    pub launched: bool,
    pub spent_usd: f64,
    /// The mode that approving its plan puts it in.
    pub mode_after_plan: PermissionMode,
    pub started_with: Arc<StartedWith>,
}

impl Identity {
    /// Whether Claude Code is its pane's program, with no shell under it.
    pub fn is_own_pane(&self) -> bool {
        self.agent.is_some() && self.agent == self.pane_process
    }
}

#[derive(Default)]
struct Entries {
    last_id: PaneId,
    identities: BTreeMap<PaneId, Identity>,
    /// Of the sessions whose hooks carry no key.
    conversations: HashMap<String, PaneId>,
}

#[derive(Default)]
pub struct Directory(Mutex<Entries>);

pub fn random_key() -> String {
    format!("{:016x}", getrandom::u64().expect("the system gives random numbers"))
}

impl Entries {
    fn find(&self, wanted: impl Fn(&Identity) -> bool) -> Option<Identity> {
        self.identities.values().find(|identity| wanted(identity)).cloned()
    }

    fn add(&mut self, name: &str, project: Project) -> &mut Identity {
        let name = crate::text::clip(name, 40);
        let names = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}-{number}")));
        let name =
            names.into_iter().find(|name| self.identities.values().all(|other| other.name != *name)).unwrap_or(name);
        self.last_id += 1;
        let (id, key, life) = (self.last_id, random_key(), random_key());
        self.identities.entry(id).or_insert(Identity { id, key, life, name, project, ..Identity::default() })
    }
}

pub fn folder_name(folder: &Path) -> String {
    folder.file_name().map_or("root".into(), |name| name.to_string_lossy().into_owned())
}

/// A Claude Code process with the wrappers that started it: its lineage, short of any Claude Code further up.
fn launch_chain(agent: i32) -> (Vec<i32>, bool) {
    let mut chain: Vec<_> = process::lineage(agent).collect();
    let outer = chain.iter().skip(1).position(|&pid| process::is_claude(pid));
    outer.inspect(|outer| chain.truncate(outer + 1));
    (chain, outer.is_some())
}

fn started_with(agent: i32, cwd: &Path) -> StartedWith {
    let settings_folder = process::variable(agent, SETTINGS_VARIABLE).filter(|folder| !folder.is_empty());
    launch::started_with(&process::arguments(agent), cwd, settings_folder.map(|folder| cwd.join(folder)))
}

impl Directory {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock()
    }

    /// An id for a pane that holds no session.
    pub fn spare_id(&self) -> PaneId {
        let mut entries = self.entries();
        entries.last_id += 1;
        entries.last_id
    }

    /// Enters a new session, under this name or the first free one like it.
    pub fn add(&self, name: &str, cwd: &Path) -> Identity {
        let project = Project::of(cwd);
        self.entries().add(name, project).clone()
    }

    pub fn find(&self, wanted: impl Fn(&Identity) -> bool) -> Option<Identity> {
        self.entries().find(wanted)
    }

    pub fn get(&self, id: PaneId) -> Option<Identity> {
        self.entries().identities.get(&id).cloned()
    }

    pub fn update(&self, id: PaneId, change: impl FnOnce(&mut Identity)) -> Option<Identity> {
        let mut entries = self.entries();
        let identity = entries.identities.get_mut(&id)?;
        change(identity);
        Some(identity.clone())
    }

    pub fn remove(&self, id: PaneId) {
        let mut entries = self.entries();
        entries.identities.remove(&id);
        entries.conversations.retain(|_, session| *session != id);
    }

    pub fn of_conversation(&self, conversation: &str) -> Option<Identity> {
        let entries = self.entries();
        entries.identities.get(entries.conversations.get(conversation)?).cloned()
    }

    /// The session of a Claude Code process, entered now if it is new: its pane's if it is that pane's own Claude.
    pub fn of_agent(&self, agent: i32, cwd: &Path) -> Identity {
        let ((chain, nested), project) = (launch_chain(agent), Project::of(cwd));
        let started_with = Arc::new(started_with(agent, cwd));
        let within = |pid: Option<i32>| pid.is_some_and(|pid| chain.contains(&pid));
        let mut entries = self.entries();
        if let Some(known) = entries.find(|known| known.agent == Some(agent) || known.launched && within(known.agent)) {
            return known;
        }
        let is_free =
            |pane: &Identity| !nested && within(pane.pane_process) && !pane.agent.is_some_and(process::is_alive);
        let identity = match entries.identities.values_mut().find(|pane| is_free(pane)) {
            Some(pane) => pane,
            None => entries.add(&folder_name(cwd), project.clone()),
        };
        let fresh = Identity { agent: Some(agent), life: random_key(), project, started_with, ..identity.clone() };
        *identity = Identity { launched: false, spent_usd: 0.0, mode_after_plan: PermissionMode::Manual, ..fresh };
        identity.clone()
    }

    /// The session behind a hook that names none. `None` if the same event also comes through a launch's own hooks.
    pub fn of_installed_hook(
        &self,
        shim: Option<i32>,
        conversation: &str,
        cwd: &Path,
        starting: bool,
    ) -> Option<Identity> {
        // Over HTTP anyone can claim a conversation, and must not get the grants of a session that the shim serves.
        let conversation = &if shim.is_some() { conversation.to_owned() } else { format!("HTTP {conversation}") };
        let known = self.of_conversation(conversation).filter(|known| !known.launched);
        if known.is_some() && !starting {
            return known;
        }
        let identity = match shim.and_then(process::parent).filter(|&parent| process::is_claude(parent)) {
            Some(agent) => self.of_agent(agent, cwd),
            None => {
                let project = Project::of(cwd);
                let mut entries = self.entries();
                let known = entries.conversations.get(conversation).and_then(|id| entries.identities.get(id)).cloned();
                let identity = known.unwrap_or_else(|| entries.add(&folder_name(cwd), project).clone());
                entries.conversations.insert(conversation.to_owned(), identity.id);
                identity
            }
        };
        (!identity.launched).then(|| {
            self.entries().conversations.insert(conversation.to_owned(), identity.id);
            identity
        })
    }

    /// Whether a process is a gated agent, was started by one, or cannot be shown not to be.
    pub fn traces_to_agent(&self, pid: i32) -> bool {
        let chain: Vec<_> = process::lineage(pid).collect();
        let (agents, panes): (Vec<_>, Vec<_>) = {
            let entries = self.entries();
            let identities = || entries.identities.values();
            (
                identities().filter_map(|known| known.agent).collect(),
                identities().filter_map(|known| known.pane_process).collect(),
            )
        };
        // A process that detached from an agent outside cube goes to init, but still has that agent's variable.
        let marked = |pid| process::variable(pid, "CLAUDE_PID")?.parse().ok().filter(|agent| agents.contains(agent));
        let by_agent = chain.iter().any(|&pid| agents.contains(&pid) || marked(pid).is_some());
        let top = chain.last().filter(|&&top| process::parent(top) == Some(std::process::id() as i32));
        // What the server has adopted came from some pane, and nothing says whose.
        let under_server =
            top.is_some_and(|top| !panes.contains(top) || chain.iter().any(|&pid| process::is_claude(pid)));
        // If the chain has changed meanwhile, a link of it ended while it was being read.
        by_agent || under_server || !process::is_alive(pid) || process::lineage(pid).ne(chain)
    }
}
