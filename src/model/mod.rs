//! The local model, which guesses what an unfamiliar command does. It informs the person, and never approves.

#[cfg(feature = "model")]
pub mod engine;
mod source;
mod status;
#[cfg(feature = "model")]
mod worker;

use std::sync::Arc;

use parking_lot::Mutex;

pub use self::source::Source;
pub use self::status::{ModelState, ModelStatus};
use crate::call::Guess;
use crate::config::{ModelSettings, Paths};

/// Takes the guess for a command, or `None` if there will be none.
type Done = Box<dyn FnOnce(Option<Guess>) + Send>;

/// The server's handle. Dropping it tells the thread to end, and does not wait for that.
pub struct Model {
    status: Arc<Mutex<ModelStatus>>,
    #[cfg(feature = "model")]
    queue: Option<worker::Queue>,
}

impl Model {
    /// Starts nothing until the first guess. `on_change` is called, on any thread, after the status changes.
    #[cfg_attr(not(feature = "model"), expect(unused_variables))]
    pub fn new(paths: &Paths, settings: &ModelSettings, on_change: Box<dyn Fn() + Send + Sync>) -> Self {
        let source = Source::new(paths, settings);
        let state = if settings.enabled { source.resting_state() } else { ModelState::Off };
        let status = Arc::new(Mutex::new(ModelStatus::new(source.name(), state)));
        Self {
            #[cfg(feature = "model")]
            queue: settings.enabled.then(|| worker::Queue::new(source, settings, status.clone(), on_change)),
            status,
        }
    }

    /// Never blocks. `done` is called once, on any thread, perhaps before this returns.
    #[cfg_attr(not(feature = "model"), expect(unused_variables))]
    pub fn guess(&self, command: &str, done: Done) {
        #[cfg(feature = "model")]
        if let Some(queue) = &self.queue {
            queue.push(command, done);
            return;
        }
        done(None);
    }

    pub fn status(&self) -> ModelStatus {
        self.status.lock().clone()
    }
}
