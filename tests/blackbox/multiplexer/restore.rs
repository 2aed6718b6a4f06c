//! What comes back after the server is killed.

use super::{assert_focus, names, open, shell};
use crate::support::*;

fn saved(sandbox: &Sandbox) -> String {
    sandbox.read(sandbox.paths.state.join("layout.json"))
}

/// Kills the server and all its programs at once, as a power cut does, once the layout on disk has the text.
fn cut_power(sandbox: &Sandbox, last_change: &str) {
    eventually("the layout is saved", || saved(sandbox).contains(last_change));
    process::end_family(sandbox.server_pid().unwrap());
    eventually("the server is gone", || sandbox.server_pid().is_none());
}

#[test]
fn the_layout_names_and_folders_come_back_and_no_command_runs_again() {
    let sandbox = Sandbox::new().with_env("DEPLOY_KEY", "not-for-the-disk");
    sandbox.write("docs/file", "");
    sandbox.open_pane("job", &["sh", "-c", "echo ran >> runs; cat"]);
    let terminal = shell(&sandbox, "left");
    open(&sandbox, &terminal, "C-Space % C-Space H", "right");
    terminal.type_line("cd docs");
    let sizes = || ["left", "right"].map(|pane| sandbox.size_of(pane));
    let before = sizes();

    cut_power(&sandbox, "project/docs");
    let terminal = sandbox.attach();

    terminal.wait_for("Restored 3 panes");
    assert_eq!(names(&sandbox), ["job", "left", "right"]);
    assert_eq!(sizes(), before);
    assert_focus(&sandbox, &terminal, "right");
    assert_eq!(sandbox.listed("right")["cwd"], json!(sandbox.path("docs")));
    sandbox.wait_in_pane("job", "$");
    assert_eq!(sandbox.read("runs"), "ran\n");
    assert!(!saved(&sandbox).contains("not-for-the-disk"));
}

#[test]
fn a_conversation_resumes_by_its_id_after_clear_and_is_marked_cut_short() {
    let api = ScriptedApi::start();
    api.script("old topic", [Step::text("About the old topic.")]);
    api.script("new topic", [Step::text("About the new topic.")]);
    api.script("long job", [Step::bash("touch held.txt")]);
    api.script("try again", [Step::bash("touch retried.txt")]);
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.open_pane("agent", &["claude", "--model", "claude-haiku-5-5", "old topic"]);
    sandbox.wait_for_state("agent", "done");
    let conversation = || sandbox.listed("agent")["conversation"].as_str().unwrap_or_default().to_owned();
    let first = conversation();
    sandbox.send("agent", "/clear");
    let second = eventually_some("the id changes", || Some(conversation()).filter(|id| !id.is_empty() && *id != first));
    sandbox.send("agent", "new topic");
    sandbox.wait_in_pane("agent", "About the new topic.");
    sandbox.wait_for_state("agent", "done");
    sandbox.send("agent", "long job");
    sandbox.wait_for_request("held.txt");
    let transcript = sandbox.listed("agent")["transcript"].as_str().unwrap().to_owned();
    eventually("Claude Code has saved the turn", || sandbox.read(&transcript).contains("About the new topic."));

    cut_power(&sandbox, "\"in_a_turn\": true");
    let terminal = sandbox.attach();

    terminal.wait_for("About the new topic.");
    terminal.wait_for("cut short");
    assert_eq!(conversation(), second);
    assert_eq!(sandbox.wait_for_decision("held.txt")["decision"], "cancelled");
    terminal.press("C-Space r");
    assert_eq!(sandbox.wait_for_request("retried.txt")["session"], "agent");
    let last = api.requests().into_iter().rfind(Received::has_tools).unwrap();
    assert!(last.mentions("new topic") && !last.mentions("old topic"));
    assert_eq!(last.body["model"], "claude-haiku-5-5");
}

#[test]
fn a_conversation_that_cannot_be_resumed_starts_afresh_and_says_so() {
    let api = ScriptedApi::start();
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.cube(&["new", "--detach", "--name", "agent", "--prompt", "say something"]).success();
    sandbox.wait_for_state("agent", "done");
    let listed = sandbox.listed("agent");
    cut_power(&sandbox, listed["conversation"].as_str().unwrap());
    sandbox.write(listed["transcript"].as_str().unwrap(), "");

    let terminal = sandbox.attach();

    terminal.wait_for("starts afresh");
    terminal.wait_for(CLAUDE_READY);
    assert_eq!(api.requests().iter().filter(|request| request.has_tools()).count(), 1);
}

#[test]
fn kill_server_forgets_the_layout_unless_asked_to_keep_it() {
    let sandbox = Sandbox::new();
    sandbox.open_pane("first", &["sh"]);

    sandbox.cube(&["kill-server", "--keep-layout"]).success();
    sandbox.open_pane("second", &["sh"]);
    assert_eq!(names(&sandbox), ["first", "second"]);

    sandbox.cube(&["kill-server"]).success();
    sandbox.open_pane("third", &["sh"]);
    assert_eq!(names(&sandbox), ["third"]);
}

#[test]
fn a_damaged_layout_is_kept_and_does_not_stop_the_start() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.paths.state.join("layout.json"), "{\"format\": 1, \"tabs\": [{\"ro");

    let terminal = sandbox.attach();

    terminal.wait_for("could not be read");
    let files = sandbox.paths.state.read_dir().unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(files.filter(|file| sandbox.read(file).ends_with("[{\"ro")).count(), 1);
}

#[test]
fn a_conversation_outlasts_a_start_at_which_claude_is_missing_or_fails() {
    let api = ScriptedApi::start();
    api.script("remember", [Step::text("Remembered.")]);
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.cube(&["new", "--detach", "--name", "agent", "--prompt", "remember this"]).success();
    sandbox.wait_for_state("agent", "done");
    let conversation = sandbox.listed("agent")["conversation"].as_str().unwrap().to_owned();
    let restart = || {
        sandbox.cube(&["kill-server", "--keep-layout"]).success();
        sandbox.cube(&["new", "--detach", "--", "cat"]).success();
    };

    let moved = sandbox.script("moving-claude", &format!("exec {} \"$@\"", claude_program().display()));
    sandbox.cube(&["kill-server", "--keep-layout"]).success();
    let layout = saved(&sandbox).replace("\"program\": \"claude\"", &format!("\"program\": {}", json!(moved)));
    sandbox.write(sandbox.paths.state.join("layout.json"), layout);
    sandbox.configure(&format!("[claude]\ncommand = {}\n", json!(moved)));
    let working = sandbox.read(&moved);
    std::fs::remove_file(&moved).unwrap();
    sandbox.cube(&["new", "--detach", "--", "cat"]).success();
    sandbox.wait_in_pane("agent", "was not resumed");

    sandbox.script("moving-claude", "echo out of order; exit 1");
    restart();
    sandbox.wait_in_pane("agent", "out of order");
    sandbox.wait_for_state("agent", "error");

    sandbox.write(&moved, working);
    restart();
    sandbox.wait_in_pane("agent", "Remembered.");
    eventually_equal(|| sandbox.listed("agent")["conversation"].clone(), conversation);
}

#[test]
fn a_layout_of_the_first_format_comes_back_whole() {
    let sandbox = Sandbox::new();
    sandbox.script("claude", r#"echo "$@" > "$HOME/arguments"; exec cat"#);
    sandbox.write(sandbox.paths.state.join("layout.json"), include_str!("../../fixtures/layouts/1.json"));

    let terminal = sandbox.terminal(&["new", "--name", "new", "--", "cat"]);

    assert_eq!(names(&sandbox), ["shop", "my tests 日本", "new"]);
    assert_eq!(sandbox.listed("shop")["state"], "cut short");
    let resumed = "--model opus --permission-mode plan --resume ffea27b0-c260-45cb-89d7-23557617c38a";
    eventually("Claude Code is resumed", || sandbox.read("~/arguments").contains(resumed));
    terminal.wait_for("[project]  0 new");
    terminal.press("C-Space )");
    terminal.wait_for("[tmp]  0 shop");
    terminal.wait_for("1 audit");
}

#[test]
fn a_turn_with_a_background_shell_is_marked_cut_short_too() {
    let api = ScriptedApi::start();
    let in_background = Step::tool("Bash", json!({"command": "sleep 100", "run_in_background": true}));
    api.script("long job", [in_background, Step::bash("touch held.txt")]);
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.open_pane("agent", &["claude", "--allowedTools=Bash(sleep:*)", "long job"]);
    sandbox.wait_for_request("held.txt");
    let transcript = sandbox.listed("agent")["transcript"].as_str().unwrap().to_owned();
    eventually("Claude Code has saved the shell", || sandbox.read(&transcript).contains("backgroundTaskId"));

    cut_power(&sandbox, "\"in_a_turn\": true");
    let terminal = sandbox.attach();

    terminal.wait_for("Background shell command");
    terminal.type_text("a draft");
    terminal.wait_for("a draft");
    assert_eq!(sandbox.listed("agent")["state"], "cut short");
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_whose_name_is_not_utf_8_is_listed_worked_in_and_restored() {
    use std::os::unix::ffi::OsStrExt;
    let sandbox = Sandbox::new();
    let folder = sandbox.home.join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    sandbox.write(folder.join("menu"), "espresso");
    let in_folder = |arguments: &[&str]| Running::start(sandbox.cube_command(arguments).current_dir(&folder), "");
    sandbox.open_pane("wanderer", &["sh"]);

    sandbox.send("wanderer", "cd ~/caf* && cat menu");
    sandbox.wait_in_pane("wanderer", "espresso");
    assert_eq!(sandbox.listed("wanderer")["cwd"], json!(folder.to_string_lossy()));
    in_folder(&["new", "--detach", "--name", "native", "--", "sh"]).finish().success();
    let run = in_folder(&["run", "--", "touch", "order"]);
    sandbox.approve(&sandbox.wait_for_request("touch order"));
    run.finish().success();
    assert!(folder.join("order").exists());

    sandbox.cube(&["kill-server", "--keep-layout"]).success();
    sandbox.start();
    assert_eq!(names(&sandbox), ["wanderer", "idle", "native"]);
    sandbox.send("native", "cat menu");
    sandbox.wait_in_pane("native", "espresso");
}

/// A Claude Code that notes its arguments and the settings that it was given.
fn with_recording_claude() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.script("claude", r#"{ echo "$@"; cat "$2"; echo; } >> "$HOME/launches"; exec cat"#);
    sandbox
}

fn restart(sandbox: &Sandbox) {
    sandbox.cube(&["kill-server", "--keep-layout"]).success();
    sandbox.write("~/launches", "");
    sandbox.cube(&["new", "--detach", "--", "cat"]).success();
}

fn flag_files(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    let entries = |folder| std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries(sandbox.paths.data.join("launch-flags")).flat_map(entries).collect()
}

#[test]
fn flags_come_back_whole_from_a_private_file_and_go_with_their_pane() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = with_recording_claude();
    let servers = r#"{"mcpServers": {"notes": {"args": ["marmalade"]}}}"#;
    sandbox.open_pane("agent", &["claude", "--mcp-config", servers, r#"--settings={"env": {"X": "quince"}}"#]);

    restart(&sandbox);

    let has_both = |text: String| text.contains(servers) && text.contains("quince");
    eventually("it has its settings again", || has_both(sandbox.read("~/launches")));
    let shown = saved(&sandbox) + &sandbox.cube(&["ls", "--json"]).success();
    assert!(!shown.contains("marmalade") && !shown.contains("quince"), "{shown}");
    let [file] = &flag_files(&sandbox)[..] else { panic!("one file for one session") };
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let _read = sandbox.pane_session("spy").bash(&format!("cat {}", file.display()));
    sandbox.wait_for_request("launch-flags");

    sandbox.cube(&["kill", "agent"]).success();
    eventually("the file is deleted", || flag_files(&sandbox).is_empty());
}

#[test]
fn a_session_whose_flags_are_lost_is_not_resumed_without_them() {
    let sandbox = with_recording_claude();
    sandbox.open_pane("agent", &["claude", "--disallowedTools", "Bash"]);
    sandbox.cube(&["kill-server", "--keep-layout"]).success();
    std::fs::remove_dir_all(sandbox.paths.data.join("launch-flags")).unwrap();

    sandbox.start();

    sandbox.wait_in_pane("agent", "cannot read its flags");
}

#[test]
fn a_stored_layout_of_any_size_comes_back_and_loses_its_tokens() {
    let sandbox = with_recording_claude();
    let mut layout: Value = serde_json::from_str(include_str!("../../fixtures/layouts/1.json")).unwrap();
    let settings = json!({"env": {"X": "quince"}}).to_string();
    let mut flags = vec!["--settings".to_owned(), settings, "--allowedTools".to_owned()];
    flags.extend(vec!["x".repeat(100_000); 11]);
    layout["sessions"]["4"]["claude"]["flags"] = json!(flags);
    sandbox.write(sandbox.paths.state.join("layout.json"), layout.to_string());

    sandbox.start();

    assert_eq!(names(&sandbox), ["shop", "my tests 日本", "idle"]);
    eventually("the token leaves the layout", || !saved(&sandbox).contains("quince"));
    restart(&sandbox);
    eventually("it has its settings again", || sandbox.read("~/launches").contains("quince"));
}

#[test]
fn a_session_comes_back_under_its_own_folder_of_settings() {
    let sandbox = Sandbox::new();
    sandbox.script("claude", r#"echo "folder: ${CLAUDE_CONFIG_DIR-default}."; exec cat"#);
    let open = |name, folder| {
        let mut command = sandbox.cube_command(&["new", "--detach", "--name", name]);
        Running::start(command.env("CLAUDE_CONFIG_DIR", sandbox.path(folder)), "").finish().success();
    };
    sandbox.open_pane("plain", &["claude"]);
    open("work", "~/work");
    sandbox.cube(&["kill-server", "--keep-layout"]).success();

    open("other", "~/other");

    for (pane, folder) in [("plain", "default."), ("work", "/work."), ("other", "/other.")] {
        sandbox.wait_in_pane(pane, "folder: ");
        assert!(sandbox.capture(pane).contains(folder), "{pane}");
    }
}
