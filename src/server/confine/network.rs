//! Runs one confined call's proxy, and puts each new host to the gate as a call of its own.

use std::collections::HashMap;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use futures_util::future::{self, BoxFuture};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::broker::Requester;
use crate::call::{Call, Endpoint, Walls};
use crate::confine::Proxy;
use crate::protocol::wrapper::{Environment, Redemption};
use crate::release::Released;
use crate::rulebook::on_large_stack;
use crate::server::shared::Shared;
use crate::server::socket::admission::{self, Progress, Via};

/// A call that tries more hosts than this is scanning, and must not flood the queue.
const MOST_HOSTS: usize = 32;

type Answer = future::Shared<BoxFuture<'static, Result<(), String>>>;

/// Dropping it ends the call's connections, and withdraws its requests.
pub struct Network {
    gatekeeper: Arc<Gatekeeper>,
    environment: Environment,
    _stop: Option<oneshot::Sender<()>>,
}

struct Gatekeeper {
    shared: Arc<Shared>,
    requester: Requester,
    opened_hosts: Vec<String>,
    command: String,
    folder: PathBuf,
    /// Each host is asked about once for the call, however many connections go to it.
    answers: Mutex<HashMap<Endpoint, Answer>>,
}

impl Network {
    pub fn new(
        shared: &Arc<Shared>,
        requester: &Requester,
        walls: &Walls,
        command: String,
        redemption: &Redemption,
    ) -> Self {
        let gatekeeper = Gatekeeper {
            shared: shared.clone(),
            requester: requester.clone(),
            opened_hosts: walls.openings.hosts.clone(),
            command,
            folder: redemption.folder.clone().into(),
            answers: Mutex::default(),
        };
        Self { gatekeeper: Arc::new(gatekeeper), environment: redemption.environment.clone(), _stop: None }
    }

    /// The proxy has its own thread, so that a large download slows no pane.
    pub fn serve(&mut self, listener: TcpListener) {
        let gatekeeper = self.gatekeeper.clone();
        let proxy = Proxy::new(Box::new(move |endpoint| gatekeeper.permit(endpoint)), &self.environment);
        let (stop, stopped) = oneshot::channel();
        self._stop = Some(stop);
        let run = move || -> Result<()> {
            listener.set_nonblocking(true)?;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let served = runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener)?;
                future::select(Box::pin(proxy.serve(listener)), stopped).await;
                Ok(())
            });
            runtime.shutdown_background();
            served
        };
        // Without a proxy, the call's connections are refused.
        _ = thread::Builder::new()
            .name("proxy".into())
            .spawn(move || run().inspect_err(|error| tracing::warn!("{error:#}")));
    }

    /// A sentence about each connection that was refused, or that still waits.
    pub fn refusals(&self) -> Vec<String> {
        let answers = self.gatekeeper.answers.lock();
        let describe = |(endpoint, answer): (&Endpoint, &Answer)| match answer.peek() {
            Some(Ok(())) => None,
            Some(Err(why)) => Some(format!("Its connection to {endpoint} was refused. {why}")),
            None => Some(format!("Its connection to {endpoint} was still waiting for your user's answer.")),
        };
        answers.iter().filter_map(describe).collect()
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        // Each answer that still waits holds the gatekeeper in turn.
        self.gatekeeper.answers.lock().clear();
    }
}

impl Gatekeeper {
    fn permit(self: &Arc<Self>, endpoint: Endpoint) -> BoxFuture<'static, Result<(), String>> {
        let mut answers = self.answers.lock();
        let key = endpoint.representative();
        if answers.len() >= MOST_HOSTS && !answers.contains_key(&key) {
            return future::ready(Err(format!("one call may connect to at most {MOST_HOSTS} hosts"))).boxed();
        }
        let ask = || {
            // On a task of its own, so that the request stands even if the client gives up and tries again.
            let task = tokio::spawn(self.clone().ask(endpoint));
            task.map(|answer| answer.unwrap_or_else(|_| Err("The call has ended.".into()))).boxed().shared()
        };
        answers.entry(key).or_insert_with(ask).clone().boxed()
    }

    async fn ask(self: Arc<Self>, endpoint: Endpoint) -> Result<(), String> {
        let released = self.clone().put_to_gate(endpoint.clone()).await.map_err(|error| format!("{error:#}"))?;
        let outcome = released.outcome();
        // While the gate is paused, it passes every call.
        if !outcome.may_run() {
            return Err(released.refusal());
        }
        if outcome.responder.is_person()
            && let Some(session) = self.shared.confine.sessions.lock().get_mut(&self.requester.caller.session_id)
        {
            session.approved_hosts.push(endpoint.to_string());
        }
        Ok(())
    }

    async fn put_to_gate(self: Arc<Self>, endpoint: Endpoint) -> Result<Released> {
        let admit = move || {
            on_large_stack(|| {
                let requester = self.requester_now().context("its session has ended")?;
                let call = Call::connection(&endpoint, &self.command, &self.folder);
                admission::admit(&self.shared, requester, Arc::new(call), Via::Connection)
            })
        };
        match tokio::task::spawn_blocking(admit).await??.progress {
            Progress::Released(released) => Ok(released),
            Progress::Waiting(_, release) => release.await.context("its request was lost"),
        }
    }

    /// A call may run for hours, so whether anybody can be asked is looked up anew.
    fn requester_now(&self) -> Option<Requester> {
        let caller = &self.requester.caller;
        let here = caller.project.clone();
        let mut requester = self
            .shared
            .read_broker(|broker| broker.requester_in(broker.directory().with_session(&caller.session_id)?.id, here))?;
        let approved = self.shared.confine.session(&caller.session_id).approved_hosts;
        requester.caller.open_hosts = [self.opened_hosts.clone(), approved].concat();
        Some(requester)
    }
}
