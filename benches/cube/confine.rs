//! What the walls add to a command that does nothing, to a harmless read and to a real build.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use crate::figures::{Samples, Scale, Table};
use crate::hook::timed;
use crate::support::{Sandbox, Session, Value, json};
use crate::undo::generate;

const FILES: usize = 2000;
const ROUNDS: usize = 300;
const BUILDS: usize = 7;
const READ: &str = "git status --short | wc -l";
const BUILD: &str = "cargo build --offline --quiet";
const MANIFEST: &str = "[package]\nname = \"app\"\nedition = \"2024\"\n\n[dependencies]\nregex = \"1\"\n";
const PROGRAM: &str = "fn main() {\n    println!(\"{:?}\", regex::Regex::new(\"a+\"));\n}\n";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Walls {
    Up,
    /// Confinement is switched off, so the agent starts its shell itself.
    Off,
}

struct Bench<'a> {
    sandbox: &'a Sandbox,
    session: Session<'a>,
    walls: Walls,
}

#[derive(Default)]
struct Times {
    /// The shell, with the wrapper if there is one.
    command: Samples,
    /// That, and the hooks before and after it.
    whole: Samples,
}

fn project(walls: Walls, files: usize) -> Sandbox {
    let config = format!("[confine]\nenabled = {}\n", walls == Walls::Up);
    let toolchain = succeed(Command::new("rustc").args(["--print", "sysroot"]));
    let search_path = format!("{}/bin:/usr/bin:/bin", toolchain.trim());
    let sandbox =
        Sandbox::under("/var/tmp").with_config(&config).with_env("SHELL", "/bin/bash").with_env("PATH", search_path);
    sandbox.cube(&["rules", "enable", "confined"]).success();
    symlink("/usr/bin/true", sandbox.path("nothing")).unwrap();
    sandbox.write(".gitignore", ".env\n/target\n");
    sandbox.write(".env", "WORD=made-up\n");
    sandbox.write("~/.ssh/id_ed25519", "made-up\n");
    add_rust_program(&sandbox);
    generate(&sandbox, files);
    settle_index(&sandbox);
    sandbox
}

/// Git reads again every file that is as new as its index, until it can write a later index. Only the unconfined side
/// could, and how many files that is depends on where in a second the commit fell.
fn settle_index(sandbox: &Sandbox) {
    std::thread::sleep(Duration::from_secs(1));
    succeed(sandbox.command("git").arg("status"));
}

/// Its dependencies are among cube's own, and are copied from cargo's downloads.
fn add_rust_program(sandbox: &Sandbox) {
    sandbox.write("Cargo.toml", MANIFEST);
    sandbox.write("src/main.rs", PROGRAM);
    fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.lock"), sandbox.path("Cargo.lock")).unwrap();
    let sources = succeed(Command::new(env!("CARGO")).args(["vendor", "--offline"]).current_dir(&sandbox.project));
    sandbox.write(".cargo/config.toml", sources);
}

fn succeed(command: &mut Command) -> String {
    output_of(command.output().unwrap())
}

fn output_of(output: Output) -> String {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

impl<'a> Bench<'a> {
    fn new(sandbox: &'a Sandbox, walls: Walls) -> Self {
        let session = sandbox.pane_session("agent").with("permission_mode", "bypassPermissions");
        Self { sandbox, session: if walls == Walls::Up { session.with_wrapper() } else { session }, walls }
    }

    fn call(&self, command: &str, times: &mut Times) {
        let mut payload = self.session.tool_payload("Bash", json!({ "command": command }));
        times.whole.time(|| {
            let reply = output_of(timed(self.session.shim(), &payload.to_string(), &mut Samples::default()));
            output_of(timed(self.shell(command, &reply), "", &mut times.command));
            payload["hook_event_name"] = "PostToolUse".into();
            timed(self.session.shim(), &payload.to_string(), &mut Samples::default());
        });
        // The end of a turn waits for undo's last look at the disk, which would otherwise slow the next measurement.
        self.session.event("Stop", json!({})).reply();
    }

    fn shell(&self, command: &str, reply: &str) -> Command {
        if self.walls == Walls::Off {
            let mut shell = self.sandbox.command("bash");
            shell.args(["-c", &self.session.script_for(command)]);
            return shell;
        }
        let reply: Value = serde_json::from_str(reply).unwrap();
        let with_ticket = reply["hookSpecificOutput"]["updatedInput"]["command"].as_str().unwrap();
        self.session.wrapper(&self.session.script_for(with_ticket))
    }

    /// The same shell in bubblewrap alone, with every namespace, a read-only disk and a writable project.
    fn bare_bubblewrap(&self) -> Command {
        let project = &self.sandbox.project;
        let mut command = self.sandbox.command("bwrap");
        command.args(["--unshare-all", "--die-with-parent", "--new-session", "--ro-bind", "/", "/"]);
        command.args(["--dev", "/dev", "--proc", "/proc", "--bind"]).args([project, project]);
        command.args(["bash", "-c", "true"]);
        command
    }
}

pub fn run(scale: Scale) {
    if !cfg!(target_os = "linux") {
        return println!("This compares with bubblewrap, which only Linux has.");
    }
    let [walled, open] = [Walls::Up, Walls::Off].map(|walls| project(walls, scale.of(FILES)));
    let confined = Bench::new(&walled, Walls::Up);
    let unconfined = Bench::new(&open, Walls::Off);
    empty_commands(&confined, scale);

    let table = Table::new(&["whole call", "unconfined, ms", "confined, ms", "ms more", "ratio"]);
    for (name, command, rounds) in [("a harmless read", READ, ROUNDS), ("a clean build", BUILD, BUILDS)] {
        let [mut outside, mut inside] = <[Times; 2]>::default();
        for _ in 0..scale.of(rounds) {
            for (bench, times) in [(&unconfined, &mut outside), (&confined, &mut inside)] {
                _ = fs::remove_dir_all(bench.sandbox.path("target"));
                bench.call(command, times);
            }
        }
        let [outside, inside] = [outside, inside].map(|times| times.whole.median());
        table.row(name, &[outside, inside, inside - outside, inside / outside]);
    }
    assert!(walled.audit().iter().all(|row| row["confined"] == true));
}

fn empty_commands(bench: &Bench, scale: Scale) {
    let mut bare = Samples::default();
    let [mut read, mut work] = <[Times; 2]>::default();
    for _ in 0..scale.of(ROUNDS) {
        output_of(timed(bench.bare_bubblewrap(), "", &mut bare));
        bench.call("true", &mut read);
        bench.call("./nothing", &mut work);
    }
    let table = Table::new(&["start to exit", "p50, ms", "p99, ms", "p50 / bubblewrap"]);
    for (name, times) in
        [("bare bubblewrap", &bare), ("a confined `true`", &read.command), ("the same, able to write", &work.command)]
    {
        table.row(name, &[times.median(), times.percentile(99), times.median() / bare.median()]);
    }
}
