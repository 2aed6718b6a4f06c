//! Does what a guest asks. This waits for the loop, so it runs on another thread.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::call::{Answer, Guest, RequestId, Stamp};
use crate::protocol::{Ask, GuestName, NewPane, Opening, PaneId, Program, RequestAsk};
use crate::remote::foreign;
use crate::rulebook::linked_rules;
use crate::server::api::LocalApi;
use crate::server::environment::shell;
use crate::server::panes::{self, Placement};
use crate::server::shared::Shared;
use crate::server::socket::pane_commands::{self, Reader};
use crate::server::worktrees::{Printing, Steps};
use crate::services::api::ServerApi;
use crate::workspace::{Repository, Wish};

pub fn carry_out(shared: &Arc<Shared>, ask: Ask, guest: &GuestName) -> Result<Value> {
    Ok(match ask {
        Ask::Command(command) => pane_commands::carry_out(shared, command, Reader::User)?,
        Ask::Open(opening) => json!(open(shared, opening)?),
        Ask::Fork { pane } => json!(fork(shared, pane_named(shared, &pane)?)?),
        Ask::MarkSeen { pane } => {
            let pane = pane_named(shared, &pane)?;
            shared.update_broker(|broker, _| broker.mark_seen(pane));
            json!(shared.ask(|server| server.clients.redraw())?)
        }
        Ask::Choose { pane, dialog, option } => {
            let from = Some(foreign::line(&guest.machine));
            json!(panes::choose(shared, pane_named(shared, &pane)?, &dialog, option, from)?)
        }
        Ask::Request { id, stamp, ask } => about_request(&LocalApi(shared.clone()), id, stamp, ask, guest)?,
        Ask::ForgetRules => json!(linked_rules::keep(&shared.paths, &guest.machine, &guest.id, "")?),
    })
}

fn about_request(api: &LocalApi, id: RequestId, stamp: Stamp, ask: RequestAsk, guest: &GuestName) -> Result<Value> {
    let signed = |answer: Answer| {
        ensure!(answer.responder.is_person(), "only a person answers for another host");
        Ok(Answer { guest: Some(Guest { machine: foreign::line(&guest.machine), stamp }), ..answer })
    };
    Ok(match ask {
        RequestAsk::Answer(answer) => json!(api.answer(id, signed(answer)?)?),
        RequestAsk::AllowSimilar { patterns, scope, answer } => {
            json!(api.allow_similar(id, patterns, scope, signed(answer)?)?)
        }
        RequestAsk::CountCovered { patterns, scope } => json!(api.count_covered(id, &patterns, scope)?),
        RequestAsk::SavePolicy { text, everywhere } => json!(api.save_policy(id, &text, everywhere)?),
        RequestAsk::SwitchWalls => json!(api.0.update_broker(|broker, _| {
            ensure!(broker.queue().get(id)?.request.stamp() == stamp, "request {id} has changed since it was shown");
            broker.switch_side(id)
        })?),
        RequestAsk::Summarize => json!(api.summarize(id)?),
    })
}

fn pane_named(shared: &Shared, name: &str) -> Result<PaneId> {
    shared.read_broker(|broker| Ok(broker.directory().named(name)?.id))
}

fn open(shared: &Arc<Shared>, opening: Opening) -> Result<String> {
    let Opening { mut pane, program, base, branch, pull_request } = opening;
    pane.cwd = shared.paths.home.join(pane.cwd.strip_prefix(Path::new("~")).unwrap_or(&pane.cwd));
    pane.environment = shared.ask(|server| server.panes.environment().clone())?;
    if let Some(name) = pane.worktree.clone() {
        let repository = Repository::at(&pane.cwd, pane.environment.clone())?;
        let steps = Steps { repository: &repository, rulebook: &shared.rulebook, printing: Printing::OnlyOnFailure };
        let (worktree, remark) = steps.start(&Wish { name, base, branch, pull_request })?;
        pane.cwd = worktree.path;
        if let Some(remark) = remark {
            shared.tell(remark);
        }
    }
    shared.ask(move |server| {
        let (panes, placement) = (&mut server.panes, Placement::Tab(None));
        let id = match program {
            Program::AsGiven => panes.open(pane, placement),
            Program::AgentOrShell => panes.open_agent_or_shell(pane, placement),
            Program::Shell => panes.open(NewPane { command: shell(&pane.environment), ..pane }, placement),
        };
        panes.name_of(id?).context("its pane has closed")
    })?
}

fn fork(shared: &Shared, original: PaneId) -> Result<String> {
    shared.ask(move |server| {
        let environment = server.panes.environment().clone();
        let id = server.panes.fork(original, environment, Placement::Tab(None))?;
        server.panes.name_of(id).context("its pane has closed")
    })?
}
