//! Serves the shell wrapper: redeems its ticket, gives it its order, and follows a confined call to its end.

use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};

use super::calls::tell_of_inspection;
use super::network::Network;
use super::{Running, launcher, places};
use crate::agent;
use crate::broker::Requester;
use crate::call::{Access, Confinable, Forward, RequestId, Side, Walls};
use crate::confine::{self, Confiner, Incident, Job, Places, Prepared, Restrictions, Ticketed, Watched};
use crate::platform::{process, random_key};
use crate::project::Project;
use crate::protocol::wrapper::{self, Order, Redemption, Report};
use crate::server::shared::Shared;
use crate::server::undo;
use crate::undo::Ending;

/// The kernel needs a moment to kill the processes of a call that was interrupted.
const DYING: Duration = Duration::from_millis(200);
/// A file's time can be this far behind the clock.
const CLOCK_TICK: Duration = Duration::from_millis(10);
const NO_WAY_OUT: &str =
    "It did not pass cube's gate, so only a person can run it unconfined, in a shell of their own.";

/// A call that is to run confined.
struct Confined {
    requester: Requester,
    walls: Walls,
    /// `None` for a call that showed no ticket.
    call: Option<Ticketed>,
}

pub fn serve(shared: &Arc<Shared>, stream: UnixStream, redemption: Redemption, pid: i32) -> Result<()> {
    let started = SystemTime::now() - CLOCK_TICK;
    let prepared = place(shared, &redemption, pid).and_then(|confined| {
        let Some(confined) = confined else { return Ok(None) };
        let places = places(shared, &confined.requester.caller)?;
        let way_out = agent::of(confined.requester.caller.agent).way_out();
        let prepared = prepare(shared, &confined, &redemption, &places);
        let prepared = prepared.map_err(|error| anyhow!("its walls could not be put up: {error:#}. {way_out}"))?;
        Ok(Some((confined, places, prepared)))
    });
    let (confined, places, Prepared { plan, restrictions, watched }) = match prepared {
        Ok(Some(prepared)) => prepared,
        Ok(None) => return Ok(wrapper::send(&stream, &Order::RunUnconfined)?),
        Err(error) => return Ok(wrapper::send(&stream, &Order::Refuse(format!("{error:#}")))?),
    };
    let command = confined.call.as_ref().map(|ticketed| ticketed.call.summary()).unwrap_or_default();
    let network =
        plan.has_network.then(|| Network::new(shared, &confined.requester, &confined.walls, command, &redemption));
    // From here on, dropping it ends the watch on the checkout.
    let follower = Follower {
        shared: shared.clone(),
        key: random_key(),
        stream,
        confined,
        places,
        restrictions,
        watched,
        started,
        state: State::Running,
    };
    follower.register()?;
    wrapper::send(&follower.stream, &Order::Confine(plan))?;
    thread::Builder::new().name("confined".into()).spawn(move || follower.follow(network))?;
    Ok(())
}

/// `None` if the call is to run unconfined.
fn place(shared: &Shared, redemption: &Redemption, pid: i32) -> Result<Option<Confined>> {
    let folder = Path::new(&redemption.folder);
    let Some(ticket) = &redemption.ticket else { return Ok(place_without_ticket(shared, redemption, pid)) };
    let ticketed = shared.release.redeem(ticket).context("its ticket is not one of cube's, or has been used")?;
    let confinement = ticketed.verdict.confinement.clone().context("its ticket says nothing of the walls")?;
    let here = Project::of(folder);
    let requester = shared.read_broker(|broker| {
        let pane = broker.directory().with_session(&confinement.walls.session_id)?;
        broker.requester_in(pane.id, here)
    });
    let requester = requester.context("its session has ended")?;
    if confinement.side == Side::Outside {
        shared.confine.confiner.hand_out(&confinement.walls, &places(shared, &requester.caller)?)?;
        return Ok(None);
    }
    Ok(Some(Confined { requester, walls: confinement.walls, call: Some(ticketed) }))
}

/// Such a call was typed after a `!`, or another hook has rewritten it.
fn place_without_ticket(shared: &Shared, redemption: &Redemption, pid: i32) -> Option<Confined> {
    let lineage: Vec<_> = process::lineage(pid).collect();
    let here = Project::of(Path::new(&redemption.folder));
    let mut requester = shared.read_broker(|broker| {
        let directory = broker.directory();
        let pane =
            redemption.pane.as_ref().map_or_else(|| directory.with_agent(&lineage), |key| directory.with_key(key))?;
        broker.requester_in(pane.id, here)
    })?;
    let config = shared.config();
    let caller = &mut requester.caller;
    caller.confinable = if config.confine.enabled {
        shared.confine.session(&caller.session_id).confinable
    } else {
        Confinable::NotMeantTo
    };
    let walls = shared.rulebook.with_rules(caller, &config, |rules, context| {
        let walls = || Walls {
            session_id: caller.session_id.clone(),
            project: context.project.clone(),
            openings: rules.openings(context),
            ..Walls::default()
        };
        rules.confines_without_ticket().then(walls)
    })?;
    Some(Confined { requester, walls, call: None })
}

fn prepare(shared: &Shared, confined: &Confined, redemption: &Redemption, places: &Places) -> Result<Prepared> {
    let launcher = launcher(shared).map_err(anyhow::Error::msg)?;
    let caller = &confined.requester.caller;
    let variable = |name: &str| {
        let (_, value) = redemption.environment.iter().find(|(known, _)| known == name)?;
        value.to_str().map(str::to_owned)
    };
    shared.rulebook.with_rules(caller, &shared.config(), |rules, context| {
        let job = Job {
            walls: &confined.walls,
            redemption,
            shell: &agent::of(caller.agent).shell_needs(&redemption.script, &variable),
            start_folder: &shared.confine.session(&caller.session_id).start_folder,
            is_excepted: &|subject| rules.excepts_secret(subject, context),
        };
        shared.confine.confiner.prepare(&job, places, &launcher)
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    /// The shell has ended, and has left processes behind.
    Lingering,
    Over,
}

/// Follows one confined call, on a thread of its own.
struct Follower {
    shared: Arc<Shared>,
    key: String,
    stream: UnixStream,
    confined: Confined,
    places: Places,
    restrictions: Restrictions,
    watched: Option<Watched>,
    started: SystemTime,
    state: State,
}

impl Follower {
    fn id(&self) -> Option<RequestId> {
        self.confined.call.as_ref().map(|ticketed| ticketed.id)
    }

    fn can_write(&self) -> bool {
        self.restrictions.access >= Access::Work
    }

    fn register(&self) -> Result<()> {
        let session_id = self.confined.walls.session_id.clone();
        let running = Running { session_id, call: self.id(), wrapper: self.stream.try_clone()? };
        self.shared.confine.running.lock().insert(self.key.clone(), running);
        Ok(self.stream.set_read_timeout(None)?)
    }

    fn follow(mut self, mut network: Option<Network>) {
        if let Some(network) = &mut network {
            let Ok(listener) = wrapper::receive_descriptor(&self.stream) else { return };
            network.serve(TcpListener::from(listener));
        }
        while let Ok(report) = wrapper::receive(&self.stream) {
            match report {
                Report::Forwarded { inside, outside } => {
                    self.change_ports(|ports| ports.push(Forward { inside, outside }))
                }
                Report::NoLongerForwarded { inside } => {
                    self.change_ports(|ports| ports.retain(|port| port.inside != inside))
                }
                Report::Ended { code, last_output, keeper } => {
                    self.state = if keeper.is_some() { State::Lingering } else { State::Over };
                    let refused = network.as_ref().map(Network::refusals).unwrap_or_default();
                    let notice = self.shell_ended(code, &last_output, &refused, keeper);
                    _ = wrapper::send(&self.stream, &notice);
                }
            }
        }
    }

    fn change_ports(&self, change: impl FnOnce(&mut Vec<Forward>)) {
        let session_id = &self.confined.walls.session_id;
        self.shared.update_broker(|broker, _| broker.change_ports(session_id, &self.key, change));
    }

    /// Returns what the agent is to be told.
    fn shell_ended(&mut self, code: u8, output: &str, refused_connections: &[String], keeper: Option<u32>) -> String {
        let set_aside = self.inspect();
        if self.state == State::Over {
            self.end_watch();
        }
        self.end_step();
        let walls = &self.confined.walls;
        let strays = if self.can_write() { Confiner::strays(walls, self.started, &self.places) } else { Vec::new() };
        let failed = code != 0;
        let is_first_failure = failed && self.can_write() && self.shared.confine.note_failure(&walls.session_id);
        let incident = Incident {
            failed,
            is_first_failure,
            output,
            refused_connections,
            set_aside: &set_aside,
            strays: &strays,
            keeper,
        };
        let way_out =
            if self.id().is_some() { agent::of(self.confined.requester.caller.agent).way_out() } else { NO_WAY_OUT };
        confine::notice(&self.restrictions, &incident, way_out)
    }

    fn inspect(&self) -> Vec<PathBuf> {
        let Some(watched) = &self.watched else { return Vec::new() };
        let result = self.shared.confine.confiner.inspect(&watched.checkout, &self.places);
        let set_aside = result.as_ref().cloned().unwrap_or_default();
        tell_of_inspection(&self.shared, result);
        set_aside
    }

    fn end_watch(&mut self) {
        if let Some(watched) = self.watched.take() {
            self.shared.confine.confiner.end(watched);
        }
    }

    /// The agent says that a call has ended as soon as it goes into the background. Only the wrapper knows better.
    fn end_step(&self) {
        let id = self.shared.confine.running.lock().get_mut(&self.key).and_then(|running| running.call.take());
        if let (Some(id), Some(conversation), true) = (id, &self.confined.requester.conversation, self.can_write()) {
            undo::calls::end(&self.shared, conversation, Ending::Exited(id));
        }
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        if self.watched.is_some() {
            self.inspect();
            if self.state != State::Over {
                thread::sleep(DYING);
                self.inspect();
            }
            self.end_watch();
        }
        self.end_step();
        self.shared.confine.running.lock().remove(&self.key);
        self.change_ports(Vec::clear);
    }
}
