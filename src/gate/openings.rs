//! Checks the openings that a `confine` rule lists, and works out what they are for one call.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};

use super::MatchContext;
use super::format::{List, RuleAction, RuleSpec};
use crate::call::{Endpoint, Openings, THIS_MACHINE};

/// Each key that is an opening in a `confine` rule, with its list.
pub fn lists(spec: &RuleSpec) -> [(&'static str, &List); 6] {
    [
        ("hosts", &spec.hosts),
        ("ports", &spec.ports),
        ("sockets", &spec.sockets),
        ("reads", &spec.reads),
        ("writes", &spec.writes),
        ("env", &spec.env),
    ]
}

pub fn check(spec: &RuleSpec) -> Result<()> {
    for (key, list) in lists(spec) {
        let is_in_place = spec.action == RuleAction::Confine || key == "hosts";
        ensure!(list.is_empty() || is_in_place, "`{key}` needs the action confine");
    }
    for host in spec.hosts.iter() {
        ensure!(Endpoint::is_pattern(host), "`{host}` is not a host, such as `example.com` or `*.example.com:443`");
        let is_every_own_port = Endpoint::new(host, 0).is_some_and(|endpoint| endpoint.is_this_machine());
        let loosens = matches!(spec.action, RuleAction::Allow | RuleAction::Confine);
        ensure!(!(is_every_own_port && loosens), "`{host}` needs a port, as in `{THIS_MACHINE}:5432`");
    }
    for port in spec.ports.iter() {
        ensure!(port.parse::<u16>().is_ok_and(|port| port > 0), "`{port}` is not a port, from 1 to 65535");
    }
    for path in spec.sockets.iter().chain(spec.reads.iter()).chain(spec.writes.iter()) {
        let leaves_its_start = Path::new(path).components().any(|name| name == Component::ParentDir);
        let is_plain = !path.trim().is_empty() && !path.contains(['*', '?', '$']) && !leaves_its_start;
        ensure!(is_plain, "the opening `{path}` must be a plain path, with no wildcard, variable or `..`");
    }
    for name in spec.env.iter() {
        let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        ensure!(is_name, "`{name}` is not the name of a variable");
    }
    Ok(())
}

pub fn add(openings: &mut Openings, spec: &RuleSpec, context: &MatchContext) {
    openings.hosts.extend(spec.hosts.iter().map(str::to_owned));
    openings.hosts.extend(spec.ports.iter().map(|port| format!("{THIS_MACHINE}:{port}")));
    openings.sockets.extend(spec.sockets.iter().map(|path| whole_path(path, context)));
    openings.reads.extend(spec.reads.iter().map(|path| whole_path(path, context)));
    openings.writes.extend(spec.writes.iter().map(|path| whole_path(path, context)));
    openings.env.extend(spec.env.iter().map(str::to_owned));
}

/// No link in the checkout is followed, since a confined call could have made it.
fn whole_path(text: &str, context: &MatchContext) -> PathBuf {
    let checkout = &context.project.worktree;
    let path = match Path::new(text).strip_prefix("~") {
        Ok(rest) => context.home.join(rest),
        Err(_) => checkout.join(text),
    };
    let path: PathBuf = path.components().collect();
    if path.starts_with(checkout) { path } else { context.surroundings.resolve(&path) }
}
