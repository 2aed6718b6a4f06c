//! What Codex, Gemini CLI and OpenCode send and are told. `tests/blackbox/agents/` runs the programs themselves.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::call::AgentKind::{Codex, Gemini, OpenCode};
use crate::call::{Call, Decision, Outcome, Responder};
use crate::protocol::HookKind;
use crate::release::tests::Exit;

const OTHERS: [AgentKind; 3] = [Codex, Gemini, OpenCode];

fn decode(kind: AgentKind, cwd: &Path, tool: &str, input: Value) -> Result<Arc<Call>> {
    let with_event = |event| json!({"hook_event_name": event, "cwd": cwd, "tool_name": tool, "tool_input": input});
    let payload = match kind {
        OpenCode => json!({"event": "call", "folder": cwd, "call": {"tool": tool, "input": input}}),
        Gemini => with_event("BeforeTool"),
        _ => with_event("PreToolUse"),
    };
    match read_event(of(kind), payload.to_string().as_bytes())?.unwrap().kind {
        HookKind::Call(asked) => Ok(asked.call),
        other => panic!("{other:?} is no call"),
    }
}

fn command(kind: AgentKind, command: &str) -> Result<Arc<Call>> {
    let tool = match kind {
        Gemini => "run_shell_command",
        OpenCode => "bash",
        _ => "Bash",
    };
    decode(kind, Path::new("/shop"), tool, json!({"command": command}))
}

fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}

#[test]
fn a_command_is_the_same_call_from_every_agent() {
    for kind in OTHERS {
        assert_eq!(*command(kind, "make test").unwrap(), Call::shell("make test", "/shop"));
    }
}

#[test]
fn a_command_is_judged_in_the_folder_that_it_names() {
    let call = decode(OpenCode, Path::new("/shop"), "bash", json!({"command": "ls", "workdir": "../bank"})).unwrap();
    assert_eq!(call.cwd, Path::new("/bank"));
}

#[test]
fn a_tool_does_not_pass_for_cubes_by_its_name() {
    for kind in OTHERS {
        let call = decode(kind, Path::new("/shop"), "Read", json!({"file_path": "note.txt"})).unwrap();
        assert_eq!(call.tool, "other_Read");
    }
}

#[test]
fn a_path_that_could_mean_two_files_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("plain")).unwrap();
    symlink("/usr/share", folder.path().join("link")).unwrap();
    let read = |path: &str| decode(Gemini, folder.path(), "read_file", json!({"file_path": path}));
    for path in ["~/note", " note", "note\n", "link/../note", "%2e%2e/note", "@note", "file:///note", "a\\b"] {
        assert!(read(path).is_err(), "{path:?}");
    }
    for path in ["plain/../note", "link/note", "100% sure.txt", "a@b"] {
        assert_eq!(read(path).unwrap().field("file_path"), Some(path));
    }
    let edit = json!({"file_path": "missing", "old_string": "a", "new_string": "b"});
    assert!(decode(Gemini, folder.path(), "replace", edit).is_err());
}

#[test]
fn a_gemini_command_is_judged_as_gemini_will_run_it() {
    let judged = |text| command(Gemini, text).ok().map(|call| call.shell_command().unwrap().to_owned());
    for (sent, run) in [
        ("\u{feff} ls \n", "ls"),
        ("bash -c 'ls; pwd'", "ls; pwd"),
        ("/bin/SH -C \"sh -c 'ls'\"", "ls"),
        ("bash script.sh", "bash script.sh"),
    ] {
        assert_eq!(judged(sent).as_deref(), Some(run));
    }
    for unclear in ["bash -c sort -o file", "sh -c \"echo $HOME\"", "pwsh -c ls", "cmd.exe /c dir", "ls #\\"] {
        assert_eq!(judged(unclear), None, "{unclear}");
    }
}

#[test]
fn a_patch_names_every_file_that_it_touches() {
    let text = "*** Begin Patch\r\n*** Add File: a\r\n+one\r\n*** Update File: b\n*** Move to: c\n@@\n-x\n+y\n\
                *** Delete File: d\n*** End Patch\n";
    let files = json!([
        {"file_path": "a", "content": "one\n"},
        {"file_path": "b", "deleted": true},
        {"file_path": "c", "moved_from": "b", "diff": "@@\n-x\n+y\n"},
        {"file_path": "d", "deleted": true},
    ]);
    assert_eq!(patch::read(text, Path::new("/shop")).unwrap().input["files"], files);
}

#[test]
fn a_patch_that_could_hide_a_file_is_refused() {
    for hidden in [" *** Delete File: b", "\u{feff}*** Add File: b", "*** Delete File:b", "*** Move to: b", "stray"] {
        let text = format!("*** Begin Patch\n*** Add File: a\n+one\n{hidden}\n*** End Patch");
        assert!(patch::read(&text, Path::new("/shop")).is_err(), "{hidden:?}");
    }
    assert!(patch::read("*** Begin Patch\n*** End Patch", Path::new("/shop")).is_err());
}

#[test]
fn a_command_of_codex_is_a_patch_only_if_it_is_nothing_more() {
    let patch = "*** Begin Patch\n*** Delete File: a\n*** End Patch";
    let tool_of = |text: String| command(Codex, &text).unwrap().tool.clone();
    assert_eq!(tool_of(format!("apply_patch <<'EOF'\n{patch}\nEOF\n")), "Patch");
    assert_eq!(tool_of(format!("apply_patch <<EOF\n{patch}\nEOF")), "Bash");
    assert_eq!(tool_of(format!("apply_patch <<'EOF'; make\n{patch}\nEOF")), "Bash");
    assert_eq!(tool_of(format!("apply_patch <<'EOF'\n{patch}\nEOF\nmake\nEOF")), "Bash");
}

#[test]
fn only_a_call_that_may_run_gets_the_exit_code_zero() {
    let exit = Exit::new();
    for kind in OTHERS {
        for decision in [Decision::Approved, Decision::Denied, Decision::Timeout, Decision::Cancelled] {
            let released = exit.at_once(Outcome::new(decision, Responder::Cli, "")).unwrap();
            let reply = of(kind).encode(Awaited::Call, &released);
            assert_eq!(reply.code == 0, decision == Decision::Approved, "{kind} {decision}");
            // Gemini runs a call whose hook has failed without a word.
            assert_eq!(reply.output.is_empty(), decision == Decision::Approved);
        }
    }
}

#[test]
fn a_relaunch_keeps_the_flags_and_repeats_no_prompt() {
    for (kind, first, again) in [
        (Codex, "-m small -i a.png b.png --cd sub -- 'Fix it'", "resume a-b -m small"),
        (Codex, "resume --last -sread-only", "resume a-b -sread-only"),
        (Gemini, "-m small -i 'Fix it' --resume=latest", "--resume a-b -m small"),
        (OpenCode, "-m small --prompt 'Fix it' --continue", "--session a-b -m small"),
    ] {
        let relaunch = of(kind).for_relaunch(&words(first), Some("a-b"), None);
        assert_eq!(relaunch, words(again));
        assert_eq!(of(kind).invocation(&relaunch), Invocation::Conversation { resumes: Some("a-b".into()) });
        assert!(!of(kind).starts_a_turn(&relaunch));
    }
}

#[test]
fn a_first_prompt_is_never_taken_for_a_flag_or_a_subcommand() {
    for kind in OTHERS {
        for prompt in ["--version", "mcp", "Fix it"] {
            let launch = of(kind).with_prompt(&[], prompt);
            assert!(of(kind).starts_a_turn(&launch), "{launch:?}");
        }
    }
}

#[test]
fn only_the_tried_version_goes_unremarked() {
    let profile = of(Codex).profile();
    assert_eq!(profile.untried_version(&format!("codex-cli {}\n", profile.tried_version.unwrap())), None);
    assert_eq!(profile.untried_version("codex-cli 9.0.0\n").as_deref(), Some("9.0.0"));
    assert_eq!(profile.untried_version("").as_deref(), Some("unknown"));
}

#[test]
fn a_subagent_of_opencode_is_given_no_file_unheard() {
    let task = |prompt: &str| decode(OpenCode, Path::new("/shop"), "task", json!({"prompt": prompt}));
    for prompt in ["@.env", "Look at @~/.aws/credentials", "See (@/etc/passwd)", "é@.env"] {
        assert!(task(prompt).is_err(), "{prompt}");
    }
    for prompt in ["Mail dev@example.org", "Update `@types/node`", "Three @ five"] {
        assert!(task(prompt).is_ok(), "{prompt}");
    }
}

#[test]
fn a_fetch_of_geminis_is_judged_by_the_address_that_it_fetches() {
    let fetch = |input| decode(Gemini, Path::new("/shop"), "web_fetch", input);
    let call = fetch(json!({"prompt": "Read https://example.org/a and sum it up"})).unwrap();
    assert_eq!(call.field("url"), Some("https://example.org/a"));
    assert!(fetch(json!({"url": "https://example.org/a", "prompt": "Read https://example.org/b"})).is_err());
    assert!(fetch(json!({"prompt": "https://example.org/a\u{feff}https://example.net/"})).is_err());
}
