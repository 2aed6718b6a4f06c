//! Carries TCP connections over a link, at either end. One that is not being read holds up no other message.

use std::collections::HashMap;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, mpsc};

use super::Task;
use crate::protocol::{Bytes, TunnelId, TunnelMessage};

const MOST_TUNNELS: usize = 128;
const PIECE_BYTES: usize = 16 << 10;
/// How many pieces may be on their way before the other end has taken them.
const WINDOW: usize = 8;

type Outlet = Arc<dyn Fn(TunnelId, TunnelMessage) + Send + Sync>;

struct Tunnel {
    /// `None` once the other end has said that no more will come.
    incoming: Option<mpsc::Sender<Vec<u8>>>,
    window: Arc<Semaphore>,
    task: Task,
}

#[derive(Default)]
struct Open {
    tunnels: HashMap<TunnelId, Tunnel>,
    last_id: TunnelId,
}

/// Dropping it closes them all.
pub struct Tunnels {
    send: Outlet,
    open: Mutex<Open>,
}

impl Tunnels {
    pub fn new(send: impl Fn(TunnelId, TunnelMessage) + Send + Sync + 'static) -> Self {
        Self { send: Arc::new(send), open: Mutex::default() }
    }

    /// On the guest: joins a connection to a port of the host.
    pub fn lead_to(&self, port: u16, stream: TcpStream) {
        let mut open = self.open.lock();
        open.last_id += 1;
        let id = open.last_id;
        (self.send)(id, TunnelMessage::Open { port });
        self.start(&mut open, id, async { Ok(stream) });
    }

    /// On the host: makes the connection that the guest asks for.
    pub fn connect(&self, id: TunnelId, port: u16) {
        self.start(&mut self.open.lock(), id, TcpStream::connect((Ipv4Addr::LOCALHOST, port)));
    }

    /// An `Open` is not taken here, so a host cannot make a guest connect to anything.
    pub fn receive(&self, id: TunnelId, message: TunnelMessage) {
        let mut open = self.open.lock();
        let Some(tunnel) = open.tunnels.get_mut(&id) else { return };
        match message {
            TunnelMessage::Data(Bytes(piece)) => {
                let incoming = tunnel.incoming.as_ref().filter(|_| piece.len() <= PIECE_BYTES);
                let is_in_window = incoming.is_some_and(|incoming| incoming.try_send(piece).is_ok());
                if !is_in_window {
                    open.tunnels.remove(&id);
                }
            }
            TunnelMessage::Taken if tunnel.window.available_permits() < WINDOW => tunnel.window.add_permits(1),
            TunnelMessage::End => tunnel.incoming = None,
            _ => drop(open.tunnels.remove(&id)),
        }
    }

    fn start(
        &self,
        open: &mut Open,
        id: TunnelId,
        stream: impl Future<Output = io::Result<TcpStream>> + Send + 'static,
    ) {
        open.tunnels.retain(|_, tunnel| !tunnel.task.0.is_finished());
        if open.tunnels.len() >= MOST_TUNNELS {
            return (self.send)(id, TunnelMessage::Broken);
        }
        let (incoming, pieces) = mpsc::channel(WINDOW);
        let window = Arc::new(Semaphore::new(WINDOW));
        let (send, its_window) = (self.send.clone(), window.clone());
        let task = Task::spawn(async move {
            let send = |message| send(id, message);
            let carried = async { carry(stream.await?, pieces, &its_window, &send).await };
            if carried.await.is_err() {
                send(TunnelMessage::Broken);
            }
        });
        open.tunnels.insert(id, Tunnel { incoming: Some(incoming), window, task });
    }
}

async fn carry(
    mut stream: TcpStream,
    mut incoming: mpsc::Receiver<Vec<u8>>,
    window: &Semaphore,
    send: &impl Fn(TunnelMessage),
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut reading, mut writing) = stream.split();
    let outwards = async {
        let mut piece = vec![0; PIECE_BYTES];
        while let read @ 1.. = reading.read(&mut piece).await? {
            window.acquire().await.map_err(io::Error::other)?.forget();
            send(TunnelMessage::Data(Bytes(piece[..read].to_vec())));
        }
        send(TunnelMessage::End);
        Ok(())
    };
    let inwards = async {
        while let Some(piece) = incoming.recv().await {
            writing.write_all(&piece).await?;
            send(TunnelMessage::Taken);
        }
        writing.shutdown().await
    };
    tokio::try_join!(outwards, inwards).map(drop)
}
