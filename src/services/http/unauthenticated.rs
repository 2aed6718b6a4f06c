//! Keeps connections that show no credential from holding the places of those that do.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::listener::SILENCE;

/// How long a new connection has to show a credential, however many others wait for its place.
const HEAD_START: Duration = Duration::from_millis(250);

/// Whether a connection has shown a credential. Each of its requests carries a copy.
#[derive(Clone, Default)]
pub struct Standing {
    is_known: Arc<AtomicBool>,
}

impl Standing {
    pub fn recognise(&self) {
        self.is_known.store(true, Ordering::Relaxed);
    }

    /// Returns when a stranger must give up its place: soon if others wait, and in any case after [`SILENCE`].
    pub async fn outstayed(&self, mut is_crowded: watch::Receiver<bool>) {
        sleep(HEAD_START).await;
        _ = timeout(SILENCE - HEAD_START, is_crowded.wait_for(|is_crowded| *is_crowded)).await;
        if self.is_known.load(Ordering::Relaxed) {
            std::future::pending().await
        }
    }
}
