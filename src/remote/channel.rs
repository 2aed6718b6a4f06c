//! Carries a link's messages, at either end. Each is a frame of JSON, and an empty frame is a keep-alive.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{Notify, mpsc};
use tokio::time::timeout;

use crate::protocol::{FromHost, ToHost, wire};

const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(4);
/// A link that has been silent for this long is dead.
const PATIENCE: Duration = Duration::from_secs(12);
/// With this much unsent, the other end has stopped reading.
const MOST_UNSENT_BYTES: usize = 64 << 20;
/// A larger message is parsed on another thread.
const LARGEST_QUICK_MESSAGE: usize = 64 << 10;

pub trait LinkMessage: Serialize + DeserializeOwned + Send + 'static {
    const MOST_BYTES: usize;
}

impl LinkMessage for FromHost {
    const MOST_BYTES: usize = 4 << 20;
}

impl LinkMessage for ToHost {
    /// Enough for the largest paste that a pane takes.
    const MOST_BYTES: usize = 32 << 20;
}

/// The other end sent what no cube would. Any other error is the network's.
#[derive(Debug)]
pub struct Misbehaviour(pub String);

impl std::fmt::Display for Misbehaviour {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "it sent {}", self.0)
    }
}

impl std::error::Error for Misbehaviour {}

#[derive(Default)]
struct Backlog {
    bytes: AtomicUsize,
    overflowed: Notify,
}

/// Never waits, so the event loop can use it.
pub struct Sender<M> {
    frames: mpsc::UnboundedSender<Vec<u8>>,
    backlog: Arc<Backlog>,
    message: PhantomData<fn(M)>,
}

impl<M> Clone for Sender<M> {
    fn clone(&self) -> Self {
        Self { frames: self.frames.clone(), backlog: self.backlog.clone(), message: PhantomData }
    }
}

impl<M: LinkMessage> Sender<M> {
    /// Fails for a message that the other end would not take. One that is sent on a dead link is simply lost.
    pub fn send(&self, message: &M) -> Result<()> {
        let json = serde_json::to_vec(message)?;
        ensure!(json.len() <= M::MOST_BYTES, "that is over a link's limit of {} MB", M::MOST_BYTES >> 20);
        let mut frame = Vec::new();
        wire::put_frame(&mut frame, &[&json]);
        if self.backlog.bytes.fetch_add(frame.len(), SeqCst) > MOST_UNSENT_BYTES {
            self.backlog.overflowed.notify_one();
        }
        _ = self.frames.send(frame);
        Ok(())
    }

    pub fn unsent_bytes(&self) -> usize {
        self.backlog.bytes.load(SeqCst)
    }
}

/// Returns a sender, and the future that writes what it is given. That ends, with the cause, when the link has broken.
pub fn sending<M>(mut stream: impl AsyncWrite + Unpin) -> (Sender<M>, impl Future<Output = anyhow::Error>) {
    let (sender, mut frames) = mpsc::unbounded_channel::<Vec<u8>>();
    let backlog = Arc::<Backlog>::default();
    let sender = Sender { frames: sender, backlog: backlog.clone(), message: PhantomData };
    let writer = async move {
        let write_all = async {
            loop {
                match timeout(KEEP_ALIVE_EVERY, frames.recv()).await {
                    Ok(Some(frame)) => {
                        stream.write_all(&frame).await?;
                        backlog.bytes.fetch_sub(frame.len(), SeqCst);
                    }
                    Ok(None) => bail!("the link was closed"),
                    Err(_idle) => stream.write_u32(0).await?,
                }
            }
        };
        let ended: Result<std::convert::Infallible> = tokio::select! {
            ended = write_all => ended,
            () = backlog.overflowed.notified() => Err(anyhow::anyhow!("it has stopped reading")),
        };
        let Err(cause) = ended;
        cause
    };
    (sender, writer)
}

pub struct Receiver<R> {
    stream: R,
    last_heard: Instant,
}

impl<R: AsyncRead + Unpin> Receiver<R> {
    pub fn new(stream: R) -> Self {
        Self { stream, last_heard: Instant::now() }
    }

    /// The next message, which is `None` for a keep-alive, and its size.
    pub async fn receive<M: LinkMessage>(&mut self) -> Result<(Option<M>, usize)> {
        let header = self.read(4).await?;
        let length = u32::from_be_bytes(header[..].try_into()?) as usize;
        if length == 0 {
            return Ok((None, 0));
        }
        ensure!(length <= M::MOST_BYTES, Misbehaviour(format!("a message of over {} MB", M::MOST_BYTES >> 20)));
        let json = self.read(length).await?;
        let parse = move || serde_json::from_slice::<M>(&json);
        let parsed = if length <= LARGEST_QUICK_MESSAGE { parse() } else { tokio::task::spawn_blocking(parse).await? };
        let message = parsed.map_err(|error| Misbehaviour(format!("a message that cannot be read: {error}")))?;
        Ok((Some(message), length))
    }

    /// Reads nothing for a while. That is not held against the other end.
    pub async fn pause(&mut self, length: Duration) {
        tokio::time::sleep(length).await;
        self.last_heard += length;
    }

    async fn read(&mut self, length: usize) -> Result<Vec<u8>> {
        // It grows with what really arrives, so that a false length reserves little.
        let mut bytes = Vec::with_capacity(length.min(LARGEST_QUICK_MESSAGE));
        while bytes.len() < length {
            let mut rest = (&mut self.stream).take((length - bytes.len()) as u64);
            let read = timeout(PATIENCE, rest.read_buf(&mut bytes)).await;
            // If this process was stopped, what waited for it is stale, and its sender has given up on it.
            let is_fresh = self.last_heard.elapsed() < PATIENCE;
            match read {
                Ok(Ok(1..)) if is_fresh => self.last_heard = Instant::now(),
                Ok(Ok(0)) => return Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof).into()),
                Ok(Err(error)) => return Err(error.into()),
                _ => bail!("it has been silent for {} seconds", PATIENCE.as_secs()),
            }
        }
        Ok(bytes)
    }
}
