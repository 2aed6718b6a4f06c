//! Reads what the user types: which card it answers, and what they mean by it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::api::{Message, MessageId};
use super::buttons::Key;
use super::cards::{Subject, Target};
use super::chat::Chat;
use super::commands;
use super::presses::GONE;
use crate::call::Request;
use crate::services::api::ServerApi;
use crate::services::away::account;
use crate::services::common::sessions;
use crate::services::judge::Judge;
use crate::services::judge::replies::{Intent, Reading};

/// A command that took longer to arrive, as when the machine slept, was meant for how things stood then.
const COMMAND_LIFETIME: Duration = Duration::from_mins(2);
const BEFORE_LISTENING: &str =
    "That was sent before cube was listening, so it is ignored. Send it again if it still holds.";
const YES: [&str; 12] =
    ["yes", "y", "yep", "yeah", "yes please", "ok", "okay", "approve", "approved", "allow", "go ahead", "👍"];
const NO: [&str; 10] = ["no", "n", "nope", "no thanks", "deny", "denied", "reject", "stop", "don't", "👎"];
const ASK_AGAIN: &str = "Nothing was approved. Use the buttons, or reply “yes”, “no”, “no: why”, \
    “yes: a message for the session”, “rule” or “policy: a sentence”.";

impl Chat {
    pub(super) fn read(&mut self, message: &Message, backlog: bool) -> Result<()> {
        let text = message.text.as_deref().context("only text can be read")?.trim();
        // What it can have meant depends on what was open when it was sent, however late it arrives.
        let age = message.date.map_or(0, |date| jiff::Timestamp::now().as_second().saturating_sub(date).max(0));
        let age = Duration::from_secs(age.unsigned_abs());
        if let Some((name, arguments)) = commands::parse(text) {
            if backlog {
                self.say(BEFORE_LISTENING, None);
            } else if age > COMMAND_LIFETIME {
                let when = format!("{} minutes ago by this machine's clock", age.as_secs() / 60);
                self.say(&format!("That was sent {when}, so it is ignored. Send it again if it still holds."), None);
            } else {
                self.command(name, arguments)?;
            }
            return Ok(());
        }
        let sent = Instant::now().checked_sub(age).context("that message is too old")?;
        let complaint = match self.board.target(message, sent) {
            Target::Card(key) => return self.reply_to(key, message.message_id, text),
            // It may be hours old, or already have been acted on just before a crash.
            _ if backlog => BEFORE_LISTENING,
            Target::Gone => GONE,
            Target::Nothing => "Nothing waits for an answer. /help lists the commands.",
            Target::Ambiguous => "Which message is that for? Use its buttons, or swipe it and reply.",
        };
        self.say(complaint, None);
        Ok(())
    }

    fn reply_to(&mut self, key: Key, message: MessageId, text: &str) -> Result<()> {
        let card = self.board.get(key).context(GONE)?;
        card.reading = Some(message);
        match card.subject.clone() {
            Subject::Request(_, Some(_)) if card.dirty => bail!("the next question was not shown yet; read it first"),
            Subject::Request(_, Some(_)) => self.interview(key, |interview| interview.answer(text)),
            Subject::Request(request, None) => match plain_meaning(text) {
                Some((intent, words)) => self.obey(key, *request, intent, words),
                None => self.interpret(key, message, *request, text.to_owned()),
            },
            Subject::Stop { session, .. } => self.resume(key, &session, text),
            _ => {
                self.say("Only its buttons can confirm that.", None);
                Ok(())
            }
        }
    }

    fn interpret(&mut self, key: Key, message: MessageId, request: Request, text: String) -> Result<()> {
        let reply = text.clone();
        let read = move |server: &dyn ServerApi| {
            let config = server.config();
            let judge = Judge::new(server.paths(), &config).context("the judge is off")?;
            account(server, judge.read_reply(&reply))
        };
        self.aside(read, move |chat, reading| {
            let card = chat.board.get(key).filter(|card| card.is_open()).context("that no longer waits")?;
            if card.reading != Some(message) {
                return Ok(());
            }
            match reading {
                Ok(Reading { sure: false, .. }) => chat.obey(key, request, Intent::Unclear, ""),
                Ok(Reading { intent: Intent::ApproveAndPolicy, policy, .. }) => chat.offer_policy(&request, &policy),
                Ok(Reading { intent, .. }) => chat.obey(key, request, intent, &text),
                Err(error) => {
                    chat.say(&format!("I could not read that, as {error:#}. {ASK_AGAIN}"), Some(key));
                    Ok(())
                }
            }
        })
    }

    /// `words` are the user's own: the model never rewrites what a session is told.
    fn obey(&mut self, key: Key, request: Request, intent: Intent, words: &str) -> Result<()> {
        let reason = Some(words).filter(|words| !words.is_empty());
        match intent {
            Intent::Approve => self.decide(request.id, true, reason),
            Intent::Deny => self.decide(request.id, false, reason),
            Intent::ApproveAndTell => {
                self.decide(request.id, true, reason)?;
                let asker = sessions::asker(&*self.server, request.id, &request.session);
                let outcome = match asker.context("no session asked it").and_then(|it| self.prompt(&it.name, words)) {
                    Ok(()) => format!("Approved, and passed on to {}.", request.session),
                    Err(error) => format!("Approved, but not passed on: {error:#}"),
                };
                self.say(&outcome, None);
                Ok(())
            }
            Intent::ApproveAndRule => self.offer_rule(request),
            Intent::ApproveAndPolicy => self.offer_policy(&request, words),
            Intent::Unclear => {
                self.say(&format!("I am not sure what you mean. {ASK_AGAIN}"), Some(key));
                Ok(())
            }
        }
    }
}

/// The forms that need no model, each with the words that follow it.
fn plain_meaning(text: &str) -> Option<(Intent, &str)> {
    let (head, words) = text.split_once(':').map_or((text, ""), |(head, words)| (head, words.trim()));
    let is_flourish = |last: char| matches!(last, '.' | '!' | '\u{fe0f}' | '🏻'..='🏿');
    let head = head.trim().trim_end_matches(is_flourish).to_lowercase().replace('’', "'");
    // A smiley is no message.
    if text.contains(':') && !words.contains(char::is_alphanumeric) {
        return None;
    }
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
