//! Keeps sessions moving while the user is away: joins the server's notices to the judge, Telegram and stop handling.

mod conversation;
mod dispatcher;
mod stops;

use std::path::Path;
use std::sync::{Arc, mpsc};

use anyhow::Result;

use self::dispatcher::{Event, Hub};
use crate::agent::{self, MAX_REPLY_BYTES, Turn, abridge};
use crate::services::api::ServerApi;
use crate::services::common::threads;
use crate::services::judge::{Judge, Paid};

/// Called once, as the server starts. With nothing set up it leaves one sleeping thread.
pub fn start(server: Arc<dyn ServerApi>) {
    let (sender, events) = mpsc::channel();
    let notices = sender.clone();
    server.subscribe(Box::new(move |notice| {
        !dispatcher::cares_for(notice) || notices.send(Event::Server(Box::new(notice.clone()))).is_ok()
    }));
    if let Err(error) = threads::spawn("away", move || Hub::new(server, sender).run(&events)) {
        tracing::error!("the judge and Telegram are off: {error:#}");
    }
}

/// What a session has been doing. Blocks while the judge, if it is on, writes it.
pub fn summarize(server: &dyn ServerApi, transcript: &Path) -> String {
    match agent::default().last_turn(transcript) {
        Ok(turn) => judges_summary(server, &turn).unwrap_or_else(|| turn.to_string()),
        Err(error) => format!("{error:#}"),
    }
}

/// What a turn came to. Its last message is the hook's, as the transcript may not have it yet.
pub fn summarize_stop(server: &dyn ServerApi, transcript: Option<&Path>, last_message: &str) -> String {
    let mut turn = transcript.and_then(|path| agent::default().last_turn(path).ok()).unwrap_or_default();
    turn.set_reply(last_message);
    match judges_summary(server, &turn) {
        Some(summary) if last_message.is_empty() => summary,
        Some(summary) => {
            let reply = abridge(&turn.without_secrets(last_message), MAX_REPLY_BYTES);
            format!("{summary}\n\nReply: {reply}")
        }
        None => turn.to_string(),
    }
}

fn judges_summary(server: &dyn ServerApi, turn: &Turn) -> Option<String> {
    let config = server.config();
    let judge = Judge::new(server.paths(), &config).filter(|_| !turn.is_empty())?;
    let written = account(server, judge.summarize(turn)).ok()?;
    Some(abridge(&written.summary, 1000)).filter(|summary| !summary.is_empty())
}

/// Records the cost of the judge's work that belongs to no call.
pub fn account<T>(server: &dyn ServerApi, paid: Paid<T>) -> Result<T> {
    if let Err(error) = server.audit().add_judge_cost(paid.cost_usd) {
        tracing::warn!("the judge's cost was not recorded: {error:#}");
    }
    paid.value
}
