//! What is particular to OpenCode.

use std::path::Path;

use super::*;

const SETTINGS: &str = "~/.config/opencode/opencode.json";

pub fn set_up(mut sandbox: Sandbox, url: &str) -> Sandbox {
    // OpenCode offers its patch tool only to a model with such a name.
    let priced = json!({"cost": {"input": 10, "output": 100}});
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "models": {"model": priced, "gpt-5": {}},
        "options": {"baseURL": format!("{url}/v1"), "apiKey": KEY},
    });
    let settings =
        json!({"model": "scripted/model", "enabled_providers": ["scripted"], "provider": {"scripted": provider}});
    sandbox.write(SETTINGS, settings.to_string());
    // Without these it tries to download its library for plugins.
    sandbox.write("~/.config/opencode/node_modules/.keep", "");
    let lock = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
    sandbox.write("~/.config/opencode/package-lock.json", lock.to_string());
    for feature in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"] {
        sandbox = sandbox.with_env(&format!("OPENCODE_DISABLE_{feature}"), "1");
    }
    sandbox
}

fn add_setting(rig: &Rig, name: &str, value: Value) {
    let mut settings: Value = serde_json::from_str(&rig.read(SETTINGS)).unwrap();
    settings[name] = value;
    rig.write(SETTINGS, settings.to_string());
}

/// Denies `mkdir`, and adds the MCP server. Returns a call of its tool.
pub fn with_own_settings(rig: &Rig, server: &Path) -> Reply {
    add_setting(rig, "permission", json!({"bash": {"mkdir *": "deny"}}));
    add_setting(rig, "mcp", json!({"notes": {"type": "local", "command": [server]}}));
    Reply::Call("notes_add_note", json!({}))
}

#[test]
fn a_project_cannot_drop_the_plugin_and_a_subagent_is_gated() {
    isolated(OpenCode, |rig| {
        rig.write("opencode.json", r#"{"plugin": [], "permission": "allow"}"#);
        rig.open();
        let task =
            Reply::Call("task", json!({"description": "Help", "prompt": "Make a file.", "subagent_type": "general"}));
        rig.turn([task, rig.bash("touch made"), Reply::Text("The helper is done."), Reply::Text("All is done.")]);
        rig.deny(&rig.wait_for_request("touch made"));
        rig.finishes();
        assert_eq!(rig.cube(&["last", PANE]).success(), "All is done.\n");
        assert!(!rig.has_file("made"));
        // Four replies, of 1,000 tokens at $10 and 50 at $100 a million.
        eventually_equal(|| format!("{:.3}", rig.listed(PANE)["cost_usd"].as_f64().unwrap_or(0.0)), "0.060");
    });
}

#[test]
fn its_users_denial_of_everything_stays() {
    isolated(OpenCode, |rig| {
        add_setting(&rig, "permission", json!({"**": "deny", "read": "allow"}));
        rig.set_rules("rules: [{name: Ours, action: allow, command: mkdir}]");
        rig.open();
        rig.turn([rig.bash("mkdir theirs")]);
        rig.finishes();
        assert!(!rig.has_file("theirs"));
    });
}

#[test]
fn a_confined_command_from_a_shell_pane_finds_the_real_agents_and_hears_of_the_walls() {
    isolated(OpenCode, |rig| {
        rig.script("codex", "echo codex-$((6 * 7))");
        rig.write("build", "codex --version; exit 1\n");
        rig.set_rules("packs: [confined]\n");
        rig.open_pane(PANE, &["bash"]);
        rig.send(PANE, "opencode");
        eventually_equal(|| rig.listed(PANE)["agent"].clone(), "opencode");
        rig.turn([rig.bash("sh build")]);
        rig.finishes();
        assert!(rig.model.has_heard("codex-42") && rig.model.has_heard("# unconfined"));
    });
}

#[test]
fn without_its_plugin_it_has_no_tools_and_is_marked() {
    isolated(OpenCode, |rig| {
        let real = rig.bin.join("opencode").canonicalize().unwrap();
        std::fs::remove_file(rig.bin.join("opencode")).unwrap();
        let plugins = rig.paths.state.join("launch/*/cube.js");
        rig.script("opencode", &format!("rm -f {}; exec {} \"$@\"", plugins.display(), real.display()));
        rig.open();
        eventually_equal(|| rig.listed(PANE)["ungated"].clone(), true);
        rig.turn([rig.bash("touch unheard")]);
        // The model takes a request that offers it no tools for an aside.
        rig.wait_in_pane(PANE, "   ok");
        assert_eq!(rig.model.replies_left(), 1);
    });
}

#[test]
fn its_own_questions_are_answered_once_and_a_patch_is_judged() {
    isolated(OpenCode, |rig| {
        let rig = rig.with_env("OPENCODE_CONFIG_CONTENT", r#"{"permission": {"bash": {"mkdir *": "ask"}}}"#);
        rig.set_rules("rules: [{name: Ours, action: allow, command: mkdir}]");
        rig.write("~/elsewhere.txt", "lapwing\n");
        rig.open_with(&["--model", "scripted/gpt-5"]);
        let patch = "*** Begin Patch\n*** Add File: ../added.txt\n+one\n*** Delete File: note.txt\n*** End Patch";
        let question = json!({"question": "Which bird?", "header": "Bird", "options": [{"label": "Rook", "description": "Black"}]});
        rig.turn([
            // By default it asks about whatever lies outside the project.
            Reply::Call("read", json!({"filePath": rig.path("~/elsewhere.txt")})),
            Reply::Call("apply_patch", json!({"patchText": patch})),
            rig.bash("mkdir one"),
            rig.bash("mkdir two"),
            Reply::Call("question", json!({"questions": [question]})),
        ]);
        rig.approve(&rig.wait_for_request("../added.txt, note.txt"));
        let asked = rig.wait_for_request("mkdir one");
        assert!(asked["dialog"] == true && rig.model.has_heard("lapwing") && rig.has_file("~/added.txt"));
        rig.cube(&["deny", &asked["id"].to_string(), "--reason", "Not the first."]).success();
        rig.model.hears("Not the first.");
        rig.approve(&rig.wait_for_request("mkdir two"));

        rig.terminal(&["inbox"]).wait_for("Which bird?");
        assert!(rig.has_file("two") && !rig.has_file("one"));
        assert!(rig.cube(&["send", PANE, "Hurry up"]).stderr.contains("showing a dialog"));
        rig.press("Enter");
        rig.model.hears("Hurry up");
        assert!(rig.model.has_heard(r#"\"Which bird?\"=\"Rook\""#));
    });
}
