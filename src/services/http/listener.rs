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
use super::unauthenticated::Standing;
use crate::config::HttpSettings;
use crate::services::api::ServerApi;
use crate::shell::STACK_BYTES;

/// Any local user can connect, and must not be able to use up the descriptors that the panes need.
const MAX_CONNECTIONS: u32 = 128;
/// How long a connection may go without starting a request, or stall in the middle of one.
pub const SILENCE: Duration = Duration::from_secs(10);
const BLOCKING_THREADS: usize = 4;
/// How long the replies under way have, once the listener stops.
const GRACE: Duration = Duration::from_secs(2);

pub struct Api {
    pub server: Arc<dyn ServerApi>,
    pub address: SocketAddr,
    pub limits: RateLimits,
    pub spent: SpentSignatures,
    pub feed: Arc<Feed>,
    stopping: watch::Sender<bool>,
    /// Whether a connection is waiting for a place.
    crowded: watch::Sender<bool>,
}

impl Api {
    /// Runs what may wait for the server or the disk, on a thread with the stack that judging a call needs.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let api = self.clone();
        tokio::task::spawn_blocking(move || work(&api)).await.map_err(anyhow::Error::from)?
    }

    pub async fn stopped(self: Arc<Self>) {
        _ = self.stopping.subscribe().wait_for(|stopping| *stopping).await;
    }
}

pub struct Listening {
    pub api: Arc<Api>,
    pub configured_port: u16,
    thread: thread::JoinHandle<()>,
}

impl Listening {
    pub fn start(server: Arc<dyn ServerApi>, settings: &HttpSettings) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .thread_name("http-worker")
            .thread_stack_size(STACK_BYTES)
            .max_blocking_threads(BLOCKING_THREADS)
            .build()?;
        let wanted = SocketAddr::from((Ipv4Addr::LOCALHOST, settings.port));
        let socket = runtime.block_on(TcpListener::bind(wanted));
        let socket = socket.with_context(|| format!("cannot listen on {wanted}, which `http.port` names"))?;
        let api = Arc::new(Api {
            address: socket.local_addr()?,
            limits: RateLimits::new(settings.requests_per_minute),
            spent: SpentSignatures::new(server.paths()),
            feed: Feed::follow(&*server),
            stopping: watch::Sender::new(false),
            crowded: watch::Sender::new(false),
            server,
        });
        let serving = serve(socket, api.clone());
        let thread = thread::Builder::new().name("http".into()).spawn(move || runtime.block_on(serving))?;
        Ok(Self { api, configured_port: settings.port, thread })
    }

    /// Returns once the port is free.
    pub fn stop(self) {
        self.api.stopping.send_replace(true);
        _ = self.thread.join();
    }
}

async fn serve(mut socket: TcpListener, api: Arc<Api>) {
    let (places, router) = (Arc::new(Semaphore::new(MAX_CONNECTIONS as usize)), routes::router(api.clone()));
    let accept = async {
        loop {
            let (stream, _) = Listener::accept(&mut socket).await;
            api.crowded.send_replace(places.available_permits() == 0);
            let Ok(place) = places.clone().acquire_owned().await else { return };
            api.crowded.send_replace(false);
            tokio::spawn(converse(stream, router.clone(), api.clone(), place));
        }
    };
    tokio::select! {
        () = accept => {}
        () = api.clone().stopped() => {}
    }
    drop(socket);
    _ = tokio::time::timeout(GRACE, places.acquire_many(MAX_CONNECTIONS)).await;
}

/// Not `axum::serve`, which lets a silent connection keep its place for ever.
async fn converse(stream: TcpStream, router: Router, api: Arc<Api>, _place: OwnedSemaphorePermit) {
    _ = stream.set_nodelay(true);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(SILENCE);
    let standing = Standing::default();
    let service = TowerToHyperService::new(router.layer(Extension(standing.clone())));
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        // What has arrived is read first, as it may hold the credential.
        biased;
        _ = connection.as_mut() => return,
        () = standing.outstayed(api.crowded.subscribe()) => return,
        () = api.clone().stopped() => connection.as_mut().graceful_shutdown(),
    }
    _ = connection.await;
}
