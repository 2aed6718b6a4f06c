//! The whole `cube-hook` process, from its start to its exit: for a harmless read, and for outsized commands.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use crate::figures::{Samples, Scale, Table};
use crate::support::{Sandbox, Session, json};

const READ: &str = "git status --short | wc -l";

/// Through pipes, as Claude Code runs a hook.
pub fn timed(mut program: Command, input: &str, times: &mut Samples) -> Output {
    program.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    times.time(|| {
        let mut child = program.spawn().unwrap();
        // `true` may be gone already.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        child.wait_with_output().unwrap()
    })
}

fn decision(session: &Session, command: &str, times: &mut Samples) -> String {
    let payload = session.tool_payload("Bash", json!({"command": command})).to_string();
    let output = timed(session.shim(), &payload, times);
    let reply: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    reply["hookSpecificOutput"]["permissionDecision"].as_str().unwrap().into()
}

pub fn approved_read(session: &Session, command: &str, times: &mut Samples) {
    assert_eq!(decision(session, command, times), "allow");
}

pub fn run(scale: Scale) {
    let rows = scale.of(1_000_000);
    let mut setups = vec![("cube-hook".to_owned(), Sandbox::new())];
    let full = Sandbox::new();
    crate::audit::fill(&full.paths.data.join("audit.db"), rows);
    setups.push((format!("cube-hook, {rows} rows in the audit"), full));
    #[cfg(feature = "model")]
    setups.push(("cube-hook, the model loaded".into(), with_model_loaded()));

    let sessions: Vec<_> = setups.iter().map(|(_, sandbox)| sandbox.pane_session("agent")).collect();
    let (mut floor, mut times) = (Samples::default(), vec![Samples::default(); setups.len()]);
    let payload = sessions[0].tool_payload("Bash", json!({"command": READ})).to_string();
    for _ in 0..scale.of(2000) {
        for (session, times) in sessions.iter().zip(&mut times) {
            timed(setups[0].1.command("/usr/bin/true"), &payload, &mut floor);
            approved_read(session, READ, times);
        }
    }

    let table = Table::new(&["whole process", "p50, ms", "p99, ms", "p50 / true"]);
    for (name, times) in [("true", &floor)].into_iter().chain(setups.iter().map(|(name, _)| name.as_str()).zip(&times))
    {
        table.row(name, &[times.median(), times.percentile(99), times.median() / floor.median()]);
    }
}

#[cfg(feature = "model")]
fn with_model_loaded() -> Sandbox {
    let sandbox = Sandbox::new().with_config("[model]\ninference_timeout_ms = 60000").with_model_fetched();
    // It loads for the first command that it is asked about.
    let hook = sandbox.pane_session("agent").bash("acme users list");
    crate::support::eventually("the model guesses", || !sandbox.wait_for_request("acme")["guess"].is_null());
    hook.interrupt();
    sandbox
}

pub fn limits(scale: Scale) {
    let nested = |open: &str, close: &str| format!("echo {}touch x{}", open.repeat(10_000), close.repeat(10_000));
    let cases = [
        ("1 MB, one word", format!("touch {}", "a".repeat(1 << 20))),
        ("1 MB, many words", format!("touch {}", "a/b ".repeat(1 << 18))),
        ("1 MB, many commands", format!("{}touch x", "ls; ".repeat(1 << 18))),
        ("1 MB, a here-document", format!("cat > x <<END\n{}END", "one line of it.\n".repeat(1 << 16))),
        ("10,000 levels of `$(`", nested("$(echo ", ")")),
        ("10,000 levels of `${`", format!("{} > x", nested("${a:-", "}"))),
        ("10,000 levels of `(`", format!("{}touch x{}", "( ".repeat(10_000), " )".repeat(10_000))),
    ];
    let sandbox = Sandbox::new();
    let _server = sandbox.serve();
    // With nobody to ask, a question is answered "ask" at once.
    let session = sandbox.outside_session("limits");
    let table = Table::new(&["command", "p50, ms", "slowest, ms"]);
    for (name, command) in cases {
        let mut times = Samples::default();
        let decisions: Vec<_> = (0..scale.of(10)).map(|_| decision(&session, &command, &mut times)).collect();
        assert!(decisions.iter().all(|decision| decision != "allow"), "{name} was approved");
        table.row(&format!("{name}: {}", decisions[0]), &[times.median(), times.percentile(100)]);
    }
}
