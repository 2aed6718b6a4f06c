//! Serves the shell wrapper: redeems its ticket, and gives it its order.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};

use super::follower::{self, Confined, Followed, State};
use super::{launcher, places};
use crate::agent;
use crate::call::{Confinable, Side, Walls};
use crate::confine::{Job, Places, Prepared, Ticketed};
use crate::platform::{process, random_key};
use crate::project::Project;
use crate::protocol::wrapper::{self, Order, Redemption};
use crate::server::shared::Shared;

/// A file's time can be this far behind the clock.
const CLOCK_TICK: Duration = Duration::from_millis(10);

pub fn serve(shared: &Arc<Shared>, stream: UnixStream, redemption: Redemption, pid: i32) -> Result<()> {
    let started = SystemTime::now() - CLOCK_TICK;
    let prepared = place(shared, &redemption, pid).and_then(|confined| {
        let Some(confined) = confined else { return Ok(None) };
        let places = places(shared, &confined.requester.caller)?;
        let way_out = agent::of(confined.requester.caller.agent).way_out();
        let prepared = prepare(shared, &confined, &redemption, &places);
        let prepared = prepared.map_err(|error| anyhow!("its walls could not be put up: {error:#}. {way_out}"))?;
        Ok(Some((confined, prepared)))
    });
    let (confined, Prepared { plan, restrictions, watched }) = match prepared {
        Ok(Some(prepared)) => prepared,
        Ok(None) => return Ok(wrapper::send_order(&stream, &Order::RunUnconfined)?),
        Err(error) => return Ok(wrapper::send_order(&stream, &Order::Refuse(format!("{error:#}")))?),
    };
    let followed = Followed {
        key: random_key(),
        open_step: confined.call.as_ref().map(|ticketed| ticketed.id),
        network: plan.has_network.then_some(redemption),
        state: State::Running,
        confined,
        restrictions,
        watched,
        started,
    };
    // If the wrapper has gone, the follower finds that out, and ends the watch on the checkout.
    _ = wrapper::send_order(&stream, &Order::Confine(plan));
    follower::start(shared, followed, stream, None)
}

/// `None` if the call is to run unconfined.
fn place(shared: &Shared, redemption: &Redemption, pid: i32) -> Result<Option<Confined>> {
    let folder = Path::new(&redemption.folder);
    let ticketed = match &redemption.ticket {
        Some(ticket) => {
            Some(shared.release.redeem(ticket).context("its ticket is not one of cube's, or has been used")?)
        }
        None => ticket_for_command(shared, redemption)?,
    };
    let Some(ticketed) = ticketed else { return Ok(place_without_ticket(shared, redemption, pid)) };
    let confinement = ticketed.verdict.confinement.clone().context("its ticket says nothing of the walls")?;
    let here = Project::of(folder);
    let requester = shared.read_broker(|broker| {
        let pane = broker.directory().with_session(&confinement.walls.session_id)?;
        broker.requester_in(pane.id, here)
    });
    let requester = requester.context("its session has ended")?;
    if confinement.side == Side::Outside {
        shared.confine.confiner.hand_out(&confinement.walls, &places(shared, &requester.caller)?)?;
        return Ok(None);
    }
    Ok(Some(Confined { requester, walls: confinement.walls, call: Some(ticketed) }))
}

/// Fails for a command that may be a confined call's though its text differs, as it would get other walls or none.
fn ticket_for_command(shared: &Shared, redemption: &Redemption) -> Result<Option<Ticketed>> {
    let command = &redemption.script;
    let found = shared.read_broker(|broker| {
        let entry = broker.directory().with_key(redemption.pane.as_ref()?)?;
        let has_stand_in = agent::of(entry.session.agent?).has_stand_in();
        has_stand_in.then(|| (entry.session.id.clone(), broker.may_have_lost_ticket(entry.id, command)))
    });
    let Some((session, may_have_lost_ticket)) = found else { return Ok(None) };
    let ticketed = shared.release.tickets().redeem_for(&session, command, Path::new(&redemption.folder));
    ensure!(
        ticketed.is_some() || !may_have_lost_ticket,
        "it is not the command that cube judged; send it more plainly"
    );
    Ok(ticketed)
}

/// Such a call was typed after a `!`, or another hook has rewritten it.
fn place_without_ticket(shared: &Shared, redemption: &Redemption, pid: i32) -> Option<Confined> {
    let lineage: Vec<_> = process::lineage(pid).collect();
    let here = Project::of(Path::new(&redemption.folder));
    let mut requester = shared.read_broker(|broker| {
        let directory = broker.directory();
        let pane =
            redemption.pane.as_ref().map_or_else(|| directory.with_agent(&lineage), |key| directory.with_key(key))?;
        broker.requester_in(pane.id, here)
    })?;
    let config = shared.config();
    let caller = &mut requester.caller;
    caller.confinable = if config.confine.enabled {
        shared.confine.session(&caller.session_id).confinable
    } else {
        Confinable::NotMeantTo
    };
    let walls = shared.rulebook.with_rules(caller, &config, |rules, context| {
        let walls = || Walls {
            session_id: caller.session_id.clone(),
            project: context.project.clone(),
            openings: rules.openings(context),
            ..Walls::default()
        };
        rules.confines_without_ticket().then(walls)
    })?;
    Some(Confined { requester, walls, call: None })
}

fn prepare(shared: &Shared, confined: &Confined, redemption: &Redemption, places: &Places) -> Result<Prepared> {
    let launcher = launcher(shared).map_err(anyhow::Error::msg)?;
    let caller = &confined.requester.caller;
    let variable = |name: &str| {
        let (_, value) = redemption.environment.iter().find(|(known, _)| known == name)?;
        value.to_str().map(str::to_owned)
    };
    shared.rulebook.with_rules(caller, &shared.config(), |rules, context| {
        let job = Job {
            walls: &confined.walls,
            redemption,
            shell: &agent::of(caller.agent).shell_needs(&redemption.script, &variable),
            start_folder: &shared.confine.session(&caller.session_id).start_folder,
            is_excepted: &|subject| rules.excepts_secret(subject, context),
        };
        shared.confine.confiner.prepare(&job, places, &launcher)
    })
}
