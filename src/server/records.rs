//! Adds to a call's row in the audit what was learnt after the call was released.

use anyhow::Result;

use crate::audit::Audit;
use crate::broker::Record;
use crate::call::{AgentKind, Decision, Outcome, RequestId, Responder};

pub fn write(audit: &Audit, id: RequestId, record: Record) -> Result<()> {
    match record {
        Record::Ran { succeeded } => audit.set_result(id, succeeded),
        Record::NeverRan => never_ran(audit, id, None),
        Record::RefusedBy(agent) => never_ran(audit, id, Some(agent)),
        Record::AnsweredInDialog(outcome) => audit.revise(id, &outcome),
        Record::Guessed(guess) => audit.set_guess(id, &guess),
    }
}

fn never_ran(audit: &Audit, id: RequestId, refused_by: Option<AgentKind>) -> Result<()> {
    let Some(earlier) = audit.get(id)?.and_then(|row| row.outcome) else { return Ok(()) };
    let was_let_through = matches!(earlier.decision, Decision::Approved | Decision::Skipped);
    if !was_let_through {
        return Ok(());
    }
    if let Some(agent) = refused_by {
        // The reason keeps what cube had decided, and who decided it.
        let Outcome { decision, responder, reason, .. } = earlier;
        let reason = format!("{agent} refused it. In cube it was {decision} ({responder}). {reason}");
        audit.revise(id, &Outcome::new(Decision::Denied, Responder::Agent, reason.trim_end()))?;
    }
    audit.set_result(id, false)
}
