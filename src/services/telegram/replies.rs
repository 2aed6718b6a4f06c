//! Reads what the user types: which card it answers, and what they mean by it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::api::{Message, MessageId};
use super::buttons::CardKey;
use super::cards::{Subject, Target};
use super::chat::{Arrival, Chat, NO_LONGER_WAITS};
use super::{answers, commands, offers};
use crate::call::Request;
use crate::services::api::ServerHandles;
use crate::services::common::sessions;
use crate::services::judge::Judge;
use crate::services::judge::replies::{Intent, Interpretation};

/// A command that took longer to arrive, as when the machine slept, was meant for how things stood then.
const COMMAND_LIFETIME: Duration = Duration::from_mins(2);
const BEFORE_LISTENING: &str =
    "That was sent before cube was listening, so it is ignored. Send it again if it still holds.";
const YES: [&str; 12] =
    ["yes", "y", "yep", "yeah", "yes please", "ok", "okay", "approve", "approved", "allow", "go ahead", "👍"];
const NO: [&str; 10] = ["no", "n", "nope", "no thanks", "deny", "denied", "reject", "stop", "don't", "👎"];
const ASK_AGAIN: &str = "Nothing was approved. Use the buttons, or reply “yes”, “no”, “no: why”, \
    “yes: a message for the session”, “rule” or “policy: a sentence”.";

/// The caller has checked who sent the message.
pub fn handle(chat: &mut Chat, message: &Message, arrival: Arrival) -> Result<()> {
    let text = message.text.as_deref().context("only text can be read")?.trim();
    let age = age_of(message);
    if let Some((name, arguments)) = commands::parse(text) {
        let reply = match refusal_of_late_command(arrival, age) {
            Some(refusal) => refusal,
            None => commands::run(&chat.server, name, arguments)?,
        };
        chat.say(&reply);
        return Ok(());
    }

    // What it can have meant depends on what was open when it was sent, however late it arrives.
    let sent_at = Instant::now().checked_sub(age).context("that message is too old")?;
    let complaint = match chat.cards.target(message, sent_at) {
        Target::Card(key) => return reply_to(chat, key, message.message_id, text),
        // It may be hours old, or already have been acted on just before a crash.
        _ if arrival == Arrival::Backlog => BEFORE_LISTENING,
        Target::Gone => NO_LONGER_WAITS,
        Target::Nothing => "Nothing waits for an answer. /help lists the commands.",
        Target::Ambiguous => "Which message is that for? Use its buttons, or swipe it and reply.",
    };
    chat.say(complaint);
    Ok(())
}

fn age_of(message: &Message) -> Duration {
    let Some(date) = message.date else { return Duration::ZERO };
    let seconds = jiff::Timestamp::now().as_second().saturating_sub(date);
    Duration::from_secs(seconds.max(0).unsigned_abs())
}

fn refusal_of_late_command(arrival: Arrival, age: Duration) -> Option<String> {
    if arrival == Arrival::Backlog {
        return Some(BEFORE_LISTENING.into());
    }
    if age > COMMAND_LIFETIME {
        let when = format!("{} minutes ago by this machine's clock", age.as_secs() / 60);
        return Some(format!("That was sent {when}, so it is ignored. Send it again if it still holds."));
    }
    None
}

fn reply_to(chat: &mut Chat, key: CardKey, message: MessageId, text: &str) -> Result<()> {
    let card = chat.cards.get(key).context(NO_LONGER_WAITS)?;
    card.latest_reply = Some(message);
    match card.subject.clone() {
        Subject::Request(_, Some(_)) if card.dirty => bail!("the next question was not shown yet; read it first"),
        Subject::Request(_, Some(_)) => {
            answers::advance_questionnaire(chat, key, |questionnaire| questionnaire.answer(text))
        }
        Subject::Request(request, None) => match plain_meaning(text) {
            Some((intent, words)) => carry_out(chat, key, *request, intent, words),
            None => interpret_with_judge(chat, key, message, *request, text.to_owned()),
        },
        Subject::Stop { session, .. } => answers::resume(chat, key, &session, text),
        _ => {
            chat.say("Only its buttons can confirm that.");
            Ok(())
        }
    }
}

fn interpret_with_judge(chat: &Chat, key: CardKey, message: MessageId, request: Request, text: String) -> Result<()> {
    let reply = text.clone();
    let ask_judge = move |server: &ServerHandles| {
        let config = server.api.config();
        let judge = Judge::new(server.api.paths(), &config).context("the judge is off")?;
        judge.read_reply(&reply).record_cost(&server.audit)
    };
    chat.in_background(ask_judge, move |chat, interpretation| {
        let card = chat.cards.get(key).filter(|card| card.is_open()).context("that no longer waits")?;
        let is_overruled = card.latest_reply != Some(message);
        if is_overruled {
            return Ok(());
        }
        match interpretation {
            Ok(Interpretation { sure: false, .. }) => carry_out(chat, key, request, Intent::Unclear, ""),
            Ok(Interpretation { intent: Intent::ApproveAndPolicy, policy, .. }) => {
                offers::offer_policy(chat, &request, &policy)
            }
            Ok(Interpretation { intent, .. }) => carry_out(chat, key, request, intent, &text),
            Err(error) => {
                chat.say_about(key, &format!("I could not read that, as {error:#}. {ASK_AGAIN}"));
                Ok(())
            }
        }
    })
}

/// `words` are the user's own: the model never rewrites what a session is told.
fn carry_out(chat: &mut Chat, key: CardKey, request: Request, intent: Intent, words: &str) -> Result<()> {
    let reason = if words.is_empty() { None } else { Some(words) };
    match intent {
        Intent::Approve => answers::approve(chat, request.id, reason),
        Intent::Deny => answers::deny(chat, request.id, reason),
        Intent::ApproveAndTell => {
            answers::approve(chat, request.id, reason)?;
            let report = match tell_requester(&chat.server, &request, words) {
                Ok(()) => format!("Approved, and passed on to {}.", request.session),
                Err(error) => format!("Approved, but not passed on: {error:#}"),
            };
            chat.say(&report);
            Ok(())
        }
        Intent::ApproveAndRule => offers::offer_rule(chat, request),
        Intent::ApproveAndPolicy => offers::offer_policy(chat, &request, words),
        Intent::Unclear => {
            chat.say_about(key, &format!("I am not sure what you mean. {ASK_AGAIN}"));
            Ok(())
        }
    }
}

fn tell_requester(server: &ServerHandles, request: &Request, words: &str) -> Result<()> {
    let session = sessions::requester(server, request.id, &request.session).context("no session asked it")?;
    answers::prompt(&*server.api, &session, words)
}

/// The forms that need no model, each with the words that follow it.
fn plain_meaning(text: &str) -> Option<(Intent, &str)> {
    let (head, words) = text.split_once(':').unwrap_or((text, ""));
    let words = words.trim();
    // A colon with no word after it may be part of a smiley, and starts no message.
    if text.contains(':') && !words.contains(char::is_alphanumeric) {
        return None;
    }
    let head = head.trim().trim_end_matches(is_decoration).to_lowercase().replace('’', "'");
    let intent = match head.as_str() {
        head if NO.contains(&head) => Intent::Deny,
        head if YES.contains(&head) && words.is_empty() => Intent::Approve,
        "yes" | "approve" => Intent::ApproveAndTell,
        "rule" if words.is_empty() => Intent::ApproveAndRule,
        "policy" => Intent::ApproveAndPolicy,
        _ => return None,
    };
    Some((intent, words))
}

/// Closing punctuation, or an emoji's variation selector or skin tone.
fn is_decoration(character: char) -> bool {
    matches!(character, '.' | '!' | '\u{fe0f}' | '🏻'..='🏿')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_forms_need_no_model() {
        assert_eq!(plain_meaning("Yes!"), Some((Intent::Approve, "")));
        assert_eq!(plain_meaning("👍🏽"), Some((Intent::Approve, "")));
        assert_eq!(plain_meaning("Don’t."), Some((Intent::Deny, "")));
        assert_eq!(plain_meaning("No: use host:5433"), Some((Intent::Deny, "use host:5433")));
        assert_eq!(plain_meaning("yes: then commit"), Some((Intent::ApproveAndTell, "then commit")));
        assert_eq!(plain_meaning("Policy: tests are fine"), Some((Intent::ApproveAndPolicy, "tests are fine")));
    }

    #[test]
    fn a_yes_with_anything_more_is_not_plain() {
        for text in ["yes?", "yes, if it is staging", "ok wait", "yes :/", "ok: no", "yesterday", "not ok", "y\nn", ""]
        {
            assert_eq!(plain_meaning(text), None, "{text}");
        }
    }
}
