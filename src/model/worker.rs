//! The one inference thread, and the bounded queue that feeds it.

use std::iter;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::engine::{self, Classifier};
use super::{Done, ModelState, ModelStatus, Source};
use crate::call::Guess;
use crate::config::ModelSettings;
use crate::shell;

const CAPACITY: usize = 32;
/// The pause after a failure to fetch or load. It doubles each time, up to the longest.
const FIRST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(30 * 60);

pub struct Queue {
    worker: Arc<Worker>,
    /// The thread starts with the first job.
    jobs: OnceLock<SyncSender<Job>>,
}

struct Worker {
    source: Source,
    timeout: Duration,
    status: Arc<Mutex<ModelStatus>>,
    on_change: Box<dyn Fn() + Send + Sync>,
    /// Set when the queue is dropped, to make the thread end.
    abandoned: AtomicBool,
}

/// Answers when it is dropped, so a job that is refused, late or abandoned still answers once.
struct Job {
    command: String,
    queued: Instant,
    guess: Option<Guess>,
    done: Option<Done>,
}

impl Drop for Job {
    fn drop(&mut self) {
        if let Some(done) = self.done.take() {
            done(self.guess.take());
        }
    }
}

impl Queue {
    pub fn new(
        source: Source,
        settings: &ModelSettings,
        status: Arc<Mutex<ModelStatus>>,
        on_change: Box<dyn Fn() + Send + Sync>,
    ) -> Self {
        let timeout = Duration::from_millis(settings.inference_timeout_ms);
        let worker = Worker { source, timeout, status, on_change, abandoned: AtomicBool::new(false) };
        Self { worker: Arc::new(worker), jobs: OnceLock::new() }
    }

    pub fn push(&self, command: &str, done: Done) {
        // A few bytes past the limit are kept, so that the classifier can tell that it has not seen everything.
        let kept_bytes = command.ceil_char_boundary(engine::MAX_COMMAND_BYTES + 1);
        let command = command[..kept_bytes].to_owned();
        let job = Job { command, queued: Instant::now(), guess: None, done: Some(done) };
        let sender = self.jobs.get_or_init(|| self.start());
        // A job that does not fit in the queue is dropped, and so answers at once with no guess.
        drop(sender.try_send(job));
    }

    fn start(&self) -> SyncSender<Job> {
        let (sender, jobs) = sync_channel(CAPACITY);
        let worker = self.worker.clone();
        let thread = thread::Builder::new().name("model".into()).stack_size(shell::STACK_BYTES);
        if let Err(error) = thread.spawn(move || worker.run(&jobs)) {
            self.worker.show(ModelState::Unavailable(format!("no thread: {error}")));
        }
        sender
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.worker.abandoned.store(true, Ordering::Relaxed);
    }
}

impl Worker {
    fn run(&self, jobs: &Receiver<Job>) {
        engine::lower_priority();
        let mut retry_at = Instant::now();
        let mut pause = FIRST_PAUSE;
        for first_job in jobs {
            if Instant::now() < retry_at {
                continue;
            }
            let mut waiting = iter::once(first_job).chain(jobs);
            let served = engine::load(&self.source, &|state| self.report(state), |classifier| {
                self.serve(classifier, &mut waiting);
                Ok(())
            });
            if let Err(error) = served
                && !self.is_abandoned()
            {
                self.show(ModelState::Unavailable(format!("{error:#}")));
                tracing::warn!("the model is unavailable: {error:#}");
            }
            retry_at = Instant::now() + pause;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Answers jobs until the queue is dropped.
    fn serve(&self, classifier: &mut Classifier, jobs: impl Iterator<Item = Job>) {
        let loaded = Instant::now();
        self.record_load(classifier);
        self.show(ModelState::Ready);
        for mut job in jobs {
            if self.is_abandoned() {
                return;
            }
            // Time spent fetching and loading is not held against the requests that waited for it.
            let since = job.queued.max(loaded);
            match classifier.guess(&job.command, &|| self.check_time(since)) {
                Ok(guess) => {
                    job.guess = Some(guess);
                    self.show(ModelState::Ready);
                }
                Err(error) => self.show(ModelState::Unavailable(format!("{error:#}"))),
            }
        }
    }

    fn record_load(&self, classifier: &Classifier) {
        let mut status = self.status.lock();
        status.memory_bytes = classifier.memory_bytes;
        status.load_milliseconds = Some(classifier.load_time.as_millis() as u64);
    }

    fn check_time(&self, since: Instant) -> Result<()> {
        ensure!(since.elapsed() < self.timeout, "too slow: a guess took over {} ms", self.timeout.as_millis());
        Ok(())
    }

    fn is_abandoned(&self) -> bool {
        self.abandoned.load(Ordering::Relaxed)
    }

    /// Shows how a fetch or a load is going, or stops it if nobody is waiting for it any more.
    fn report(&self, state: ModelState) -> Result<()> {
        ensure!(!self.is_abandoned(), "no longer needed");
        self.show(state);
        Ok(())
    }

    fn show(&self, state: ModelState) {
        let mut status = self.status.lock();
        if status.state != state {
            status.state = state;
            drop(status);
            (self.on_change)();
        }
    }
}
