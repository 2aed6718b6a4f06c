//! Has the judge look at one waiting request, and approves it if the judge is confident.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::replies::Opinion;
use super::{Judge, WithCost, evidence, policies};
use crate::audit::{Audit, Row};
use crate::call::{Answer, Decision, Request, Responder};
use crate::protocol::Service;
use crate::rulebook::on_large_stack;
use crate::services::api::{ServerApi, ServerHandles};
use crate::text::clip;
use crate::text::mask::mask;

const MAX_PAST_DECISIONS: usize = 10;
/// For the call and for the reason of each past decision.
const MAX_PAST_TEXT_LENGTH: usize = 300;
const MAX_REASON_LENGTH: usize = 400;

/// What came of asking the judge, whether or not it answered.
struct Conclusion {
    approves: bool,
    reason: String,
    cost_usd: f64,
}

/// Blocks while the judge thinks. An error says why the request is left to a person.
pub fn review(server: &ServerHandles, request: &Request, prompts: &[String]) -> Result<()> {
    let Conclusion { approves, reason, cost_usd } = match consult(server, request, prompts) {
        Ok(reply) => conclude(&*server.api, reply),
        Err(error) => Conclusion { approves: false, reason: format!("not asked, as {error:#}"), cost_usd: 0.0 },
    };
    let cost_if_any = (cost_usd > 0.0).then_some(cost_usd);
    server.audit.set_judge(request.id, &reason, cost_if_any)?;
    ensure!(approves, "{reason}");
    ensure!(server.api.config().judge.enabled, "it was switched off meanwhile");
    server.api.answer(request.id, Answer::new(true, Responder::Judge, Some(reason)))
}

/// Fails if the judge cannot or must not be asked.
fn consult(server: &ServerHandles, request: &Request, prompts: &[String]) -> Result<WithCost<Opinion>> {
    let config = server.api.config();
    let paths = server.api.paths();
    let judge = Judge::new(paths, &config).context("it is switched off")?;
    let mut case = on_large_stack(|| evidence::of(request))?;
    // A policy may forbid as well as permit, so the judge does not go on without them.
    case["policies"] = policies::for_project(paths, &request.project)?.into();
    case["user_prompts"] = prompts.into();
    case["past_decisions"] = on_large_stack(|| past_decisions(&server.audit, request))?;
    Ok(judge.opinion(&case))
}

/// Also shows the judge's problem on screen, or clears it.
fn conclude(api: &dyn ServerApi, reply: WithCost<Opinion>) -> Conclusion {
    let cost_usd = reply.cost_usd;
    match reply.value {
        Ok(opinion) => {
            api.report(Service::Judge, None);
            let explanation = clip(&mask(&opinion.reason), MAX_REASON_LENGTH);
            let reason = format!("{explanation} (confidence {:.2})", opinion.confidence);
            let approves = opinion.approves(api.config().judge.min_confidence);
            Conclusion { approves, reason, cost_usd }
        }
        Err(error) => {
            let problem = mask(&format!("{error:#}")).to_string();
            api.report(Service::Judge, Some(problem.clone()));
            Conclusion { approves: false, reason: problem, cost_usd }
        }
    }
}

/// How the user answered similar calls. Fails if their last answer to this very call was a denial.
fn past_decisions(audit: &Audit, request: &Request) -> Result<Value> {
    let call = &*request.call;
    let bare_call = evidence::bare(call);
    // There is no limit, or answers to similar calls would crowd out a denial of this one.
    let mut rows = audit.precedents(&bare_call, usize::MAX)?;
    let shown_count = rows.len().min(MAX_PAST_DECISIONS);
    // A leading comment changes which calls count as similar, so a denial is looked for under both forms.
    if bare_call.summary() != call.summary() {
        rows.extend(audit.precedents(call, usize::MAX)?);
    }
    ensure!(!was_last_denied(request, &rows), "you denied this the last time");

    let mut decisions = Vec::new();
    for row in &rows[..shown_count] {
        let Some(outcome) = &row.outcome else { continue };
        decisions.push(json!({
            "call": clip(&evidence::outline(&row.call), MAX_PAST_TEXT_LENGTH),
            "same_project": row.project == request.project,
            "decision": outcome.decision,
            "users_reason": clip(&outcome.reason, MAX_PAST_TEXT_LENGTH),
        }));
    }
    Ok(Value::Array(decisions))
}

fn was_last_denied(request: &Request, rows: &[Row]) -> bool {
    let outline = evidence::outline(&request.call);
    let is_same_call = |row: &&Row| row.project == request.project && evidence::outline(&row.call) == outline;
    let Some(latest) = rows.iter().filter(is_same_call).max_by_key(|row| row.id) else { return false };
    latest.outcome.as_ref().is_some_and(|outcome| outcome.decision == Decision::Denied)
}
