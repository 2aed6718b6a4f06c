//! The thread that serves HTTP, and the state that its handlers share.

use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::Listener;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::rate::RateLimits;
use super::refusal::Refusal;
use super::routes;
use super::signature::SpentSignatures;
use super::stream::Feed;
use super::unauthenticated::Authentication;
use crate::config::HttpSettings;
use crate::services::api::ServerHandles;
use crate::shell::STACK_BYTES;

/// Any local user can connect, and must not be able to use up the descriptors that the panes need.
const MAX_CONNECTIONS: u32 = 128;
/// How long a connection may go without starting a request, or stall in the middle of one.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(10);
const BLOCKING_THREADS: usize = 4;
/// How long the replies under way have, once the listener stops.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

/// What every handler is given.
pub struct HttpState {
    pub server: ServerHandles,
    pub address: SocketAddr,
    pub limits: RateLimits,
    pub spent_signatures: SpentSignatures,
    pub feed: Arc<Feed>,
    stopping: watch::Sender<bool>,
    /// Whether a connection is waiting for one of the [`MAX_CONNECTIONS`] slots.
    crowded: watch::Sender<bool>,
}

impl HttpState {
    /// Runs what may wait for the server or the disk, on a thread with the stack that judging a call needs.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let state = self.clone();
        tokio::task::spawn_blocking(move || work(&state)).await.map_err(anyhow::Error::from)?
    }

    /// Returns once the listener is told to stop.
    pub async fn stopped(self: Arc<Self>) {
        _ = self.stopping.subscribe().wait_for(|stopping| *stopping).await;
    }
}

/// A running listener.
pub struct Listening {
    pub state: Arc<HttpState>,
    pub configured_port: u16,
    thread: thread::JoinHandle<()>,
}

impl Listening {
    pub fn start(server: ServerHandles, settings: &HttpSettings) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .thread_name("http-worker")
            .thread_stack_size(STACK_BYTES)
            .max_blocking_threads(BLOCKING_THREADS)
            .build()?;
        let wanted = SocketAddr::from((Ipv4Addr::LOCALHOST, settings.port));
        let socket = runtime.block_on(TcpListener::bind(wanted));
        let socket = socket.with_context(|| format!("cannot listen on {wanted}, which `http.port` names"))?;
        let state = Arc::new(HttpState {
            address: socket.local_addr()?,
            limits: RateLimits::new(settings.requests_per_minute),
            spent_signatures: SpentSignatures::new(server.api.paths()),
            feed: Feed::follow(&*server.api),
            stopping: watch::Sender::new(false),
            crowded: watch::Sender::new(false),
            server,
        });
        let serving = serve(socket, state.clone());
        let thread = thread::Builder::new().name("http".into()).spawn(move || runtime.block_on(serving))?;
        Ok(Self { state, configured_port: settings.port, thread })
    }

    /// Returns once the port is free.
    pub fn stop(self) {
        self.state.stopping.send_replace(true);
        _ = self.thread.join();
    }
}

async fn serve(mut socket: TcpListener, state: Arc<HttpState>) {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
    let router = routes::router(state.clone());
    let accept = async {
        loop {
            let (stream, _) = Listener::accept(&mut socket).await;
            state.crowded.send_replace(slots.available_permits() == 0);
            let Ok(slot) = slots.clone().acquire_owned().await else { return };
            state.crowded.send_replace(false);
            tokio::spawn(serve_connection(stream, router.clone(), state.clone(), slot));
        }
    };
    tokio::select! {
        () = accept => {}
        () = state.clone().stopped() => {}
    }
    drop(socket);
    // Every slot is free once the last connection has ended.
    _ = tokio::time::timeout(SHUTDOWN_GRACE, slots.acquire_many(MAX_CONNECTIONS)).await;
}

/// `axum::serve` is not used, because it lets a silent connection keep its slot for ever.
async fn serve_connection(stream: TcpStream, router: Router, state: Arc<HttpState>, _slot: OwnedSemaphorePermit) {
    _ = stream.set_nodelay(true);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    let authentication = Authentication::default();
    let service = TowerToHyperService::new(router.layer(Extension(authentication.clone())));
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        // What has arrived is read first, as it may hold the credential.
        biased;
        _ = connection.as_mut() => return,
        () = authentication.must_give_up_slot(state.crowded.subscribe()) => return,
        () = state.clone().stopped() => connection.as_mut().graceful_shutdown(),
    }
    _ = connection.await;
}
