//! What a caller is told. A yes, or a pass, can only be made from a [`Released`].

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::oneshot;

use super::admission::Progress;
use super::callers::Waiting;
use crate::agent::{self, Awaited, Occasion};
use crate::call::{AgentKind, Call, Decision};
use crate::protocol::{HookReply, wire};
use crate::release::Released;
use crate::server::shared::Shared;

/// The exit codes of a command that was not let run, and of one that could not be started.
const REFUSED: u8 = 126;
const NOT_STARTED: u8 = 127;

/// What waits for a call's outcome, which decides how that is worded.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum Channel {
    Hook(AgentKind, Awaited),
    /// `cube run`, which goes ahead on code 0.
    Run,
}

impl Channel {
    fn encode(self, released: &Released) -> HookReply {
        match (self, released.outcome().decision) {
            (Self::Hook(kind, awaited), _) => agent::of(kind).encode(awaited, released),
            (Self::Run, Decision::Approved | Decision::Skipped) => HookReply::default(),
            (Self::Run, _) => HookReply { code: REFUSED, output: released.refusal() },
        }
    }

    fn refuse(self, cause: &str) -> HookReply {
        match self {
            Self::Hook(kind, awaited) => agent::of(kind).refuse(awaited, cause),
            Self::Run => HookReply { code: REFUSED, output: format!("cube blocked this call: {cause}") },
        }
    }

    async fn await_release(self, release: oneshot::Receiver<Released>) -> HookReply {
        match (release.await, self) {
            (Ok(released), _) => self.encode(&released),
            // The dialog stays open in its pane.
            (Err(_), Self::Hook(_, Awaited::Dialog { .. })) => HookReply::default(),
            (Err(_), _) => self.refuse("its request was lost, as when the server stops"),
        }
    }
}

pub enum Response {
    /// The event asks cube to decide nothing.
    Noted,
    /// The command that the shim is to become.
    Launch(Result<Vec<String>>),
    /// The call could not be judged or recorded, for this reason.
    Refused(Channel, String),
    /// Dropping one that waits withdraws its request.
    Call(Channel, Progress),
    /// The inner response, with something added that leaves its decision as it is.
    With(Box<Response>, Addition),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Addition {
    /// A text for the agent's model.
    Notice { agent: AgentKind, occasion: Occasion, text: String },
    /// A read is to be of this file, in place of the one that the call names.
    Redirect { agent: AgentKind, call: Arc<Call>, file: String },
}

impl Addition {
    fn add_to(&self, reply: HookReply) -> HookReply {
        match self {
            Self::Notice { agent, occasion, text } => agent::of(*agent).add_notice(reply, *occasion, text),
            Self::Redirect { agent, call, file } => agent::of(*agent).redirect_read(reply, call, file),
        }
    }
}

/// A response, worded as far as it can be.
enum Reply {
    Now(HookReply),
    Later(BoxFuture<'static, HookReply>),
}

impl Response {
    pub fn with(self, addition: Option<Addition>) -> Self {
        match addition {
            Some(addition) => Self::With(Box::new(self), addition),
            None => self,
        }
    }

    pub async fn into_reply(self) -> HookReply {
        match self.word() {
            Reply::Now(reply) => reply,
            Reply::Later(reply) => reply.await,
        }
    }

    /// One that waits is left to the loop, so that it holds no thread.
    pub fn send(self, shared: &Shared, mut stream: UnixStream) -> Result<()> {
        let waiting = self.waiting();
        let later = match self.word() {
            Reply::Now(reply) => return Ok(stream.write_all(&frame(&reply))?),
            Reply::Later(later) => later,
        };
        stream.set_nonblocking(true)?;
        let entry = waiting.map(|waiting| shared.callers.enter(waiting, &stream));
        shared.runtime.spawn(async move {
            let mut stream = tokio::net::UnixStream::from_std(stream)?;
            let _entry = entry;
            // The caller sends nothing more, so a read ends only when it has gone.
            tokio::select! {
                reply = later => stream.write_all(&frame(&reply)).await,
                _ = stream.read_u8() => io::Result::Ok(()),
            }
        });
        Ok(())
    }

    /// `None` unless its call waits for an answer.
    fn waiting(&self) -> Option<Waiting> {
        match self {
            Self::Call(channel, Progress::Waiting(request, _)) => {
                Some(Waiting { request: *request, channel: *channel, additions: Vec::new() })
            }
            Self::With(inner, addition) => {
                let mut waiting = inner.waiting()?;
                waiting.additions.push(addition.clone());
                Some(waiting)
            }
            _ => None,
        }
    }

    fn word(self) -> Reply {
        Reply::Now(match self {
            Self::Noted => HookReply::default(),
            Self::Launch(Ok(words)) => HookReply { code: 0, output: words.join("\0") },
            Self::Launch(Err(error)) => HookReply { code: NOT_STARTED, output: format!("cube: {error:#}") },
            Self::Refused(channel, cause) => channel.refuse(&cause),
            Self::Call(channel, Progress::Released(released)) => channel.encode(&released),
            Self::Call(channel, Progress::Waiting(_, release)) => {
                return Reply::Later(channel.await_release(release).boxed());
            }
            Self::With(inner, addition) => match inner.word() {
                Reply::Now(reply) => addition.add_to(reply),
                Reply::Later(later) => return Reply::Later(later.map(move |reply| addition.add_to(reply)).boxed()),
            },
        })
    }
}

fn frame(reply: &HookReply) -> Vec<u8> {
    let mut frame = Vec::new();
    wire::put_frame(&mut frame, &[&[reply.code], reply.output.as_bytes()]);
    frame
}
