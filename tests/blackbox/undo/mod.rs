//! Undo. A played agent really runs its calls, always on files in its own sandbox.

mod crashes;
mod files;
mod git;
mod limits;
mod properties;
mod screen;
mod sessions;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::support::*;

const PROJECT: &str = r"
    mkdir -p src/deep src/empty ~/notes
    echo one > a.txt; echo two > b.txt; echo code > src/main.c; echo deep > src/deep/util.c
    ln -s main.c src/link; printf '*.log\n.env\n/build\n' > .gitignore
    git config maintenance.auto false; git add -A; git commit -qm Start
    echo untracked > src/draft.c; echo ignored > src/debug.log; echo mine > ~/notes/todo.txt
";
/// What stands for a repository in a [`State`].
const GIT_QUESTIONS: &str = "export GIT_OPTIONAL_LOCKS=0; exec 2>&1; git symbolic-ref -q HEAD; git rev-parse HEAD
    git for-each-ref refs/heads refs/tags refs/notes refs/remotes/origin/main; git ls-files --stage -v; git stash list --format=%H%gs
    git status --porcelain; git rev-list --objects --branches; cat .git/MERGE_HEAD; true";

/// All that is in the project and in `~/notes`.
type State = BTreeMap<PathBuf, String>;

/// A sandbox with a small repository, and a server.
fn project(config: &str) -> Sandbox {
    let sandbox = Sandbox::new().with_config(config);
    sandbox.shell(PROJECT);
    sandbox.start();
    sandbox
}

fn state(sandbox: &Sandbox) -> State {
    let mut found = State::new();
    for top in [sandbox.project.clone(), sandbox.home.join("notes")] {
        describe(sandbox, &top, &mut found);
    }
    found
}

fn describe(sandbox: &Sandbox, path: &Path, found: &mut State) {
    let Ok(metadata) = path.symlink_metadata() else { return };
    let description = if path.ends_with(".git") {
        let mut git = sandbox.command("sh");
        git.args(["-c", GIT_QUESTIONS]).current_dir(path.parent().unwrap());
        Running::start(&mut git, "").finish().success()
    } else if metadata.is_dir() {
        for inner in fs::read_dir(path).unwrap() {
            describe(sandbox, &inner.unwrap().path(), found);
        }
        String::new()
    } else if metadata.is_symlink() {
        format!("{:?}", fs::read_link(path).unwrap())
    } else {
        blake3::hash(&fs::read(path).unwrap()).to_string()
    };
    found.insert(path.to_owned(), format!("{:o} {description}", metadata.mode()));
}

#[track_caller]
fn expect(sandbox: &Sandbox, wanted: &State, when: &str) {
    let found = state(sandbox);
    let paths = wanted.keys().chain(found.keys());
    let wrong = paths.filter(|path| wanted.get(*path) != found.get(*path));
    let wrong: BTreeMap<_, _> = wrong.map(|path| (path, (wanted.get(path), found.get(path)))).collect();
    assert!(wrong.is_empty(), "{when}: {wrong:#?}");
}

struct Agent<'a> {
    sandbox: &'a Sandbox,
    session: Session<'a>,
}

/// A call that has been let through, and has not been reported as ended.
struct Started {
    id: String,
    payload: Value,
}

impl<'a> Agent<'a> {
    /// It runs in bypass mode, in a pane of this name.
    fn new(sandbox: &'a Sandbox, name: &str) -> Self {
        Self { sandbox, session: sandbox.pane_session(name).with("permission_mode", "bypassPermissions") }
    }

    /// It outlives the server.
    fn outside(sandbox: &'a Sandbox) -> Self {
        Self { sandbox, session: sandbox.outside_session("outside").with("permission_mode", "bypassPermissions") }
    }

    fn prompt(&self, text: &str) -> Reply {
        self.session.event("UserPromptSubmit", json!({ "prompt": text })).reply()
    }

    /// The user approves it, if cube asks.
    #[track_caller]
    fn start_tool(&self, tool: &str, input: Value) -> Started {
        let payload = self.session.tool_payload(tool, input);
        let mut hook = self.session.raw(payload.to_string());
        eventually("the call is answered", || {
            for request in self.sandbox.pending() {
                self.sandbox.approve(&request);
            }
            !hook.is_held()
        });
        let reply = hook.reply();
        assert!(matches!(reply.decision(), "allow" | "pass" | "ask"), "{reply:?}");
        let rows = self.sandbox.cube(&["audit", "--json", "--limit", "5"]).json_lines();
        let row = rows.iter().find(|row| row["tool_use_id"] == payload["tool_use_id"]).unwrap();
        Started { id: row["id"].to_string(), payload }
    }

    #[track_caller]
    fn start(&self, command: &str) -> Started {
        self.start_tool("Bash", json!({ "command": command }))
    }

    fn report_end(&self, call: &Started) {
        let mut payload = call.payload.clone();
        payload["hook_event_name"] = "PostToolUse".into();
        self.session.raw(payload.to_string()).reply();
    }

    /// Returns the call's id, once cube has looked at the disk.
    fn end(&self, call: Started) -> String {
        self.report_end(&call);
        // The end of a turn waits for that look, and leaves alone what else still runs.
        self.session.event("Stop", json!({ "background_tasks": [{}] })).reply();
        call.id
    }

    #[track_caller]
    fn run(&self, command: &str) -> String {
        let call = self.start(command);
        self.sandbox.shell(command);
        self.end(call)
    }

    fn write(&self, path: &str, text: &str) -> String {
        let call = self.start_tool("Write", json!({ "file_path": self.sandbox.path(path), "content": text }));
        self.sandbox.write(path, text);
        self.end(call)
    }
}

fn row(sandbox: &Sandbox, id: &str) -> Value {
    sandbox.cube(&["audit", id, "--json"]).json()
}

fn newest_id(sandbox: &Sandbox) -> String {
    sandbox.cube(&["audit", "--json", "--limit", "1"]).json()["id"].to_string()
}

/// What a refused undo says. It must have touched nothing.
#[track_caller]
fn refusal(sandbox: &Sandbox, id: &str) -> String {
    let before = state(sandbox);
    let refused = sandbox.cube(&["undo", id]);
    assert_eq!(refused.code, Some(1), "{}", refused.stdout);
    expect(sandbox, &before, "after the refusal");
    refused.stdout + &refused.stderr
}

/// After the user's `setup`, the agent runs the commands. Undoing them brings all back, and that can be undone too.
#[track_caller]
fn undoes(setup: &str, commands: &[&str]) {
    let sandbox = project("");
    sandbox.shell(setup);
    let before = state(&sandbox);
    let agent = Agent::new(&sandbox, "agent");
    agent.prompt("Tidy up.");
    for command in commands {
        agent.run(command);
    }
    let after = state(&sandbox);
    assert_ne!(before, after, "{commands:?} changed nothing");

    sandbox.cube(&["undo", "--session", "agent", "--turn"]).success();
    expect(&sandbox, &before, &format!("after undoing {commands:?}"));
    sandbox.cube(&["undo", &newest_id(&sandbox)]).success();
    expect(&sandbox, &after, &format!("after redoing {commands:?}"));
}
