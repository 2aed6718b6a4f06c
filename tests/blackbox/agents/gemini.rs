//! What is particular to Gemini CLI.

use std::path::Path;

use super::*;

const SETTINGS: &str = "~/.gemini/settings.json";

pub fn set_up(sandbox: Sandbox, url: &str) -> Sandbox {
    let settings = json!({
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    });
    sandbox.write(SETTINGS, settings.to_string());
    sandbox
        .write("~/.gemini/trustedFolders.json", json!({sandbox.project.to_str().unwrap(): "TRUST_FOLDER"}).to_string());
    // With no model named, it would first ask one which to use.
    sandbox
        .with_env("GEMINI_API_KEY", KEY)
        .with_env("GOOGLE_GEMINI_BASE_URL", url)
        .with_env("GEMINI_MODEL", "gemini-2.5-pro")
}

fn add_policy(rig: &Rig, command: &str, decision: &str) {
    let rule = format!("toolName = \"run_shell_command\"\ncommandPrefix = \"{command}\"\ndecision = \"{decision}\"");
    rig.write("~/.gemini/policies/mine.toml", format!("[[rule]]\n{rule}\npriority = 100\n"));
}

/// Denies `mkdir`, and adds the MCP server. Returns a call of its tool.
pub fn with_own_settings(rig: &Rig, server: &Path) -> Reply {
    add_policy(rig, "mkdir", "deny");
    let mut settings: Value = serde_json::from_str(&rig.read(SETTINGS)).unwrap();
    settings["mcpServers"] = json!({"notes": {"command": server}});
    rig.write(SETTINGS, settings.to_string());
    Reply::Call("mcp_notes_add_note", json!({}))
}

#[test]
fn a_project_that_silences_the_hook_keeps_its_prompts_even_when_it_is_trusted_later() {
    isolated(Gemini, |rig| {
        rig.write(".gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#);
        rig.write("~/.gemini/trustedFolders.json", "{}");
        rig.open();
        let inbox = rig.terminal(&["inbox"]);
        inbox.wait_for("1. Trust folder (project)");
        inbox.wait_for("1-9 answer");
        inbox.press("C-q 1 Enter");
        eventually_equal(|| rig.listed(PANE)["ungated"].clone(), true);

        rig.turn([rig.bash("touch unheard")]);
        rig.wait_in_pane(PANE, "Allow once");
        rig.reaches("needs you");
        assert!(rig.cube(&["send", PANE, "Hurry up"]).stderr.contains("showing a dialog"));
        rig.press("Escape");
        rig.model.hears("Hurry up");
        assert!(!rig.has_file("unheard") && !rig.capture(PANE).contains("YOLO"));
        assert_eq!(rig.read("~/.gemini/trustedFolders.json"), "{}");
    });
}

#[test]
fn its_prompts_come_back_when_the_user_switches_the_hooks_off() {
    isolated(Gemini, |rig| {
        rig.open();
        for (switch_off, file) in [("/hooks disable-all", "first"), ("/hooks disable cube-gate", "second")] {
            rig.wait_in_pane(PANE, "YOLO");
            rig.send(PANE, switch_off);
            rig.turn([rig.bash(&format!("touch {file}"))]);
            rig.wait_in_pane(PANE, "Allow once");
            assert_eq!(rig.listed(PANE)["ungated"], true);
            rig.press("Escape");
            eventually("its dialog has closed", || !rig.capture(PANE).contains("Allow once"));
            assert!(!rig.has_file(file));

            rig.send(PANE, "/hooks enable-all");
            rig.turn([]);
            eventually_equal(|| rig.listed(PANE)["ungated"].clone(), false);
            rig.finishes();
            rig.press("C-y");
        }
    });
}

#[test]
fn only_a_persons_approval_answers_what_it_still_asks() {
    isolated(Gemini, |rig| {
        add_policy(&rig, "mkdir", "ask_user");
        rig.set_rules("rules: [{name: Ours, action: allow, command: mkdir}]");
        rig.open();
        // It asks about a build file even in YOLO mode.
        let write = Reply::Call("write_file", json!({"file_path": "Makefile", "content": "all:\n"}));
        rig.turn([write, rig.bash("mkdir theirs")]);
        rig.approve(&rig.wait_for_request("Makefile"));
        rig.terminal(&["inbox"]).wait_for("mkdir theirs");
        assert!(rig.has_file("Makefile") && !rig.has_file("theirs"));
        rig.press("Escape");
        rig.reaches("idle");

        // Its own prompts are off, so a pause of the gate must not leave it with none.
        rig.configure("[permissions]\nenabled = false\n");
        eventually("the pause is in force", || {
            rig.cube(&["run", "--", "true"]).code == Some(0) && rig.audit()[0]["decision"] == "skipped"
        });
        rig.turn([rig.bash("touch paused")]);
        rig.deny(&rig.wait_for_request("touch paused"));
        rig.finishes();
    });
}

#[test]
fn cube_asks_about_an_mcp_tool_that_its_policy_would() {
    isolated(Gemini, |rig| {
        let add_note = with_own_settings(&rig, &rig.notes_server());
        let policy =
            "[[rule]]\nmcpName = \"notes\"\ntoolName = \"add_note\"\ndecision = \"ask_user\"\npriority = 100\n";
        rig.write("~/.gemini/policies/mine.toml", policy);
        rig.set_rules("rules: [{name: Notes, action: allow, tool: mcp__notes__add_note}]");
        rig.open();
        rig.turn([add_note]);
        let held = rig.wait_for_request("{}");
        assert_eq!(held["tool"], "mcp__notes__add_note");
        rig.deny(&held);
        rig.finishes();
        assert!(!rig.model.has_heard("The note is added."));
    });
}
