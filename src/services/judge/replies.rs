//! The reply that the model must give to each of the judge's questions.

use serde::Deserialize;

use crate::call::Action;

/// Whether a call may run.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Opinion {
    pub reason: String,
    decision: Advice,
    pub confidence: f64,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Advice {
    Approve,
    Ask,
}

impl Opinion {
    pub fn approves(&self, min_confidence: f64) -> bool {
        let is_confident = (min_confidence..=1.0).contains(&self.confidence);
        self.decision == Advice::Approve && is_confident
    }
}

/// What the user meant by their reply to a request.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interpretation {
    pub intent: Intent,
    /// The sentence to save, for [`Intent::ApproveAndPolicy`].
    pub policy: String,
    pub sure: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Intent {
    Approve,
    Deny,
    ApproveAndTell,
    ApproveAndRule,
    ApproveAndPolicy,
    Unclear,
}

#[derive(Debug, Deserialize)]
pub struct Summary {
    pub summary: String,
}

#[derive(Debug, Deserialize)]
pub struct RuleDraft {
    pub action: Action,
    /// The leading words of each command.
    pub commands: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_confident_approval_approves() {
        let approves = |reply: &str| serde_json::from_str::<Opinion>(reply).is_ok_and(|opinion| opinion.approves(0.9));
        assert!(approves(r#"{"reason": "r", "decision": "approve", "confidence": 0.9}"#));
        for rest in [
            r#""decision": "approve", "confidence": 0.89"#,
            r#""decision": "approve", "confidence": 60"#,
            r#""decision": "approve", "confidence": "high""#,
            r#""decision": "approve""#,
            r#""decision": "ask", "confidence": 1"#,
            r#""decision": "ask", "decision": "approve", "confidence": 1"#,
        ] {
            assert!(!approves(&format!(r#"{{"reason": "r", {rest}}}"#)), "{rest}");
        }
    }
}
