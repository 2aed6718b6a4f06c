//! Sorts the end of a turn: finished, a question, or one of the kinds of error.

use std::sync::LazyLock;

use regex::Regex;

use crate::protocol::TurnEnd;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Question,
    /// The agent says that it failed.
    Error,
    /// The API was overloaded or limited the rate, which waiting can cure.
    TemporaryApiError,
    ApiError,
    Interrupted,
    TimedOut,
}

static CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)```.*?```|`[^`\n]*`|https?://\S+"));
static ASKS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"[?？]|\b(let me know (which|whether|how|what|when|once)|please (confirm|choose|pick|provide|tell|specify|clarify)|(need|waiting for) (you|your))\b",
    )
});
static FAILED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\bI( was| am|['’]m)? (unable|not able) to\b|\bI (couldn['’]t|could not|wasn['’]t able to|failed to) (get|fix|finish|complete|make|resolve|build|run|install|connect)\b|\bI (ran into|hit|encountered|got) (an?|another|the same) (\w+ )?error\b|\bstill (fails?|failing|broken|crashes)\b|\b(build|command|compilation|install|installation|deploy|deployment|tests?) failed\b|(?m:^error:)",
    )
});
static RECOVERED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(fixed|resolved|worked around|instead|now|succeeded|(no|0) tests? failed|as expected|unrelated|pre-existing)\b",
    )
});

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("a valid pattern")
}

impl Ending {
    /// `None` while background tasks run: their end brings another turn.
    pub fn of(end: &TurnEnd) -> Option<Self> {
        match end {
            TurnEnd::Stopped { background_tasks: 1.., .. } => None,
            TurnEnd::Stopped { last_message, .. } => Some(Self::of_message(last_message)),
            TurnEnd::Failed { error, .. } => Some(Self::of_api_error(error)),
            TurnEnd::Interrupted => Some(Self::Interrupted),
            TurnEnd::TimedOut => Some(Self::TimedOut),
        }
    }

    fn of_api_error(error: &str) -> Self {
        match error {
            "rate_limit" | "server_error" | "overloaded" => Self::TemporaryApiError,
            _ => Self::ApiError,
        }
    }

    /// A doubtful message is not an `Error`, because that is the only result here that makes cube act by itself.
    fn of_message(message: &str) -> Self {
        let prose = CODE.replace_all(message, "…");
        if ends_with_question(&prose) {
            Self::Question
        } else if FAILED.is_match(&prose) && !RECOVERED.is_match(&prose) {
            Self::Error
        } else {
            Self::Finished
        }
    }

    /// The rest of a sentence that starts with a session's name.
    pub fn headline(self) -> &'static str {
        match self {
            Self::Finished => "has finished",
            Self::Question => "has a question",
            Self::Error => "stopped on an error",
            Self::TemporaryApiError | Self::ApiError => "stopped on an API error",
            Self::Interrupted => "was interrupted",
            Self::TimedOut => "stopped, as a request timed out",
        }
    }
}

fn ends_with_question(prose: &str) -> bool {
    let paragraphs: Vec<_> = prose.trim().split("\n\n").collect();
    // A question may be followed by a list of its options.
    let last_before_lists = paragraphs.iter().rposition(|paragraph| !is_list(paragraph)).unwrap_or(0);
    paragraphs[last_before_lists..].iter().any(|paragraph| ASKS.is_match(paragraph))
}

fn is_list(paragraph: &str) -> bool {
    paragraph.starts_with(|first: char| "-*•".contains(first) || first.is_numeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_messages_are_sorted() {
        let cases = [
            ("", Ending::Finished),
            ("Added error handling to the parser. Let me know if you need more.", Ending::Finished),
            ("Two tests failed at first. I fixed the import, and they pass.", Ending::Finished),
            ("Why was it slow? An index was missing.\n\nI added one.", Ending::Finished),
            ("It uses `a?.b`; see https://example.com/?page=2", Ending::Finished),
            ("The log shows:\n```\nerror: no such file\n```\nThat is harmless.", Ending::Finished),
            ("I couldn't find any other callers.", Ending::Finished),
            ("Done. Shall I commit it?", Ending::Question),
            ("Which database?\n\n1. Postgres\n\n2. SQLite", Ending::Question),
            ("The build failed. Should I pin the older version?", Ending::Question),
            ("I was unable to log in. Please provide the token.", Ending::Question),
            ("The build failed with a linker error.", Ending::Error),
            ("I wasn’t able to get the server to start.", Ending::Error),
            ("I tried two ways, and test_login is still failing.", Ending::Error),
        ];
        for (message, ending) in cases {
            assert_eq!(Ending::of_message(message), ending, "{message}");
        }
    }

    #[test]
    fn a_turn_with_background_tasks_has_not_ended() {
        assert_eq!(Ending::of(&TurnEnd::Stopped { last_message: "Launched.".into(), background_tasks: 1 }), None);
    }
}
