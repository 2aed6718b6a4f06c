//! Has the judge look at one waiting request, and approves it if the judge is confident.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Judge, Paid, Question, evidence, policies};
use crate::call::{Answer, Decision, Request, Responder};
use crate::protocol::Service;
use crate::rulebook::on_large_stack;
use crate::services::api::ServerApi;
use crate::text::clip;
use crate::text::mask::{mask, mask_json};

const INSTRUCTIONS: &str = include_str!("instructions/review.txt");
const PAST_DECISIONS: usize = 10;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Opinion {
    pub reason: String,
    decision: Advice,
    confidence: f64,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Advice {
    Approve,
    Ask,
}

impl Opinion {
    fn approves(&self, min_confidence: f64) -> bool {
        self.decision == Advice::Approve && (min_confidence..=1.0).contains(&self.confidence)
    }
}

impl Judge<'_> {
    /// `case` holds the fields that the instructions describe.
    pub fn opinion(self, case: &Value) -> Paid<Opinion> {
        let fields = json!({
            "reason": { "type": "string" },
            "decision": { "type": "string", "enum": ["approve", "ask"] },
            "confidence": { "type": "number" },
        });
        self.ask(&Question { instructions: INSTRUCTIONS, input: mask_json(case), fields })
    }
}

/// Blocks while the judge thinks. An error says why the request is left to a person.
pub fn review(server: &dyn ServerApi, request: &Request, prompts: &[String]) -> Result<()> {
    let (approves, reason, cost_usd) = match consult(server, request, prompts) {
        Ok(Paid { value: Ok(opinion), cost_usd }) => {
            server.report(Service::Judge, None);
            let reason = format!("{} (confidence {:.2})", clip(&mask(&opinion.reason), 400), opinion.confidence);
            (opinion.approves(server.config().judge.min_confidence), reason, cost_usd)
        }
        Ok(Paid { value: Err(error), cost_usd }) => {
            let trouble = mask(&format!("{error:#}")).to_string();
            server.report(Service::Judge, Some(trouble.clone()));
            (false, trouble, cost_usd)
        }
        Err(error) => (false, format!("not asked, as {error:#}"), 0.0),
    };
    server.audit().set_judge(request.id, &reason, Some(cost_usd).filter(|cost| *cost > 0.0))?;
    ensure!(approves, "{reason}");
    ensure!(server.config().judge.enabled, "it was switched off meanwhile");
    server.answer(request.id, Answer::new(true, Responder::Judge, Some(reason)))
}

fn consult(server: &dyn ServerApi, request: &Request, prompts: &[String]) -> Result<Paid<Opinion>> {
    let config = server.config();
    let judge = Judge::new(server.paths(), &config).context("it is switched off")?;
    let mut case = on_large_stack(|| evidence::of(request))?;
    // A policy may forbid as well as permit, so the judge does not go on without them.
    case["policies"] = policies::for_project(server.paths(), &request.project)?.into();
    case["user_prompts"] = prompts.into();
    case["past_decisions"] = on_large_stack(|| past_decisions(server, request))?;
    Ok(judge.opinion(&case))
}

fn past_decisions(server: &dyn ServerApi, request: &Request) -> Result<Value> {
    // All of them, or answers to like calls would crowd out a denial of this one. A leading comment changes what is alike.
    let (call, bare) = (&*request.call, evidence::bare(&request.call));
    let mut rows = server.audit().precedents(&bare, usize::MAX)?;
    let alike = rows.len().min(PAST_DECISIONS);
    if bare.summary() != call.summary() {
        rows.extend(server.audit().precedents(call, usize::MAX)?);
    }
    let outline = evidence::outline(call);
    let same = rows.iter().filter(|row| row.project == request.project && evidence::outline(&row.call) == outline);
    let last = same.max_by_key(|row| row.id).and_then(|row| row.outcome.as_ref());
    ensure!(last.is_none_or(|outcome| outcome.decision != Decision::Denied), "you denied this the last time");
    let decisions = rows[..alike].iter().filter_map(|row| {
        let outcome = row.outcome.as_ref()?;
        Some(json!({
            "call": clip(&evidence::outline(&row.call), 300),
            "same_project": row.project == request.project,
            "decision": outcome.decision,
            "users_reason": clip(&outcome.reason, 300),
        }))
    });
    Ok(decisions.collect())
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
