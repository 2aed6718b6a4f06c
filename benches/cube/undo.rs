//! What undo adds to a call, on generated repositories of several sizes.

use std::fs;
use std::time::Instant;

use crate::figures::{Samples, Scale, Table, milliseconds};
use crate::hook::timed;
use crate::support::{Sandbox, Session, json};
use crate::usage::{self, Memory};

const FILES_PER_FOLDER: usize = 20;
const FOLDERS_PER_PACKAGE: usize = 25;
const ROUNDS: usize = 100;
const READ: &str = "git status --short | wc -l";
const WRITE: &str = "make";

/// Every file is different, has about 2 kB, and is committed.
pub fn generate(sandbox: &Sandbox, files: usize) {
    for number in 0..files {
        let folder = number / FILES_PER_FOLDER;
        let path = format!("package-{}/module-{folder}/file-{number}.rs", folder / FOLDERS_PER_PACKAGE);
        let path = sandbox.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("pub fn item_{number}() -> usize {{ {number} }}\n").repeat(50)).unwrap();
    }
    // A large repository takes longer than the sandbox's own way of running git allows.
    let script =
        "git config maintenance.auto false && git config gc.auto 0 && git add -A && git commit -qm Start && git gc -q";
    assert!(sandbox.command("sh").args(["-c", script]).status().unwrap().success());
}

/// Times all that an agent waits for: the hook before the call, and the one after it.
fn call(sandbox: &Sandbox, session: &Session, command: &str, round: usize, times: &mut Samples) {
    let mut payload = session.tool_payload("Bash", json!({ "command": command }));
    let mut hooks = Samples::default();
    let reply = timed(session.shim(), &payload.to_string(), &mut hooks);
    assert!(reply.status.success(), "{reply:?}");
    if command == WRITE {
        fs::write(sandbox.path("package-0/module-0/file-0.rs"), round.to_string()).unwrap();
    }
    payload["hook_event_name"] = "PostToolUse".into();
    timed(session.shim(), &payload.to_string(), &mut hooks);
    times.push(hooks.percentile(0) + hooks.percentile(100));
}

#[derive(Default)]
struct Times {
    read: Samples,
    write: Samples,
    /// A write that comes straight after another, and so also waits for the look that follows that one.
    hurried_write: Samples,
}

impl Times {
    fn add_round(&mut self, sandbox: &Sandbox, session: &Session, round: usize) {
        call(sandbox, session, READ, round, &mut self.read);
        call(sandbox, session, WRITE, 2 * round, &mut self.write);
        call(sandbox, session, WRITE, 2 * round + 1, &mut self.hurried_write);
        // The end of a turn waits for the last look at the disk.
        session.event("Stop", json!({})).reply();
    }
}

pub fn run(scale: Scale) {
    let table = Table::new(&[
        "files",
        "git status, ms",
        "a read, ms more",
        "a write, ms more",
        "a hurried write, ms more",
        "first snapshot, ms",
        "server, MB more",
        "store, MB",
    ]);
    for files in [2000, 5000, 50_000].map(|files| scale.of(files)) {
        let with_undo = Sandbox::new();
        let without = Sandbox::new().with_config("[undo]\nenabled = false\n");
        generate(&with_undo, files);
        generate(&without, files.min(FILES_PER_FOLDER));
        let [on, off] = [&with_undo, &without]
            .map(|sandbox| sandbox.pane_session("agent").with("permission_mode", "bypassPermissions"));

        let started = Instant::now();
        call(&with_undo, &on, WRITE, 0, &mut Samples::default());
        let first_snapshot = milliseconds(started.elapsed());
        on.event("Stop", json!({})).reply();

        let mut kept = Times::default();
        let mut unkept = Times::default();
        let mut status = Samples::default();
        for round in 1..=scale.of(ROUNDS) {
            kept.add_round(&with_undo, &on, round);
            unkept.add_round(&without, &off, round);
            let mut git = with_undo.command("git");
            git.args(["status", "--short"]);
            timed(git, "", &mut status);
        }
        let last_write = with_undo.cube(&["audit", "--json", "--limit", "1"]).json();
        assert_eq!(last_write["changes"].as_array().map(Vec::len), Some(1), "{last_write}");

        let more = |pick: fn(&Times) -> &Samples| pick(&kept).median() - pick(&unkept).median();
        let memory = |sandbox: &Sandbox| usage::megabytes(&[sandbox.server_pid().unwrap()], Memory::Private);
        let store = fs::metadata(with_undo.paths.undo().join("undo.db")).unwrap().len() as f64 / 1e6;
        let figures = [
            status.median(),
            more(|times| &times.read),
            more(|times| &times.write),
            more(|times| &times.hurried_write),
            first_snapshot,
            memory(&with_undo) - memory(&without),
            store,
        ];
        table.row(&files.to_string(), &figures);
    }
}
