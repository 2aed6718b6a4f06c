//! The sandbox's server, as cube's own commands show it: panes, the queue and the audit.

use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::Value;

use super::wait::poll;
use super::{Running, Sandbox, eventually, eventually_equal, eventually_some, process};

/// A number, or a text for another host's request.
fn id_of(request: &Value) -> String {
    request["id"].to_string().replace('"', "")
}

impl Sandbox {
    /// Starts the server, with one idle pane named `idle`.
    #[track_caller]
    pub fn start(&self) {
        self.open_pane("idle", &["cat"]);
    }

    /// Runs the server in the foreground, with no pane, until the result is dropped.
    #[track_caller]
    pub fn serve(&self) -> Running {
        let server = self.spawn_cube(&["serve"]);
        eventually("the server answers", || self.server_pid().is_some() && self.cube(&["ls"]).code == Some(0));
        server
    }

    /// Opens a pane, starting the server if need be.
    #[track_caller]
    pub fn open_pane(&self, name: &str, command: &[&str]) {
        self.cube(&[&["new", "--detach", "--name", name, "--"], command].concat()).success();
    }

    pub fn server_pid(&self) -> Option<i32> {
        process::listener(&self.paths.socket)
    }

    /// Ends the server as a crash would.
    #[track_caller]
    pub fn crash_server(&self) {
        let pid = self.server_pid().expect("a server runs");
        process::signal(pid, Signal::SIGKILL);
        eventually("the server is gone", || self.server_pid() != Some(pid));
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.cube(&["status", "--json"]).json()
    }

    #[track_caller]
    pub fn ls(&self) -> Vec<Value> {
        serde_json::from_value(self.cube(&["ls", "--json"]).json()).unwrap()
    }

    /// The row of `cube ls` with this name, or null.
    #[track_caller]
    pub fn listed(&self, name: &str) -> Value {
        self.ls().into_iter().find(|session| session["name"] == name).unwrap_or_default()
    }

    #[track_caller]
    pub fn wait_for_state(&self, name: &str, state: &str) {
        eventually_equal(|| self.listed(name)["state"].clone(), state);
    }

    #[track_caller]
    pub fn send(&self, pane: &str, text: &str) {
        self.cube(&["send", pane, text]).success();
    }

    #[track_caller]
    pub fn capture(&self, pane: &str) -> String {
        self.cube(&["capture", pane]).success()
    }

    #[track_caller]
    pub fn wait_in_pane(&self, pane: &str, text: &str) {
        eventually(&format!("pane {pane} shows {text:?}"), || self.capture(pane).contains(text));
    }

    /// The columns and rows that the pane's program finds.
    #[track_caller]
    pub fn size_of(&self, pane: &str) -> (u16, u16) {
        let pid = self.listed(pane)["pid"].to_string();
        let script = r#"stty size < "/dev/$(ps -o tty= -p "$0" | tr -d ' ')""#;
        let size = Running::start(self.command("sh").args(["-c", script, &pid]), "").finish().success();
        let (rows, columns) = size.trim().split_once(' ').unwrap();
        (columns.parse().unwrap(), rows.parse().unwrap())
    }

    #[track_caller]
    pub fn pending(&self) -> Vec<Value> {
        serde_json::from_value(self.cube(&["pending", "--json"]).json()).unwrap()
    }

    /// The waiting request whose command contains the text.
    #[track_caller]
    pub fn wait_for_request(&self, text: &str) -> Value {
        let matches = |request: &Value| request["command"].as_str().is_some_and(|command| command.contains(text));
        eventually_some(&format!("{text:?} is held"), || self.pending().into_iter().find(matches))
    }

    #[track_caller]
    pub fn approve(&self, request: &Value) {
        self.cube(&["approve", &id_of(request)]).success();
    }

    #[track_caller]
    pub fn deny(&self, request: &Value) {
        self.cube(&["deny", &id_of(request)]).success();
    }

    /// Every row, newest first.
    #[track_caller]
    pub fn audit(&self) -> Vec<Value> {
        self.cube(&["audit", "--json", "--limit", "1000000"]).json_lines()
    }

    /// The newest row whose command contains the text, once it has a decision.
    #[track_caller]
    pub fn wait_for_decision(&self, text: &str) -> Value {
        let matches = |row: &Value| row["command"].as_str().is_some_and(|command| command.contains(text));
        let decided = |row: &Value| row["decision"].as_str().is_some_and(|decision| decision != "waiting");
        eventually_some(&format!("{text:?} is decided"), || self.audit().into_iter().find(matches).filter(decided))
    }

    /// Runs during a panic, so it must not raise another.
    pub(super) fn print_panes(&self) {
        let ask = |arguments: &[&str]| {
            let mut running = self.spawn_cube(arguments);
            poll(Duration::from_secs(5), || (!running.is_running()).then_some(()));
            running.stdout()
        };
        let sessions: Vec<Value> = serde_json::from_str(&ask(&["ls", "--json"])).unwrap_or_default();
        for session in sessions.iter().take(4) {
            let screen = ask(&["capture", session["name"].as_str().unwrap_or_default()]);
            eprintln!("---- pane {session}\n{}", screen.trim_end());
        }
        eprintln!("---- audit\n{:.4000}", ask(&["audit", "--limit", "10"]));
    }
}
