//! What the `cube` program and the server say to each other.
//!
//! After [`GREETING`] comes one frame of JSON each way. An attached client then goes on in tagged frames.

use std::ffi::OsString;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{NewPane, Presence, wire};
use crate::call::{Class, Guess, PartVerdict, Request, RequestId};
use crate::text::path;

pub const GREETING: &[u8; 4] = b"CUBE";
/// Raised when an older program would misread a message. `KillServer` and `Vouch` are taken from any version.
pub const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Envelope {
    pub version: u32,
    /// A [`Command`], left unread until the version is known.
    pub command: Value,
}

pub type Reply = Result<Value, String>;

#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    Status,
    List,
    Pending,
    Capture {
        pane: String,
        history: bool,
    },
    /// Answered with the request's id if it waits, and then as the shim is: with code 0 if it may run.
    Run {
        command: String,
        #[serde(with = "path")]
        cwd: PathBuf,
    },
    Attach(Attach),
    /// `cube` inside a pane: that pane's clients show the target.
    Switch {
        from_pane: String,
        target: Target,
    },
    New(NewPane),
    Send {
        pane: String,
        text: String,
    },
    Kill {
        pane: String,
    },
    KillServer {
        keep_layout: bool,
    },
    Answer {
        id: RequestId,
        approve: bool,
        reason: Option<String>,
    },
    SetPresence(Presence),
    /// Succeeds if the caller is not traced to an agent.
    Vouch,
    Reload,
}

impl Command {
    /// Whether an agent may do this: it reads, or asks.
    pub fn is_open_to_agents(&self) -> bool {
        matches!(
            self,
            Self::Status | Self::List | Self::Pending | Self::Capture { .. } | Self::Run { .. } | Self::Reload
        )
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Attach {
    pub size: (u16, u16),
    pub environment: Vec<(OsString, OsString)>,
    pub target: Target,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Target {
    /// A pane of this folder's project, opened like this if there is none.
    Project(NewPane),
    New(NewPane),
}

/// A request as `cube pending` lists it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Waiting {
    pub id: RequestId,
    pub session: String,
    #[serde(serialize_with = "path::lossy")]
    pub cwd: PathBuf,
    pub tool: String,
    pub command: String,
    pub classification: Class,
    pub confidence: f32,
    pub reason: String,
    pub rule: Option<String>,
    pub parts: Vec<PartVerdict>,
    pub dialog: bool,
    pub asked_at: Timestamp,
    pub deadline: Option<Timestamp>,
    pub guess: Option<Guess>,
    pub removal: Option<String>,
    pub judge_note: Option<String>,
}

impl From<Request> for Waiting {
    fn from(request: Request) -> Self {
        let Request { id, session, call, verdict, dialog, asked_at, deadline, guess, removal, judge_note, .. } =
            request;
        Self {
            id,
            session,
            cwd: call.cwd.clone(),
            tool: call.tool.clone(),
            command: call.summary(),
            classification: verdict.class,
            confidence: verdict.confidence,
            reason: verdict.reason.clone(),
            rule: verdict.rule.clone(),
            parts: verdict.parts.clone(),
            dialog,
            asked_at,
            deadline,
            guess,
            removal,
            judge_note,
        }
    }
}

/// A frame between an attached client and the server.
#[derive(Debug, PartialEq, Eq)]
pub enum Relay<'a> {
    /// From the user's terminal, or for it.
    Bytes(&'a [u8]),
    Resize(u16, u16),
    /// Text for the system's clipboard.
    Copy(&'a str),
    /// The client is to leave, and say this.
    Leave(&'a str),
}

impl<'a> Relay<'a> {
    pub fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Bytes(bytes) => wire::put_frame(out, &[b"b", bytes]),
            Self::Resize(columns, rows) => wire::put_frame(out, &[b"r", &columns.to_be_bytes(), &rows.to_be_bytes()]),
            Self::Copy(text) => wire::put_frame(out, &[b"c", text.as_bytes()]),
            Self::Leave(text) => wire::put_frame(out, &[b"l", text.as_bytes()]),
        }
    }

    /// Takes the first frame off `received`, if all of it is there.
    pub fn take(received: &mut &'a [u8]) -> anyhow::Result<Option<Self>> {
        let Some((header, rest)) = received.split_first_chunk() else { return Ok(None) };
        let Some((frame, rest)) = rest.split_at_checked(wire::frame_length(*header)?) else { return Ok(None) };
        *received = rest;
        Ok(Some(match frame {
            [b'b', bytes @ ..] => Self::Bytes(bytes),
            &[b'r', a, b, c, d] => Self::Resize(u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d])),
            [b'c', text @ ..] => Self::Copy(str::from_utf8(text)?),
            [b'l', text @ ..] => Self::Leave(str::from_utf8(text)?),
            _ => anyhow::bail!("the frame is of no known kind"),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_come_out_whole_wherever_the_stream_is_cut() {
        let sent = [Relay::Bytes(b"\0keys"), Relay::Resize(300, 7), Relay::Copy("é"), Relay::Leave("")];
        let mut stream = Vec::new();
        sent.iter().for_each(|frame| frame.put(&mut stream));
        for cut in 0..=stream.len() {
            let mut received = &stream[..cut];
            let taken: Vec<_> = std::iter::from_fn(|| Relay::take(&mut received).unwrap()).collect();
            assert_eq!(taken, sent[..taken.len()]);
            assert_eq!(taken.len() == sent.len(), cut == stream.len());
        }
    }

    #[test]
    fn random_bytes_are_refused_or_waited_on() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..5000 {
            let mut junk: Vec<u8> = (0..random.usize(..12)).map(|_| random.u8(..)).collect();
            junk.iter_mut().take(3).for_each(|byte| *byte &= random.u8(..2));
            let mut received = &junk[..];
            if matches!(Relay::take(&mut received), Ok(None)) {
                assert_eq!(received, junk);
            }
        }
    }

    #[test]
    fn only_the_event_name_marks_a_tool_call() {
        assert!(wire::is_tool_call(b"{\"hook_event_name\" :\n \"PreToolUse\", \"tool_inp"));
        let quoted = serde_json::json!({ "hook_event_name": "Stop", "text": r#""hook_event_name":"PreToolUse""# });
        assert!(!wire::is_tool_call(quoted.to_string().as_bytes()));
    }
}
