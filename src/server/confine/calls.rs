//! What an agent's hooks mean for the walls: whether its calls can be confined, and what to do before and after one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{launcher, places};
use crate::agent;
use crate::broker::Requester;
use crate::call::{Access, Action, Call, Caller, Confinable, Operation, Responder, Side, UndoForecast, Verdict, Walls};
use crate::confine::Confiner;
use crate::platform::process;
use crate::project::Project;
use crate::protocol::{Component, Confined, HookEvent, HookKind};
use crate::server::shared::Shared;
use crate::undo::Before;

const OWN_SANDBOX: &str =
    "the agent's own sandbox is on, and cube's walls cannot stand inside it; switch one of them off";

/// Finds which of a session's calls can be confined, and lets the sidebar know. `shim` is the process of its hook.
pub fn assess(shared: &Shared, caller: &Caller, shim: Option<i32>) -> Confinable {
    let config = shared.config();
    let Some(shim) = shim.filter(|_| config.confine.enabled) else { return Confinable::NotMeantTo };
    let agent = agent::of(caller.agent);
    let environment = process::environment(shim);
    let variable = |name: &str| environment.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone());
    let checkout = real(&caller.project.worktree);
    let start_folder = agent.start_folder(&variable).map_or_else(|| checkout.clone(), |folder| real(&folder));

    let (is_wanted, has_own_sandbox) = shared.rulebook.confinement_wishes(caller, &config);
    let is_wrapped = agent.check_wrapper(&variable, &shared.paths.socket.to_string_lossy());
    let machine = is_wrapped.is_ok().then(|| launcher(shared).map(drop));
    let confinable = match (is_wrapped.and(machine.clone().unwrap_or(Ok(()))), places(shared, caller)) {
        (Err(cause), _) => Confinable::Nothing(cause),
        (_, Err(error)) => Confinable::Nothing(format!("{error:#}")),
        _ if has_own_sandbox => Confinable::Nothing(OWN_SANDBOX.into()),
        (Ok(()), Ok(places)) => places.confinable(&checkout, &start_folder),
    };

    let mut sessions = shared.confine.sessions.lock();
    let session = sessions.entry(caller.session_id.clone()).or_default();
    session.confinable = confinable.clone();
    session.start_folder = start_folder;
    drop(sessions);
    let shown = match confinable.obstacle() {
        _ if !is_wanted => Confined::No,
        Some(cause) => Confined::Cannot(cause.to_owned()),
        None => Confined::Yes,
    };
    if shared.update_broker(|broker, _| broker.set_confined(&caller.session_id, shown))
        && let Some(machine) = machine
    {
        let problem = machine.err().filter(|_| is_wanted).map(|cause| format!("nothing runs confined: {cause}"));
        shared.report((Component::Confinement, problem));
    }
    confinable
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Looks through the project of a session that has just started, so that its first call need not wait for that.
pub fn warm_up(shared: &Arc<Shared>, caller: Caller) {
    shared.spawn(move |shared| {
        if let Ok(places) = places(shared, &caller) {
            shared.confine.confiner.warm_up(&real(&caller.project.worktree), &places);
        }
    });
}

/// Makes what the walls need in the project before undo's snapshot, so that it does not count as the call's work.
pub fn make_ready(shared: &Shared, verdict: &Verdict, caller: &Caller) {
    let Some(confinement) = verdict.confinement.as_ref().filter(|_| verdict.is_confined()) else { return };
    if confinement.walls.access >= Access::Work
        && let Ok(places) = places(shared, caller)
    {
        let start_folder = shared.confine.session(&caller.session_id).start_folder;
        Confiner::make_agent_folders(&confinement.walls.project.worktree, &start_folder, &places);
    }
}

/// What undo cannot keep is read-only inside the walls. So a call that is about to change such a file needs the outside,
/// and without a snapshot no command runs unasked merely for being confined.
pub fn weigh_unkept(verdict: &mut Verdict, kept: &Before) {
    let rests_on_walls =
        verdict.action == Action::Allow && verdict.responder == Responder::Rule && verdict.is_confined();
    let Some(confinement) = &mut verdict.confinement else { return };
    let unkept = kept.unkept.clone().unwrap_or_default();
    if matches!(kept.forecast, UndoForecast::Loss(_)) && !unkept.is_empty() && verdict.action == Action::Ask {
        confinement.side = Side::Outside;
        confinement.obstacle.get_or_insert_with(|| "changes what undo cannot keep".into());
    }
    confinement.walls.unkept = unkept;
    if let (None, true, Some(why)) = (&kept.unkept, rests_on_walls, kept.forecast.warning()) {
        verdict.overrule(Action::Ask, Responder::System, &format!("what it changes could not be undone: {why}"));
    }
}

/// While a confined call goes on in the background, each of the agent's calls is a moment to look at its project.
pub fn follow(shared: &Shared, event: &HookEvent, requester: impl FnOnce() -> Option<Requester>) {
    if !matches!(event.kind, HookKind::Call(_) | HookKind::CallEnded { .. })
        || !shared.confine.confiner.watches_any_checkout()
    {
        return;
    }
    let Some(Requester { caller, pane: Some(pane), .. }) = requester() else { return };
    let Ok(places) = places(shared, &caller) else { return };
    let checkout = real(&caller.project.worktree);
    let HookKind::CallEnded { call, .. } = &event.kind else {
        return tell_of_inspection(shared, shared.confine.confiner.inspect(&checkout, &places));
    };
    let verdict = shared.read_broker(|broker| broker.open_call(pane, call.id.as_deref()?)).map(|(_, verdict)| verdict);
    let is_command = call.call.shell_command().is_some();
    // Only a call that was not simply allowed, or a command outside the walls, can have changed the settings.
    let may_have_changed_settings = |verdict: &Verdict| {
        let is_unconfined_command = is_command && verdict.responder != Responder::Analyser;
        !verdict.is_confined() && (verdict.action != Action::Allow || is_unconfined_command)
    };
    if verdict.as_deref().is_some_and(may_have_changed_settings) {
        shared.confine.confiner.accept(&checkout, &places);
    }
}

/// Tells the user what an inspection set aside, or why it failed.
pub(super) fn tell_of_inspection(shared: &Shared, set_aside: anyhow::Result<Vec<PathBuf>>) {
    let messages = match set_aside {
        Ok(paths) => paths
            .iter()
            .map(|path| {
                format!(
                    "New settings appeared during a confined call, and were set aside as {}",
                    shared.paths.abbreviate(path)
                )
            })
            .collect(),
        Err(error) => vec![format!("{error:#}")],
    };
    for message in messages {
        tracing::warn!("{}", crate::text::visible(&message));
        shared.tell(message);
    }
}

/// For a read of a file that only confined calls have: where that file really is.
pub fn private_copy(shared: &Shared, call: &Call, caller: &Caller) -> Option<String> {
    let Operation::Read { path } = call.operation() else { return None };
    let path = Path::new(path);
    if path.starts_with(&caller.project.worktree)
        || shared.confine.session(&caller.session_id).confinable != Confinable::Everything
    {
        return None;
    }
    let project = Project { root: real(&caller.project.root), worktree: real(&caller.project.worktree) };
    let walls = Walls { session_id: caller.session_id.clone(), project, ..Walls::default() };
    let copy = shared.confine.confiner.private_copy(&walls, path, &places(shared, caller).ok()?)?;
    copy.into_os_string().into_string().ok()
}
