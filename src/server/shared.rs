//! What every thread of the server can reach, and the ways to hand work from one to another.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;

use anyhow::{Context, Result};
use parking_lot::{Mutex, RwLock};
use tokio::sync::mpsc::UnboundedSender;

use super::Server;
use super::client::{Client, ClientId};
use super::directory::Directory;
use super::home::{Home, private};
use crate::audit::Audit;
use crate::config::{Config, Paths};
use crate::rulebook::Rulebook;

pub type Job = Box<dyn FnOnce(&mut Server) + Send>;

pub struct Shared {
    pub paths: Paths,
    pub home: Home,
    pub audit: Arc<Audit>,
    pub rulebook: Rulebook,
    pub directory: Directory,
    /// Whether a client, Telegram or HTTP is there to put a question to.
    pub somebody_listens: AtomicBool,
    pub runtime: tokio::runtime::Handle,
    /// Writes to the audit that the loop asks for, in its order.
    pub commits: Worker,
    config: RwLock<Arc<Config>>,
    jobs: UnboundedSender<Job>,
    /// A lock that is shared by the servers whose requests may be in the audit.
    recovered: Mutex<Option<File>>,
}

impl Shared {
    pub fn new(paths: Paths, home: Home, config: Config, jobs: UnboundedSender<Job>) -> Self {
        let audit = Arc::new(Audit::new(config.database(&paths)));
        Self {
            rulebook: Rulebook::new(paths.clone(), Some(audit.clone()), crate::agent::rules()),
            directory: Directory::default(),
            somebody_listens: AtomicBool::new(false),
            runtime: tokio::runtime::Handle::current(),
            commits: Worker::default(),
            config: RwLock::new(Arc::new(config)),
            recovered: Mutex::new(None),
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

    /// Closes what an earlier server left waiting. It must have succeeded before this one records anything.
    pub fn recover(&self) -> Result<()> {
        let mut recovered = self.recovered.lock();
        if recovered.is_none() {
            let lock = private().open(self.paths.state.join("audit.lock"))?;
            // What waits in the audit may be another socket's server's, and still wait.
            if lock.try_lock().is_ok() {
                self.audit.cancel_open()?;
            }
            lock.lock_shared()?;
            *recovered = Some(lock);
        }
        Ok(())
    }

    /// Runs a job on the event loop, soon.
    pub fn post(&self, job: impl FnOnce(&mut Server) + Send + 'static) {
        // It fails only while the server ends.
        _ = self.jobs.send(Box::new(job));
    }

    /// Runs a job on the event loop, and waits for its result. Never call it from the loop.
    pub fn ask<T: Send + 'static>(&self, job: impl FnOnce(&mut Server) -> T + Send + 'static) -> Result<T> {
        let (sender, result) = mpsc::sync_channel(1);
        self.post(move |server| _ = sender.send(job(server)));
        result.recv().ok().context("the server could not do that; its log may say why")
    }
}

impl Server {
    /// Does slow work on another thread, and then uses its result on the loop.
    pub(super) fn in_background<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Arc<Shared>) -> T + Send + 'static,
        then: impl FnOnce(&mut Server, T) + Send + 'static,
    ) {
        let shared = self.shared.clone();
        self.shared.runtime.spawn_blocking(move || {
            let result = work(&shared);
            shared.post(|server| then(server, result));
        });
    }

    /// Does slow work off the loop, and tells the client what came of it.
    pub(super) fn for_client(
        &self,
        client: ClientId,
        work: impl FnOnce(&Arc<Shared>) -> Result<String> + Send + 'static,
    ) {
        self.in_background(work, move |server, said| {
            server.with_client(client, |_, client| client.say(&said.unwrap_or_else(|error| format!("{error:#}"))));
        });
    }

    /// Works out something about what a client is typing. A result that newer typing has overtaken is dropped.
    pub(super) fn in_latest<T: Send + 'static>(
        &self,
        client: &Client,
        work: impl FnOnce(&Arc<Shared>) -> T + Send + 'static,
        then: impl FnOnce(&mut Client, T) + Send + 'static,
    ) {
        let (id, latest) = (client.id, client.latest_query.clone());
        let turn = latest.fetch_add(1, SeqCst) + 1;
        let work = move |shared: &Arc<Shared>| {
            std::thread::sleep(std::time::Duration::from_millis(80));
            (latest.load(SeqCst) == turn).then(|| work(shared))
        };
        self.in_background(work, move |server, result| {
            server.with_client(id, |_, client| {
                if let Some(result) = result.filter(|_| client.latest_query.load(SeqCst) == turn) {
                    then(client, result);
                    client.canvas.all_changed = true;
                }
            });
        });
    }

    /// Writes to the audit off the loop, after all that was committed before.
    pub(super) fn commit(&self, write: impl FnOnce(&Shared) -> Result<()> + Send + 'static) {
        let shared = self.shared.clone();
        self.shared.commits.run(move || {
            if let Err(error) = write(&shared) {
                tracing::warn!("{error:#}");
            }
            shared.post(Server::history_changed);
        });
    }
}

type Task = Box<dyn FnOnce() + Send>;

/// A thread that does tasks in order. It starts with the first.
#[derive(Default)]
pub struct Worker(OnceLock<mpsc::Sender<Task>>);

impl Worker {
    pub fn run(&self, task: impl FnOnce() + Send + 'static) {
        let start = || {
            let (sender, tasks) = mpsc::channel::<Task>();
            let work = move || tasks.into_iter().for_each(|task| drop(catch_unwind(AssertUnwindSafe(task))));
            thread::Builder::new().stack_size(crate::shell::STACK_BYTES).spawn(work).expect("a thread can be started");
            sender
        };
        _ = self.0.get_or_init(start).send(Box::new(task));
    }

    /// Waits for the tasks given so far.
    pub fn finish(&self) {
        if self.0.get().is_some() {
            let (sender, done) = mpsc::channel::<()>();
            self.run(move || drop(sender));
            _ = done.recv();
        }
    }
}
