//! Summarizes a session's last turn: in the judge's words if it is on, and otherwise from the transcript alone.

use super::Judge;
use crate::agent::{self, MAX_REPLY_BYTES, Turn, abridge};
use crate::audit::Audit;
use crate::call::Transcript;
use crate::services::api::ServerApi;

const MAX_SUMMARY_BYTES: usize = 1000;

/// What a session has been doing. Blocks while the judge, if it is on, writes it.
pub fn summarize(api: &dyn ServerApi, audit: &Audit, transcript: &Transcript) -> String {
    match agent::of(transcript.agent).last_turn(transcript) {
        Ok(turn) => ask_judge(api, audit, &turn).unwrap_or_else(|| turn.to_string()),
        Err(error) => format!("{error:#}"),
    }
}

/// What a turn came to. Its last message is taken from the hook, as the transcript may not have it yet.
pub fn summarize_stop(
    api: &dyn ServerApi,
    audit: &Audit,
    transcript: Option<&Transcript>,
    last_message: &str,
) -> String {
    let mut turn = match transcript {
        Some(transcript) => agent::of(transcript.agent).last_turn(transcript).unwrap_or_default(),
        None => Turn::default(),
    };
    turn.set_reply(last_message);
    let Some(summary) = ask_judge(api, audit, &turn) else { return turn.to_string() };
    if last_message.is_empty() {
        return summary;
    }
    let reply = abridge(&turn.without_secrets(last_message), MAX_REPLY_BYTES);
    format!("{summary}\n\nReply: {reply}")
}

/// Another host's turn is given in its own words. It must not be able to spend this side's judge.
pub fn plain_stop(last_message: &str) -> String {
    let mut turn = Turn::default();
    turn.set_reply(last_message);
    turn.to_string()
}

/// `None` if the judge is off, fails, or has nothing to say.
fn ask_judge(api: &dyn ServerApi, audit: &Audit, turn: &Turn) -> Option<String> {
    let config = api.config();
    let judge = Judge::new(api.paths(), &config)?;
    if turn.is_empty() {
        return None;
    }
    let reply = judge.summarize(turn).record_cost(audit).ok()?;
    let summary = abridge(&reply.summary, MAX_SUMMARY_BYTES);
    if summary.is_empty() { None } else { Some(summary) }
}
