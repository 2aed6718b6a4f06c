//! One cube that shows another's sessions and requests, through real `ssh` and `sshd` on loopback.

#![cfg(target_os = "linux")]

mod adding;
mod breaks;
mod panes;
mod requests;
mod strangers;

use std::path::PathBuf;

use crate::support::*;

/// `here` shows `desk`. The fields are dropped in this order, so nothing is left to start a server again.
struct Pair {
    here: Sandbox,
    wire: Wire,
    _sshd: Sshd,
    desk: Sandbox,
    ssh_config: PathBuf,
}

impl Pair {
    fn new() -> Self {
        Self::linked(Sandbox::new(), Sandbox::new())
    }

    fn linked(here: Sandbox, desk: Sandbox) -> Self {
        let pair = Self::unlinked(here, desk);
        pair.add(&[]).success();
        pair
    }

    fn unlinked(here: Sandbox, desk: Sandbox) -> Self {
        let sshd = Sshd::start(&desk);
        let wire = Wire::to(sshd.port);
        let ssh_config = sshd.client_config(&here, wire.port);
        Self { here, wire, _sshd: sshd, desk, ssh_config }
    }

    fn adding<'a>(&'a self, flags: &[&'a str]) -> Vec<&'a str> {
        [&["host", "add", "desk", "host"], flags, &["--", "-F", self.ssh_config.to_str().unwrap()]].concat()
    }

    fn add(&self, flags: &[&str]) -> process::Finished {
        self.here.cube(&self.adding(flags))
    }

    fn host(&self) -> Value {
        self.here.cube(&["host", "ls", "--json"]).json()[0].clone()
    }

    #[track_caller]
    fn link_is(&self, state: &str) {
        eventually_equal(|| self.host()["state"].clone(), state);
    }

    /// Opens a pane in the project there.
    fn open(&self, name: &str, command: &[&str]) {
        let arguments = ["new", "--host", "desk", "--detach", "--cwd", "project", "--name", name, "--"];
        assert_eq!(self.here.cube(&[&arguments, command].concat()).success(), format!("desk:{name}\n"));
    }

    /// Attaches here, to a new shell there.
    fn shell(&self) -> Terminal {
        let terminal =
            self.here.terminal(&["new", "--host", "desk", "--cwd", "~/project", "--name", "far", "--", "sh"]);
        terminal.wait_for("$ ");
        terminal
    }
}
