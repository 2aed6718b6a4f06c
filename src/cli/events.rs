//! `cube events` prints a line of JSON for each thing that happens.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::connect::Connection;
use super::output::print_json;
use crate::call::{Request, RequestId};
use crate::config::Paths;
use crate::protocol::{Command, RESTART_ADVICE, ServerEvent, SessionInfo, Snapshot, TurnEnd, wire};

/// Returns once the server has stopped. After a restart it carries on with the new one.
pub fn run(paths: &Paths) -> Result<()> {
    let mut connection = Connection::require(paths)?;
    let snapshot: Snapshot = connection.call(Command::Subscribe)?;
    let waiting = snapshot.pending.iter().map(|request| request.id).collect();
    let mut printer = Printer { sessions: snapshot.sessions, waiting };
    loop {
        while let Ok(frame) = wire::read_frame(&mut connection.0) {
            printer.on_event(serde_json::from_slice(&frame)?)?;
        }
        let Some(next) = Connection::open(paths)? else { return Ok(()) };
        connection = next;
        let snapshot = match connection.call::<Snapshot>(Command::Subscribe) {
            Ok(snapshot) => snapshot,
            Err(error) if error.to_string().contains(RESTART_ADVICE) => return Err(error),
            // It was the same server, in its last moment.
            Err(_) => return Ok(()),
        };
        printer.on_sessions(snapshot.sessions)?;
        for request in &snapshot.pending {
            printer.on_request(request)?;
        }
    }
}

/// What has been printed so far, so that only changes are.
struct Printer {
    sessions: Vec<SessionInfo>,
    waiting: HashSet<RequestId>,
}

impl Printer {
    fn on_event(&mut self, event: ServerEvent) -> Result<()> {
        match event {
            ServerEvent::Opened(request) => self.on_request(&request),
            ServerEvent::Closed { request, outcome } => {
                self.waiting.remove(&request.id);
                let fields = json!({
                    "id": request.name(),
                    "decision": outcome.decision,
                    "responder": outcome.responder,
                    "reason": outcome.reason,
                });
                print("answer", &request.session, fields)
            }
            ServerEvent::Classified { id, session, call, outcome: Some(outcome), .. } => {
                let fields =
                    json!({"id": id, "tool": call.tool, "command": call.summary(), "decision": outcome.decision});
                print("call", &session, fields)
            }
            ServerEvent::Sessions(sessions) => self.on_sessions(sessions),
            ServerEvent::Prompted { session, prompt } => print("prompt", &session.name, json!({ "prompt": prompt })),
            ServerEvent::TurnEnded { session, end } => print("turn", &session.name, describe(end)),
            _ => Ok(()),
        }
    }

    fn on_request(&mut self, request: &Request) -> Result<()> {
        if !self.waiting.insert(request.id) {
            return Ok(());
        }
        let fields = json!({
            "id": request.name(),
            "tool": request.call.tool,
            "command": request.call.summary(),
            "classification": request.verdict.class,
            "reason": request.verdict.reason,
        });
        print("request", &request.session, fields)
    }

    fn on_sessions(&mut self, sessions: Vec<SessionInfo>) -> Result<()> {
        for session in &sessions {
            let fields = json!({ "state": session.state });
            match self.sessions.iter().find(|known| known.key == session.key) {
                None => print("opened", &session.name, fields)?,
                Some(known) if known.state != session.state => print("state", &session.name, fields)?,
                Some(_) => {}
            }
        }
        for gone in self.sessions.iter().filter(|known| sessions.iter().all(|session| session.key != known.key)) {
            print("closed", &gone.name, json!({}))?;
        }
        self.sessions = sessions;
        Ok(())
    }
}

fn describe(end: TurnEnd) -> Value {
    match end {
        TurnEnd::Stopped { last_message, .. } => json!({"ending": "done", "answer": last_message}),
        TurnEnd::Failed { last_message, .. } => json!({"ending": "error", "answer": last_message}),
        TurnEnd::Interrupted => json!({"ending": "interrupted"}),
        TurnEnd::TimedOut => json!({"ending": "timed out"}),
    }
}

fn print(kind: &str, session: &str, fields: Value) -> Result<()> {
    let mut line = json!({"type": kind, "session": session, "time": Timestamp::now()});
    for (name, value) in fields.as_object().into_iter().flatten() {
        line[name] = value.clone();
    }
    print_json(&line)
}
