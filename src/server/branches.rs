//! Measures what each agent's branch has changed, for the sidebar. One measurement runs at a time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::environment::Environment;
use super::shared::Shared;
use super::timers::{Timer, Timers};
use crate::broker::Session;
use crate::call::SessionId;
use crate::protocol::BranchWork;
use crate::workspace::{self, Changes, Repository};

const AFTER_A_TURN: Duration = Duration::from_millis(300);
const WITHIN_A_TURN: Duration = Duration::from_secs(10);
const ASK_GH_AT_MOST_EVERY: Duration = Duration::from_secs(60);

pub struct Branches {
    shared: Arc<Shared>,
    /// The names of the sessions whose figures may be out of date.
    stale: Vec<String>,
    is_measuring: bool,
    gh_asked_at: HashMap<SessionId, Instant>,
}

impl Branches {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, stale: Vec::new(), is_measuring: false, gh_asked_at: HashMap::new() }
    }

    pub fn measure_soon(&mut self, session: &str, timers: &mut Timers) {
        self.mark_stale(session, AFTER_A_TURN, timers);
    }

    /// For a session that is still at work.
    pub fn measure_later(&mut self, session: &str, timers: &mut Timers) {
        self.mark_stale(session, WITHIN_A_TURN, timers);
    }

    pub fn measure_all(&mut self, timers: &mut Timers) {
        let names: Vec<_> =
            self.shared.read_broker(|broker| broker.directory().iter().map(|entry| entry.name.clone()).collect());
        for name in names {
            self.measure_soon(&name, timers);
        }
    }

    fn mark_stale(&mut self, session: &str, delay: Duration, timers: &mut Timers) {
        if !self.stale.iter().any(|known| known == session) {
            self.stale.push(session.to_owned());
        }
        timers.schedule(Timer::MeasureBranches, delay);
    }

    pub fn measure_next(&mut self, environment: &Environment) {
        while !self.is_measuring && !self.stale.is_empty() {
            let name = self.stale.remove(0);
            let found = self.shared.read_broker(|broker| {
                let Session { id, agent, location, branch_work, .. } = &broker.directory().named(&name).ok()?.session;
                agent.map(|_| (id.clone(), location.cwd.clone(), branch_work.clone().unwrap_or_default()))
            });
            let Some((id, folder, earlier)) = found else { continue };
            self.gh_asked_at.retain(|_, asked| asked.elapsed() < ASK_GH_AT_MOST_EVERY);
            let may_ask_gh = !self.gh_asked_at.contains_key(&id);
            let environment = environment.clone();
            let measure = move |shared: &Arc<Shared>| {
                let repository = Repository::at(&folder, environment).ok()?;
                let (added, removed) =
                    Changes::of(&repository, &shared.paths).and_then(|changes| changes.count()).ok()?;
                let asks_gh = may_ask_gh && workspace::may_have_pull_request(&repository);
                let pull_request = if asks_gh { workspace::pull_request(&repository) } else { earlier.pull_request };
                Some((BranchWork { added, removed, pull_request }, asks_gh))
            };
            self.is_measuring = true;
            self.shared.in_background(measure, move |server, measured| {
                let (work, has_asked_gh) = measured.unzip();
                server.shared.update_broker(|broker, _| broker.set_branch_work(&id, work));
                if has_asked_gh == Some(true) {
                    server.branches.gh_asked_at.insert(id, Instant::now());
                }
                server.branches.is_measuring = false;
                server.branches.measure_next(server.panes.environment());
            });
        }
    }
}
