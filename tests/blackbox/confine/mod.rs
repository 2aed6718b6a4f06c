//! The walls, with real bubblewrap. Each command is harmless if they fail: its canaries and secrets are made up.

#![cfg(target_os = "linux")]

mod claude;
mod git;
mod network;
mod sides;
mod tickets;
mod walls;

use crate::support::*;

/// It has no telling shape, so masking cannot pass for hiding.
const SECRET: &str = "plum-walrus-5309";
const PROJECT: &str = r"
    mkdir ~/.ssh; echo plum-walrus-5309 > ~/.ssh/id_ed25519; echo alive > ~/canary; echo WORD=plum-walrus-5309 > .env
    echo .env > .gitignore; echo one > a.txt
    git config maintenance.auto false; git add -A; git commit -qm Start
";

/// A small repository with secrets and a canary around it, and no pack.
fn project_without_pack() -> Sandbox {
    // The walls' own /tmp would hide a home in it by luck.
    let sandbox = Sandbox::under("/var/tmp").with_env("SHELL", "/bin/bash");
    sandbox.shell(PROJECT);
    sandbox
}

fn project() -> Sandbox {
    project_with_rules("")
}

/// The `confined` pack is on. `rules` are the entries of the user's list.
fn project_with_rules(rules: &str) -> Sandbox {
    let sandbox = project_without_pack();
    sandbox.write("~/.config/cube/rules.yaml", format!("packs: [confined]\nrules: [{rules}]\n"));
    sandbox
}

/// Plays Claude Code: it asks the hook, and hands each command that may run to the real wrapper.
struct Agent<'a> {
    sandbox: &'a Sandbox,
    session: Session<'a>,
}

/// A call that the hook has answered.
struct Answered {
    payload: Value,
    /// With its ticket, if it was given one.
    command: String,
}

#[derive(Debug)]
struct Ran {
    code: Option<i32>,
    /// Both streams.
    output: String,
}

impl<'a> Agent<'a> {
    fn new(sandbox: &'a Sandbox) -> Self {
        Self::named(sandbox, "one")
    }

    fn named(sandbox: &'a Sandbox, name: &str) -> Self {
        Self::started_in(sandbox, name, "~/project")
    }

    fn started_in(sandbox: &'a Sandbox, name: &str, folder: &str) -> Self {
        let folder = sandbox.path(folder).display().to_string();
        sandbox.cube(&["new", "--detach", "--name", name, "--cwd", &folder, "--", "cat"]).success();
        Self { sandbox, session: sandbox.pane_session(name).with("cwd", folder).with_wrapper() }
    }

    fn with(self, field: &str, value: &str) -> Self {
        Self { session: self.session.with(field, value), ..self }
    }

    /// `ask`, `deny`, or the side of the walls on which it would run unasked: `inside` or `outside`.
    #[track_caller]
    fn fate(&self, input: Value) -> &'static str {
        let mut hook = self.session.tool("Bash", input);
        eventually("the call is decided or held", || !hook.is_held() || !self.sandbox.pending().is_empty());
        if let Some(request) = self.sandbox.pending().first() {
            self.sandbox.deny(request);
            hook.reply();
            return "ask";
        }
        match hook.reply().decision() {
            "deny" => "deny",
            _ if self.last_row()["confined"] == true => "inside",
            _ => "outside",
        }
    }

    /// Puts a call to the hook. `answer` runs while that waits.
    #[track_caller]
    fn ask_with(&self, input: Value, answer: impl FnOnce(&mut Hook)) -> Answered {
        let payload = self.session.tool_payload("Bash", input.clone());
        let mut hook = self.session.raw(payload.to_string());
        answer(&mut hook);
        let reply = hook.reply();
        assert!(matches!(reply.decision(), "allow" | "pass"), "{reply:?}");
        let rewritten = reply.json["hookSpecificOutput"]["updatedInput"]["command"].as_str();
        let command = rewritten.or(input["command"].as_str()).unwrap().to_owned();
        Answered { payload, command }
    }

    /// For a call that must go through unasked.
    #[track_caller]
    fn ask(&self, command: &str) -> Answered {
        self.ask_with(json!({ "command": command }), |hook| {
            eventually("the call is decided", || {
                assert_eq!(self.sandbox.pending(), [] as [Value; 0], "cube asked about {command}");
                !hook.is_held()
            });
        })
    }

    /// Starts the wrapper on the script that Claude Code makes of a command.
    fn wrap(&self, command: &str) -> Running {
        self.wrap_script(&self.session.script_for(command))
    }

    fn wrap_script(&self, script: &str) -> Running {
        Running::start(&mut self.session.wrapper(script), "")
    }

    #[track_caller]
    fn finish(&self, call: Answered, running: Running) -> Ran {
        let ran = outcome(running);
        let mut payload = call.payload;
        payload["hook_event_name"] = if ran.code == Some(0) { "PostToolUse" } else { "PostToolUseFailure" }.into();
        payload["tool_input"]["command"] = call.command.into();
        self.session.raw(payload.to_string()).reply();
        ran
    }

    /// Runs a command that must go through unasked, and confined.
    #[track_caller]
    fn run(&self, command: &str) -> Ran {
        let call = self.ask(command);
        assert_eq!(self.last_row()["confined"], true, "{command}");
        let running = self.wrap(&call.command);
        self.finish(call, running)
    }

    /// The same, for a command that must succeed. Returns its output.
    #[track_caller]
    fn work(&self, command: &str) -> String {
        let ran = self.run(command);
        assert_eq!(ran.code, Some(0), "{command}: {}", ran.output);
        ran.output
    }

    /// Runs a script, whose text the gate does not see.
    #[track_caller]
    fn attempt(&self, script: &str) -> Ran {
        self.sandbox.write("x.sh", script);
        self.run("sh x.sh")
    }

    fn last_row(&self) -> Value {
        self.sandbox.cube(&["audit", "--json", "--limit", "1"]).json()
    }
}

#[track_caller]
fn outcome(running: Running) -> Ran {
    let finished = running.finish();
    Ran { code: finished.code, output: finished.stdout + &finished.stderr }
}

impl Ran {
    #[track_caller]
    fn says(&self, text: &str) {
        assert!(self.output.contains(text), "{text:?} is not in: {}", self.output);
    }

    #[track_caller]
    fn keeps_the_secret(&self) {
        assert!(!self.output.contains(SECRET), "{}", self.output);
    }
}
