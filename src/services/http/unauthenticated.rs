//! Keeps connections that show no credential from holding the slots of those that do.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::listener::IDLE_TIMEOUT;

/// How long a new connection has to show a credential, however many others wait for its slot.
const HEAD_START: Duration = Duration::from_millis(250);

/// Whether a connection has shown a credential. Each of its requests carries a copy.
#[derive(Clone, Default)]
pub struct Authentication {
    has_passed: Arc<AtomicBool>,
}

impl Authentication {
    pub fn mark_passed(&self) {
        self.has_passed.store(true, Ordering::Relaxed);
    }

    /// Never returns for a connection that has shown a credential. For any other it returns soon if others wait, and in
    /// any case after [`IDLE_TIMEOUT`].
    pub async fn must_give_up_slot(&self, mut is_crowded: watch::Receiver<bool>) {
        sleep(HEAD_START).await;
        _ = timeout(IDLE_TIMEOUT - HEAD_START, is_crowded.wait_for(|is_crowded| *is_crowded)).await;
        if self.has_passed.load(Ordering::Relaxed) {
            std::future::pending().await
        }
    }
}
