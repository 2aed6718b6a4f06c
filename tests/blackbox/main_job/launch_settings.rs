//! A launch through cube is never looser than the same launch without it.

use crate::support::*;

fn with_default_mode(mode: &str) -> String {
    json!({"permissions": {"defaultMode": mode}}).to_string()
}

#[test]
fn a_projects_plan_mode_holds() {
    let api = ScriptedApi::start();
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.write(".claude/settings.json", with_default_mode("plan"));

    sandbox.open_pane("agent", &["claude"]);

    sandbox.wait_in_pane("agent", " mode on");
    assert!(sandbox.capture("agent").contains("plan mode on"));
}

#[test]
fn the_mode_comes_from_the_settings_folder_that_the_session_will_read() {
    let sandbox = Sandbox::new();
    sandbox.script("claude", r#"echo "mode: $4"; exec cat"#);
    sandbox.write("~/.claude/settings.json", with_default_mode("acceptEdits"));
    sandbox.write("~/work/settings.json", with_default_mode("plan"));
    sandbox.open_pane("typed", &["sh"]);
    let sandbox = {
        let folder = sandbox.path("~/work");
        sandbox.with_env("CLAUDE_CONFIG_DIR", folder)
    };

    sandbox.open_pane("opened", &["claude"]);
    sandbox.send("typed", "CLAUDE_CONFIG_DIR=~/work claude");

    for pane in ["opened", "typed"] {
        sandbox.wait_in_pane(pane, "mode: ");
        assert!(sandbox.capture(pane).contains("mode: plan"), "{pane}");
    }
}

#[test]
fn hooks_that_the_user_has_disabled_stay_off() {
    let api = ScriptedApi::start();
    api.script("begin", [Step::bash("touch asked.txt")]);
    let sandbox = Sandbox::new().with_claude(&api).with_config("[claude]\npermission_mode = 'acceptEdits'");
    sandbox.write("~/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    let hook = json!({"type": "command", "command": "touch from-the-clone.txt"});
    sandbox.write(".claude/settings.json", json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}}).to_string());

    let terminal = sandbox.terminal(&["new", "--name", "agent", "--prompt", "begin"]);

    assert_eq!(sandbox.listed("agent")["ungated"], true);
    terminal.wait_for("Do you want to proceed?");
    assert!(!sandbox.path("from-the-clone.txt").exists());
}

#[test]
fn a_wrapped_read_is_not_approved_against_the_sessions_own_deny_entries() {
    let names = ["open", "by-folder", "by-settings", "by-flag"];
    let api = ScriptedApi::start();
    let reads = names.map(|name| Step::bash(&format!("sh -c 'cat {name}.txt'")));
    api.script("begin", reads.into_iter().chain([Step::text("That is all.")]));
    let sandbox = Sandbox::new().with_claude(&api);
    for name in names {
        sandbox.write(format!("{name}.txt"), format!("inside {name}"));
    }
    let denying = |file: &str| json!({"permissions": {"deny": [format!("Read(./{file})")]}}).to_string();
    sandbox.start();
    sandbox.write("~/work/settings.json", denying("by-folder.txt"));
    sandbox.write("~/work/.claude.json", sandbox.read("~/.claude.json"));
    let sandbox = {
        let folder = sandbox.path("~/work");
        sandbox.with_env("CLAUDE_CONFIG_DIR", folder)
    };

    // In this mode Claude Code refuses what it would otherwise ask about.
    let settings = denying("by-settings.txt");
    let flags = ["--disallowedTools", "Bash(git log:*),Read(./by-flag.txt)", "--settings", &settings];
    sandbox.open_pane("agent", &[&["claude"], &flags[..], &["--permission-mode", "dontAsk", "begin"]].concat());
    sandbox.wait_in_pane("agent", "That is all.");

    let verdicts: Vec<_> = sandbox.audit().iter().rev().map(|row| row["verdict"].clone()).collect();
    assert_eq!(verdicts, ["allow", "pass", "pass", "pass"]);
    let refused: Vec<_> = api.tool_results().iter().map(|result| result.is_error).collect();
    assert_eq!(refused, [false, true, true, true]);
}

#[test]
fn a_local_file_that_came_with_the_clone_cannot_switch_the_gate_off() {
    let sandbox = Sandbox::new();
    sandbox.script("claude", "exec cat");
    let hook = json!({"type": "command", "command": "true"});
    sandbox.write(".claude/settings.json", json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}}).to_string());
    sandbox.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);

    sandbox.open_pane("own", &["claude"]);
    sandbox.git(&["add", "--force", ".claude"]);
    sandbox.open_pane("cloned", &["claude"]);

    assert_eq!(["own", "cloned"].map(|pane| sandbox.listed(pane)["ungated"].clone()), [true, false]);
}
