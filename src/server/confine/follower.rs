//! Follows one confined call to the end of its last process, on a thread of its own.

use std::net::TcpListener;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde::{Deserialize, Serialize};

use super::calls::tell_of_inspection;
use super::network::Network;
use super::{Running, places};
use crate::agent;
use crate::broker::Requester;
use crate::call::{Access, Forward, RequestId, SessionId, Walls};
use crate::confine::{self, Confiner, Incident, Restrictions, Ticketed, Watched};
use crate::protocol::wrapper::{self, Redemption, Report};
use crate::server::shared::Shared;
use crate::server::undo;
use crate::undo::Ending;

/// The kernel needs a moment to kill the processes of a call that was interrupted.
const DYING: Duration = Duration::from_millis(200);
const NO_WAY_OUT: &str =
    "It did not pass cube's gate, so only a person can run it unconfined, in a shell of their own.";

/// A call that is to run confined.
#[derive(Clone, Serialize, Deserialize)]
pub struct Confined {
    pub requester: Requester,
    pub walls: Walls,
    /// `None` for a call that showed no ticket.
    pub call: Option<Ticketed>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    Running,
    /// The shell has ended, and has left processes behind.
    Lingering,
    Over,
}

/// All that is known of a confined call while it has processes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Followed {
    pub key: String,
    pub confined: Confined,
    pub restrictions: Restrictions,
    pub watched: Option<Watched>,
    /// If it has a proxy: the folder and the variables that it came with.
    pub network: Option<Redemption>,
    /// Its row in the audit, until its shell has ended.
    pub open_step: Option<RequestId>,
    pub started: SystemTime,
    pub state: State,
}

impl Followed {
    pub fn session_id(&self) -> &SessionId {
        &self.confined.walls.session_id
    }

    fn can_write(&self) -> bool {
        self.restrictions.access >= Access::Work
    }
}

struct Follower {
    shared: Arc<Shared>,
    stream: UnixStream,
    call: Followed,
    network: Option<Network>,
}

/// `proxy` is the call's listener, if an earlier server has received that already.
pub fn start(shared: &Arc<Shared>, call: Followed, stream: UnixStream, proxy: Option<TcpListener>) -> Result<()> {
    // From here on, dropping it ends the watch on the checkout.
    let mut follower = Follower { shared: shared.clone(), stream, call, network: None };
    let running = Running { followed: follower.call.clone(), wrapper: follower.stream.try_clone()?, proxy: None };
    shared.confine.running.lock().insert(follower.call.key.clone(), running);
    if let Some(listener) = proxy {
        follower.serve_proxy(listener)?;
    }
    thread::Builder::new().name("confined".into()).spawn(move || follower.follow())?;
    Ok(())
}

impl Follower {
    /// Nothing is read outside a piece of work, so a restart finds each report either unread or dealt with.
    fn follow(mut self) {
        loop {
            while poll(&mut [PollFd::new(self.stream.as_fd(), PollFlags::POLLIN)], PollTimeout::NONE)
                == Err(Errno::EINTR)
            {}
            let _busy = self.shared.activity.begin();
            if self.take_message().is_err() {
                return drop(self);
            }
        }
    }

    fn take_message(&mut self) -> Result<()> {
        if self.call.network.is_some() && self.network.is_none() {
            return self.serve_proxy(wrapper::receive_descriptor(&self.stream)?.into());
        }
        match wrapper::receive(&self.stream)? {
            Report::Forwarded { inside, outside } => self.change_ports(|ports| ports.push(Forward { inside, outside })),
            Report::NoLongerForwarded { inside } => {
                self.change_ports(|ports| ports.retain(|port| port.inside != inside))
            }
            Report::Ended { code, last_output, keeper } => {
                let notice = self.shell_ended(code, &last_output, keeper);
                wrapper::send(&self.stream, &notice)?;
            }
        }
        Ok(())
    }

    fn serve_proxy(&mut self, listener: TcpListener) -> Result<()> {
        let Some(redemption) = &self.call.network else { return Ok(()) };
        let Confined { requester, walls, call } = &self.call.confined;
        let command = call.as_ref().map(|ticketed| ticketed.call.summary()).unwrap_or_default();
        let mut network = Network::new(&self.shared, requester, walls, command, redemption);
        network.serve(listener.try_clone()?);
        self.network = Some(network);
        self.change_entry(|running| running.proxy = Some(listener));
        Ok(())
    }

    fn change_entry(&self, change: impl FnOnce(&mut Running)) {
        if let Some(running) = self.shared.confine.running.lock().get_mut(&self.call.key) {
            change(running);
        }
    }

    fn change_ports(&self, change: impl FnOnce(&mut Vec<Forward>)) {
        self.shared.update_broker(|broker, _| broker.change_ports(self.call.session_id(), &self.call.key, change));
    }

    /// Returns what the agent is to be told.
    fn shell_ended(&mut self, code: u8, output: &str, keeper: Option<u32>) -> String {
        self.call.state = if keeper.is_some() { State::Lingering } else { State::Over };
        let set_aside = self.inspect();
        if self.call.state == State::Over {
            self.end_watch();
        }
        self.end_step();

        let call = &self.call;
        let failed = code != 0;
        let agent = agent::of(call.confined.requester.caller.agent);
        let incident = Incident {
            failed,
            is_first_failure: failed && call.can_write() && self.shared.confine.note_failure(call.session_id()),
            output: (!agent.has_stand_in()).then_some(output),
            refused_connections: &self.network.as_ref().map(Network::refusals).unwrap_or_default(),
            set_aside: &set_aside,
            strays: &self.strays(),
            keeper,
        };
        let way_out = if call.confined.call.is_some() { agent.way_out() } else { NO_WAY_OUT.into() };
        confine::notice(&call.restrictions, &incident, &way_out)
    }

    fn strays(&self) -> Vec<PathBuf> {
        let Confined { requester, walls, .. } = &self.call.confined;
        if !self.call.can_write() {
            return Vec::new();
        }
        let places = places(&self.shared, &requester.caller);
        places.map(|places| Confiner::strays(walls, self.call.started, &places)).unwrap_or_default()
    }

    fn inspect(&self) -> Vec<PathBuf> {
        let Some(watched) = &self.call.watched else { return Vec::new() };
        let places = places(&self.shared, &self.call.confined.requester.caller);
        let result = places.and_then(|places| self.shared.confine.confiner.inspect(&watched.checkout, &places));
        let set_aside = result.as_ref().cloned().unwrap_or_default();
        tell_of_inspection(&self.shared, result);
        set_aside
    }

    fn end_watch(&mut self) {
        if let Some(watched) = self.call.watched.take() {
            self.shared.confine.confiner.end(watched);
        }
    }

    /// The agent says that a call has ended as soon as it goes into the background. Only the wrapper knows better.
    fn end_step(&mut self) {
        let step = self.call.open_step.take().filter(|_| self.call.can_write());
        self.change_entry(|running| running.followed = self.call.clone());
        if let Some((id, conversation)) = step.zip(self.call.confined.requester.conversation.as_ref()) {
            undo::calls::end(&self.shared, conversation, Ending::Exited(id));
        }
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        if self.call.watched.is_some() {
            self.inspect();
            if self.call.state != State::Over {
                thread::sleep(DYING);
                self.inspect();
            }
            self.end_watch();
        }
        self.end_step();
        self.shared.confine.running.lock().remove(&self.call.key);
        self.change_ports(Vec::clear);
    }
}
