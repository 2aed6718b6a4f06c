//! What every thread of the server can reach, and the ways to hand work from one to another.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use anyhow::{Context, Result};
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use tokio::sync::mpsc::UnboundedSender;

use super::Server;
use super::confine::ConfineState;
use super::home::Home;
use super::problems::Report;
use super::restart::Activity;
use super::socket::{Callers, Door};
use super::undo::UndoState;
use super::worker::Worker;
use crate::agent;
use crate::audit::Audit;
use crate::broker::{Broker, Moment, Now};
use crate::config::{Config, Paths};
use crate::release::Release;
use crate::rulebook::Rulebook;
use crate::services::away::Memory;

pub type Job = Box<dyn FnOnce(&mut Server) + Send>;

pub struct Shared {
    pub paths: Paths,
    pub home: Home,
    pub audit: Arc<Audit>,
    pub rulebook: Arc<Rulebook>,
    pub release: Release,
    pub undo: UndoState,
    pub confine: ConfineState,
    pub runtime: tokio::runtime::Handle,
    /// Makes the writes to the audit that the broker asks for, in its order.
    pub commits: Worker,
    pub activity: Arc<Activity>,
    pub callers: Arc<Callers>,
    pub away_memory: Arc<Mutex<Memory>>,
    /// Takes the connections on the present socket.
    door: Mutex<Option<Door>>,
    broker: Mutex<Broker>,
    /// Where the broker's steady clock starts.
    began: Instant,
    config: RwLock<Arc<Config>>,
    jobs: UnboundedSender<Job>,
}

impl Shared {
    /// `clock` is where the broker's clock starts.
    pub fn new(
        paths: Paths,
        home: Home,
        config: Config,
        database: PathBuf,
        clock: Moment,
        jobs: UnboundedSender<Job>,
    ) -> Self {
        let audit = Arc::new(Audit::new(database));
        Self {
            rulebook: Arc::new(Rulebook::new(paths.clone(), Some(audit.clone()), agent::rules())),
            release: Release::new(audit.clone(), paths.state.join("audit.lock")),
            undo: UndoState::new(paths.clone(), audit.clone(), jobs.clone()),
            confine: ConfineState::new(home.folder.join("confined")),
            runtime: tokio::runtime::Handle::current(),
            commits: Worker::default(),
            activity: Arc::default(),
            callers: Arc::default(),
            away_memory: Arc::default(),
            door: Mutex::default(),
            broker: Mutex::default(),
            began: Instant::now() - clock.0,
            config: RwLock::new(Arc::new(config)),
            paths,
            home,
            audit,
            jobs,
        }
    }

    pub fn config(&self) -> Arc<Config> {
        self.config.read().clone()
    }

    pub fn set_config(&self, config: Config) {
        *self.config.write() = Arc::new(config);
    }

    pub fn door(&self) -> Door {
        self.door.lock().clone().expect("the server listens before it serves")
    }

    pub fn set_door(&self, door: Door) {
        *self.door.lock() = Some(door);
    }

    pub fn now(&self) -> Now {
        Now { steady: Moment(self.began.elapsed()), wall: Timestamp::now() }
    }

    pub fn instant_of(&self, moment: Moment) -> Instant {
        self.began + moment.0
    }

    /// Every tool call waits for this lock, so `read` must do no I/O and no drawing, and must not take it again.
    pub fn read_broker<T>(&self, read: impl FnOnce(&Broker) -> T) -> T {
        read(&self.broker.lock())
    }

    /// As [`Self::read_broker`]. The loop then performs the actions that the change leads to.
    pub fn update_broker<T>(&self, change: impl FnOnce(&mut Broker, Now) -> T) -> T {
        let mut broker = self.broker.lock();
        let result = change(&mut broker, self.now());
        let has_actions = broker.has_actions();
        drop(broker);
        if has_actions {
            // The loop looks for actions after every job.
            self.post(|_| {});
        }
        result
    }

    /// Runs a job on the event loop, soon.
    pub fn post(&self, job: impl FnOnce(&mut Server) + Send + 'static) {
        let busy = self.activity.begin();
        // It fails only while the server ends.
        _ = self.jobs.send(Box::new(move |server| {
            job(server);
            drop(busy);
        }));
    }

    /// Runs a job on the event loop, and waits for its result. Never call it from the loop.
    pub fn ask<T: Send + 'static>(&self, job: impl FnOnce(&mut Server) -> T + Send + 'static) -> Result<T> {
        let (sender, result) = mpsc::sync_channel(1);
        self.post(move |server| _ = sender.send(job(server)));
        result.recv().ok().context("the server could not do that; its log may say why")
    }

    /// Does slow work on a thread of its own.
    pub fn spawn(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) + Send + 'static) {
        let shared = self.clone();
        let busy = self.activity.begin();
        self.runtime.spawn_blocking(move || {
            work(&shared);
            drop(busy);
        });
    }

    /// Does slow work on another thread, and then uses its result on the loop.
    pub fn in_background<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Arc<Self>) -> T + Send + 'static,
        then: impl FnOnce(&mut Server, T) + Send + 'static,
    ) {
        self.spawn(|shared| {
            let result = work(shared);
            shared.post(|server| then(server, result));
        });
    }

    /// Writes to the audit off the loop, after all that was committed before.
    pub fn commit(self: &Arc<Self>, write: impl FnOnce(&Self) -> Result<()> + Send + 'static) {
        let shared = self.clone();
        let busy = self.activity.begin();
        self.commits.run(move || {
            let _busy = busy;
            if let Err(error) = write(&shared) {
                tracing::warn!("{error:#}");
            }
            shared.audit_changed();
        });
    }

    pub fn audit_changed(&self) {
        self.post(|server| server.history.note_change(&mut server.timers));
    }

    /// Shows a message to every client for a few seconds.
    pub fn tell(&self, message: String) {
        self.post(|server| server.clients.tell(message));
    }

    pub fn report(&self, report: Report) {
        self.post(|server| server.report(report));
    }
}
