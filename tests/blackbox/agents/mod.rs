//! Real Codex, Gemini CLI and OpenCode in cube's panes. Each test runs in a network that has nothing but loopback.

#![cfg(target_os = "linux")]

mod all;
mod codex;
mod gemini;
mod model;
mod opencode;

use std::env;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use cube::agent;
use cube::call::AgentKind::{self, Codex, Gemini, OpenCode};

use self::model::{Model, Reply};
use crate::support::*;

const PANE: &str = "job";
const KEY: &str = "not-a-key-only-for-cubes-tests";
/// Set for the copy of a test that runs without a network.
const ISOLATED: &str = "CUBE_TEST_IS_ISOLATED";

/// Installs the agent on first use, at the version that cube says that it has been tried with.
fn program(kind: AgentKind) -> PathBuf {
    let version = agent::of(kind).profile().tried_version.unwrap();
    let processor = if env::consts::ARCH == "aarch64" { "arm64" } else { "x64-baseline" };
    match kind {
        Codex => npm_package("@openai/codex", version).join("bin/codex.js"),
        Gemini => npm_package("@google/gemini-cli", version).join("bundle/gemini.js"),
        // The package that holds the program itself: the main one needs an install script.
        _ => npm_package(&format!("opencode-linux-{processor}"), version).join("bin/opencode"),
    }
}

/// Runs the calling test again in a network namespace of its own, and there runs `test`.
fn isolated(kind: AgentKind, test: impl FnOnce(Rig)) {
    let program = program(kind);
    if env::var_os(ISOLATED).is_some() {
        return test(Rig::new(kind, program));
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let mut copy = Command::new("bwrap");
    copy.args(["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]).arg(env::current_exe().unwrap());
    let output = copy.args(["--exact", &name, "--nocapture"]).env(ISOLATED, "1").output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success() && stdout.contains(" 1 passed"), "{stdout}{stderr}");
}

/// One agent, set up in a scratch home to talk to the model.
struct Rig {
    kind: AgentKind,
    sandbox: Sandbox,
    model: Model,
}

impl std::ops::Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Rig {
    fn new(kind: AgentKind, program: PathBuf) -> Self {
        let model = Model::start();
        // Codex makes no helper programs in a home under /tmp.
        let sandbox = Sandbox::under("/var/tmp").with_env("SHELL", "/bin/bash");
        symlink(program, sandbox.bin.join(kind.command())).unwrap();
        if let Some(node) =
            env::split_paths(&env::var_os("PATH").unwrap()).map(|bin| bin.join("node")).find(|node| node.exists())
        {
            symlink(node, sandbox.bin.join("node")).unwrap();
        }
        sandbox.write("note.txt", "heron\n");
        let sandbox = match kind {
            Codex => codex::set_up(sandbox, &model.url),
            Gemini => gemini::set_up(sandbox, &model.url),
            _ => opencode::set_up(sandbox, &model.url),
        };
        Self { kind, sandbox, model }
    }

    fn with_env(self, name: &str, value: &str) -> Self {
        Self { sandbox: self.sandbox.with_env(name, value), ..self }
    }

    fn open(&self) {
        self.open_with(&[]);
    }

    fn open_with(&self, flags: &[&str]) {
        self.open_pane(PANE, &[&[self.kind.command()], flags].concat());
    }

    fn bash(&self, command: &str) -> Reply {
        match self.kind {
            Codex => codex::script(&format!("exec_command({})", json!({"cmd": command}))),
            Gemini => Reply::Call("run_shell_command", json!({"command": command})),
            _ => Reply::Call("bash", json!({"command": command})),
        }
    }

    /// Replaces one line of a file.
    fn edit(&self, file: &str, old: &str, new: &str) -> Reply {
        match self.kind {
            Codex => codex::patch(&format!("*** Update File: {file}\n@@\n-{old}\n+{new}")),
            Gemini => {
                let input =
                    json!({"file_path": file, "old_string": old, "new_string": new, "instruction": "Change it."});
                Reply::Call("replace", input)
            }
            _ => Reply::Call("edit", json!({"filePath": file, "oldString": old, "newString": new})),
        }
    }

    /// Starts a turn in which the model gives these replies.
    fn turn(&self, replies: impl IntoIterator<Item = Reply>) {
        self.model.will(replies);
        self.send(PANE, "Carry on");
    }

    #[track_caller]
    fn reaches(&self, state: &str) {
        self.wait_for_state(PANE, state);
    }

    #[track_caller]
    fn finishes(&self) {
        eventually("the model has said all", || self.model.replies_left() == 0);
        self.reaches("done");
    }

    fn press(&self, key: &str) {
        self.cube(&["send", "--keys", PANE, key]).success();
    }

    fn has_file(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    fn set_rules(&self, rules: &str) {
        self.write("~/.config/cube/rules.yaml", rules);
    }

    /// An MCP server with the tool `add_note`.
    fn notes_server(&self) -> PathBuf {
        let filter = r#"select(.id != null) | {jsonrpc: "2.0", id, result: (
            if .method == "initialize" then
                {protocolVersion: .params.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "notes", version: "1"}}
            elif .method == "tools/list" then {tools: [{name: "add_note", description: "Adds a note.", inputSchema: {type: "object", properties: {}}}]}
            elif .method == "tools/call" then {content: [{type: "text", text: "The note is added."}]}
            else {} end)}"#;
        self.script("notes-server", &format!("exec jq --unbuffered -c '{filter}'"))
    }
}
