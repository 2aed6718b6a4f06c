//! The proof that a call has passed through the exit.

use std::sync::Arc;

use crate::call::{Call, Choices, Outcome, RequestId, Settlement, Verdict};
use crate::confine::Tickets;

/// An outcome that its caller may now hear. If it lets the call run, it is in the audit.
///
/// Only [`Release`](super::Release) makes one, and an agent encodes a reply from nothing else:
///
/// ```
/// # use cube::{agent::{self, Awaited}, release::Released};
/// fn reply(released: &Released) {
///     agent::default().encode(Awaited::Call, released);
/// }
/// ```
///
/// A bare outcome will not do:
///
/// ```compile_fail,E0308
/// # use cube::{agent::{self, Awaited}, call::Outcome};
/// fn reply(outcome: &Outcome) {
///     agent::default().encode(Awaited::Call, outcome);
/// }
/// ```
///
/// No other module can make one:
///
/// ```compile_fail,E0624
/// # use cube::{call::{Outcome, Settlement}, release::Released};
/// fn forge(outcome: Outcome, settlement: &Settlement) -> Released {
///     Released::later(outcome, settlement)
/// }
/// ```
///
/// Nor can it turn a denial into an approval:
///
/// ```compile_fail,E0451
/// # use cube::{call::Outcome, release::Released};
/// fn forge(outcome: Outcome, denied: Released) -> Released {
///     Released { outcome, ..denied }
/// }
/// ```
#[derive(Debug)]
pub struct Released {
    outcome: Outcome,
    call: Arc<Call>,
    verdict: Arc<Verdict>,
    choices: Choices,
    /// What the agent is also told if the call did not run.
    advice: Option<String>,
    /// What the shell wrapper redeems, to learn on which side of the walls the call runs.
    ticket: Option<String>,
}

impl Released {
    pub(super) fn at_once(outcome: Outcome, call: Arc<Call>, verdict: Arc<Verdict>) -> Self {
        Self { outcome, call, verdict, choices: Choices::new(), advice: None, ticket: None }
    }

    pub(super) fn later(outcome: Outcome, settlement: &Settlement) -> Self {
        let request = &settlement.request;
        Self {
            outcome,
            call: request.call.clone(),
            verdict: request.verdict.clone(),
            choices: settlement.choices.clone(),
            advice: request.verdict.advice_if_denied.clone().filter(|_| !request.dialog),
            ticket: None,
        }
    }

    /// Gives call `id` a ticket, if it may run and needs one.
    pub(super) fn with_ticket(mut self, id: RequestId, tickets: &Tickets) -> Self {
        if self.outcome.may_run() {
            self.ticket = tickets.issue(id, &self.call, &self.verdict);
        }
        self
    }

    pub fn ticket(&self) -> Option<&str> {
        self.ticket.as_deref()
    }

    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    pub fn call(&self) -> &Call {
        &self.call
    }

    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }

    pub fn choices(&self) -> &Choices {
        &self.choices
    }

    /// What the caller reads if the call did not run.
    pub fn refusal(&self) -> String {
        let refusal = self.outcome.refusal();
        match &self.advice {
            Some(advice) => format!("{refusal}\n{advice}"),
            None => refusal,
        }
    }
}
