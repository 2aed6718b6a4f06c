//! Records what a command needs beyond files: other hosts, daemons, processes, or git's own folder.

use super::{CommandAnalyser, Invocation, Step, remote};
use crate::call::Endpoint;
use crate::shell::programs::vocabulary::{Effect, Role, Trait};
use crate::shell::value::{Gap, HOLE, Value};

const SSH_PORT: u16 = 22;
/// The flags and options of ssh that neither choose another host nor run anything here.
const PLAIN_SSH_FLAGS: &str = "tTqnvxC46";
const PLAIN_SSH_OPTIONS: [&str; 7] = [
    "batchmode",
    "connecttimeout",
    "identitiesonly",
    "loglevel",
    "serveralivecountmax",
    "serveraliveinterval",
    "stricthostkeychecking",
];
/// With these, curl goes by way of something else than the host of its address.
const DETOURS: [&str; 4] = ["x", "K", "config", "unix-socket"];

/// What a listing says of each file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    Names,
    Owners,
}

pub fn note(command: &mut CommandAnalyser, arguments: &[Value]) {
    let call = command.call;
    let title = command.title();
    let is_so = |wanted| call.has(wanted) || call.inherits(wanted);
    let step = &mut *command.step;
    step.part.needs.sees_system |= is_so(Trait::SeesSystem);
    step.part.needs.writes_git = call.inherits(Trait::InRepository) && !call.only_reads();

    if is_so(Trait::Outside) && !call.has(Trait::Inside) && !signals_only_own_jobs(call) {
        let is_so_anyway = call.inherits(Trait::Outside);
        step.part.needs.go_outside(format!("runs `{title}`{}", if is_so_anyway { "" } else { " with these flags" }));
    }
    if call.has(Trait::Downloads) && call.has_role(Role::Url) {
        note_addresses(step, call);
    } else if call.effects.contains(&Effect::Remote) || (call.has(Trait::Downloads) && copies_between_hosts(call)) {
        step.part.needs.go_outside(format!("reaches another host with `{title}`"));
    }
    if command.name == "ssh" {
        step.part.needs.hosts.extend(ssh_destination(arguments));
        step.part.needs.keeps_to_hosts = !step.part.needs.hosts.is_empty();
    }
    let shown = if call.has(Trait::ShowsOwners) { Shown::Owners } else { Shown::Names };
    for listed in call.values(Role::Name) {
        note_listed(step, listed, shown);
    }
    if shown == Shown::Owners && !call.has_role(Role::Name) {
        note_listed(step, &Value::known("."), shown);
    }
}

/// As in `kill %1` and `kill $!`.
fn signals_only_own_jobs(call: &Invocation) -> bool {
    let is_own = |process: &Value| process.text.starts_with('%') || (process.gap == Gap::Number && process.is_hole());
    call.has_role(Role::Process) && call.values(Role::Process).all(is_own)
}

fn copies_between_hosts(call: &Invocation) -> bool {
    let mut ends = call.values(Role::Read).chain(call.values(Role::Destination));
    ends.any(|end| remote::names_a_host(&end.text))
}

fn note_addresses(step: &mut Step, call: &Invocation) {
    let needs = &mut step.part.needs;
    let takes_detour = call.has_flag(&DETOURS);
    for address in call.values(Role::Url) {
        match endpoint_of(address) {
            Some(endpoint) if !takes_detour => needs.hosts.push(endpoint),
            _ => needs.go_outside(format!("connects to {}", address.shown())),
        }
    }
    // curl's `-w '%output{file}'` writes a file.
    let writes_by_format = call.arguments.iter().any(|(_, value)| value.text.contains("%output"));
    let has_only_known_flags = !call.has_unlisted_flag() && call.possible_flags.is_empty();
    let names_its_files = !writes_by_format && !call.effects.contains(&Effect::Create);
    needs.keeps_to_hosts = needs.outside.is_none() && has_only_known_flags && names_its_files;
}

/// `None` unless it is a web address whose host is spelt out.
fn endpoint_of(address: &Value) -> Option<Endpoint> {
    let (usual_port, rest) = match address.text.split_once("://") {
        Some(("https", rest)) => (443, rest),
        Some(("http", rest)) => (80, rest),
        Some(_) => return None,
        None => (80, address.text.as_str()),
    };
    let authority = rest.split(['/', '?', '#']).next()?;
    if address.splits && address.is_open() {
        // It could become a second address, which matters little beside this machine's own.
        return local_endpoint(authority);
    }
    Endpoint::parse(authority, Some(usual_port)).or_else(|| local_endpoint(authority))
}

/// For `localhost:$PORT`. Port 0 is in no pattern, so nothing is granted on the strength of it.
fn local_endpoint(authority: &str) -> Option<Endpoint> {
    let host = authority.split(':').next()?;
    Endpoint::new(host, 0).filter(Endpoint::is_this_machine)
}

/// The host of `ssh [flags] host [command]`, if nothing else in the arguments matters to this machine.
fn ssh_destination(arguments: &[Value]) -> Option<Endpoint> {
    let mut words = arguments.iter();
    let mut port = SSH_PORT;
    let destination = loop {
        match words.next()?.literal()? {
            "-p" => port = words.next()?.literal()?.parse().ok()?,
            "-l" | "-i" => _ = words.next()?.literal()?,
            "-o" => {
                let (option, _) = words.next()?.literal()?.split_once('=')?;
                PLAIN_SSH_OPTIONS.iter().find(|plain| plain.eq_ignore_ascii_case(option))?;
            }
            word => match word.strip_prefix('-') {
                Some(flags) if !flags.is_empty() && flags.chars().all(|flag| PLAIN_SSH_FLAGS.contains(flag)) => {}
                Some(_) => return None,
                None => break word,
            },
        }
    };
    // ssh goes on reading flags after the host.
    if words.next().is_some_and(|next| next.text.starts_with(['-', HOLE])) {
        return None;
    }
    Endpoint::new(destination.rsplit('@').next()?, port)
}

/// Inside the walls, every file that is not the user's own seems to belong to nobody.
pub fn note_listed(step: &mut Step, listed: &Value, shown: Shown) {
    let Some(place) = step.place(listed) else { return };
    if step.world.is_in_project(&place.real) {
        return;
    }
    step.part.needs.sees_system |= shown == Shown::Owners && !step.world.is_in_home(&place.real);
    step.part.needs.named.push(place.real.into());
}
