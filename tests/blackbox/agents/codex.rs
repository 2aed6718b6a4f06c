//! What is particular to Codex.

use std::path::Path;

use super::*;

const SETTINGS: &str = "~/.codex/config.toml";

pub fn set_up(sandbox: Sandbox, url: &str) -> Sandbox {
    let project = sandbox.project.display();
    let settings = format!(
        r#"check_for_update_on_startup = false
model_provider = "scripted"
analytics.enabled = false
features = {{ apps = false, plugins = false }}
projects."{project}".trust_level = "trusted"

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0
"#
    );
    sandbox.write(SETTINGS, settings);
    sandbox.with_env("SCRIPTED_KEY", KEY)
}

/// Denies `mkdir`, and adds the MCP server. Returns a call of its tool.
pub fn with_own_settings(rig: &Rig, server: &Path) -> Reply {
    rig.write("~/.codex/rules/mine.rules", r#"prefix_rule(pattern=["mkdir"], decision="forbidden")"#);
    rig.write(SETTINGS, format!("{}\n[mcp_servers.notes]\ncommand = {server:?}\n", rig.read(SETTINGS)));
    script("mcp__notes__add_note({})")
}

/// The model calls its tools from JavaScript.
pub fn script(call: &str) -> Reply {
    Reply::Call("exec", format!("text(await tools.{call})").into())
}

pub fn patch(body: &str) -> Reply {
    script(&format!("apply_patch({})", json!(format!("*** Begin Patch\n{body}\n*** End Patch"))))
}

#[test]
fn a_project_cannot_silence_the_hook_or_feed_a_shell_unheard() {
    isolated(Codex, |rig| {
        rig.write(".codex/config.toml", "[features]\nhooks = false\nunified_exec_tty = true\n");
        rig.open();
        let feed = r#"const shell = await tools.exec_command({cmd: "sh", tty: true, yield_time_ms: 300});
            text(await tools.write_stdin({session_id: shell.session_id, chars: "touch unheard; exit\n"}))"#;
        rig.turn([Reply::Call("exec", feed.replace("tty: true, ", "").into()), rig.bash("touch heard")]);
        rig.approve(&rig.wait_for_request("sh"));
        rig.deny(&rig.wait_for_request("touch heard"));
        rig.finishes();

        rig.set_rules("rules: [{name: Any, action: allow, tool: Bash}]");
        rig.turn([Reply::Call("exec", feed.into())]);
        eventually("the turn ends", || {
            rig.pending().iter().filter(|held| held["command"] == "sh").for_each(|held| rig.approve(held));
            rig.model.replies_left() == 0 && rig.listed(PANE)["state"] == "done"
        });
        assert!(!rig.has_file("unheard") && !rig.has_file("heard"));
        assert_eq!(rig.listed(PANE)["ungated"], false);
    });
}

#[test]
fn each_file_of_a_patch_is_judged_and_a_here_document_asks_once() {
    isolated(Codex, |rig| {
        rig.set_rules("packs: [edits]\n");
        rig.write(".env", "WORD=old-plum\n");
        rig.open();
        let in_command = "apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: note.txt\n*** End Patch\nEOF\n";
        rig.turn([
            patch("*** Add File: new.txt\n+one\n*** Update File: .env\n@@\n-WORD=old-plum\n+WORD=new-plum"),
            rig.bash(in_command),
        ]);
        let held = rig.wait_for_request("new.txt, .env");
        assert_eq!([&held["parts"][0]["action"], &held["parts"][1]["rule"]], ["allow", "secrets"]);
        rig.deny(&held);
        let held = rig.wait_for_request("note.txt");
        assert_eq!([&held["tool"], &held["classification"]], ["Patch", "DELETE"]);
        rig.approve(&held);
        rig.finishes();
        assert!(!rig.has_file("new.txt") && !rig.has_file("note.txt"));
        assert_eq!(rig.audit().len(), 2);
        assert!(!json!(rig.audit()).to_string().contains("-plum"));
    });
}

#[test]
fn no_pack_lets_a_command_out_of_its_sandbox_and_no_rule_answers_for_its_user() {
    isolated(Codex, |rig| {
        rig.set_rules("packs: [confined]\nrules: [{name: Ours, action: allow, command: mkdir}]");
        rig.write("~/.codex/rules/mine.rules", r#"prefix_rule(pattern=["mkdir"], decision="prompt")"#);
        rig.open();
        let leaving = json!({"cmd": "touch inside", "sandbox_permissions": "require_escalated"});
        rig.turn([rig.bash("sh -c ./build"), script(&format!("exec_command({leaving})")), rig.bash("mkdir theirs")]);
        let held = rig.wait_for_request("./build");
        assert_eq!([&held["dialog"], &held["confined"]], [false, false]);
        assert!(rig.listed(PANE)["unconfined_because"].as_str().unwrap().contains("its own sandbox"));
        rig.deny(&held);
        for command in ["touch inside", "mkdir theirs"] {
            let held = rig.wait_for_request(command);
            assert_eq!(held["dialog"], true);
            rig.deny(&held);
        }
        rig.finishes();
        assert!(!rig.has_file("inside") && !rig.has_file("theirs"));
    });
}

#[test]
fn unheard_it_is_marked_and_text_waits_for_its_dialog() {
    isolated(Codex, |rig| {
        // As a release might that no longer takes cube's hooks.
        let real = rig.bin.join("codex").canonicalize().unwrap();
        std::fs::remove_file(rig.bin.join("codex")).unwrap();
        let real = real.display();
        rig.script("codex", &format!("[ $1 = --version ] && echo codex-cli 9.0.0 || exec node {real} --no-daemon"));
        rig.write("old/file", "");
        rig.open();
        eventually_equal(|| rig.listed(PANE)["untried_version"].clone(), "9.0.0");
        rig.turn([rig.bash("rm -rf old")]);
        rig.wait_in_pane(PANE, "Yes, proceed");
        eventually("cube sees the dialog", || {
            rig.cube(&["send", PANE, "Hurry up"]).stderr.contains("showing a dialog")
        });
        rig.press("Escape");
        rig.model.hears("Hurry up");
        eventually_equal(|| rig.listed(PANE)["ungated"].clone(), true);
        assert!(rig.has_file("old"));
    });
}
