//! Real Claude Code, whose shell must behave as before.

use super::*;

/// Claude Code in the pane `one`.
struct Claude {
    sandbox: Sandbox,
    api: ScriptedApi,
}

impl Claude {
    /// It is not started yet.
    fn prepare() -> Self {
        let api = ScriptedApi::start();
        Self { sandbox: project().with_claude(&api), api }
    }

    /// Starts a turn that makes one call. Returns what the turn ends by saying.
    fn begin(&self, call: Step) -> String {
        let turn = self.api.requests().len();
        let (prompt, ending) = (format!("Do step {turn}."), format!("Step {turn} is over."));
        self.api.script(&prompt, [call, Step::text(&ending)]);
        self.sandbox.send("one", &prompt);
        ending
    }

    #[track_caller]
    fn result(&self, ending: &str) -> ToolResult {
        self.sandbox.wait_in_pane("one", ending);
        self.api.tool_results().pop().unwrap()
    }

    /// The output of a command that must succeed, confined.
    #[track_caller]
    fn work(&self, command: &str) -> String {
        let result = self.result(&self.begin(Step::bash(command)));
        assert!(!result.is_error, "{result:?}");
        assert_eq!(self.sandbox.audit()[0]["confined"], true, "{command}");
        result.text
    }
}

#[test]
fn cd_aliases_functions_and_searches_work_in_bash_and_zsh() {
    for (shell, start_up) in [("/bin/bash", "~/.bashrc"), ("/bin/zsh", "~/.zshrc")] {
        let mut claude = Claude::prepare();
        claude.sandbox = claude.sandbox.with_env("SHELL", shell);
        claude.sandbox.write(start_up, "alias greet='echo hello'\nshout() { echo \"$1!\"; }\n");
        claude.sandbox.open_claude("one");
        claude.work("mkdir src && cd src && cat > a.c <<'END'\nit's code\nEND");
        assert_eq!(claude.work("pwd"), claude.sandbox.path("src").to_str().unwrap());
        assert_eq!(claude.work("greet; shout loud"), "hello\nloud!");
        assert_eq!(claude.work("grep -n code a.c; find . -name '*.c'"), "1:it's code\n./a.c");
        assert_eq!(claude.work("touch b.c; grep -c code a.c"), "1");
        assert_eq!(claude.work("echo ${ZSH_VERSION:+zsh}${BASH_VERSION:+bash}"), &shell["/bin/".len()..]);
        claude.work("grep absent a.c");
    }
}

#[test]
fn escape_ends_a_confined_call_and_a_background_one_runs_on() {
    let claude = Claude::prepare();
    let sandbox = &claude.sandbox;
    sandbox.open_claude("one");
    let is_held = |lock: &str| {
        sandbox.path(lock).exists() && !sandbox.shell(&format!("flock -n {lock} true || echo held")).is_empty()
    };
    let in_background = json!({"command": "flock background sleep 600", "run_in_background": true});
    claude.result(&claude.begin(Step::tool("Bash", in_background)));
    claude.begin(Step::bash("flock foreground sleep 600"));
    eventually("both run", || is_held("background") && is_held("foreground"));

    press_until(&sandbox.attach(), "Esc", || !is_held("foreground"));
    assert!(is_held("background"));
}

#[test]
fn the_users_own_rules_hooks_servers_and_status_line_still_work() {
    let claude = Claude::prepare();
    let sandbox = &claude.sandbox;
    let hook = json!({"type": "command", "command": "[[ -n $HOME ]] 2>/dev/null; echo \"it's\" > ~/hook-ran"});
    let settings = json!({
        "permissions": {"deny": ["Bash(touch denied:*)"]},
        "hooks": {"PostToolUse": [{"hooks": [hook]}]},
        "statusLine": {"type": "command", "command": "echo my-status-$(cat ~/canary)"},
    });
    sandbox.write("~/.claude/settings.json", settings.to_string());
    let server = sandbox.script("server", "echo \"$1\" > ~/server-ran");
    let mut state: Value = serde_json::from_str(&sandbox.read("~/.claude.json")).unwrap();
    state["mcpServers"] = json!({"mine": {"type": "stdio", "command": server, "args": ["two words"]}});
    sandbox.write("~/.claude.json", state.to_string());
    sandbox.open_claude("one");

    claude.work("touch allowed");
    assert!(claude.result(&claude.begin(Step::bash("touch denied"))).is_error);
    assert!(sandbox.path("allowed").exists() && !sandbox.path("denied").exists());
    eventually_equal(|| [sandbox.read("~/hook-ran"), sandbox.read("~/server-ran")], ["it's\n", "two words\n"]);
    sandbox.wait_in_pane("one", "my-status-alive");
}

#[test]
fn a_call_that_asks_to_leave_the_walls_does_so_once_approved() {
    let claude = Claude::prepare();
    let sandbox = &claude.sandbox;
    sandbox.write("x.sh", "cat ~/canary");
    sandbox.open_claude("one");
    let confined = claude.result(&claude.begin(Step::bash("sh x.sh")));
    assert!(confined.is_error && confined.text.contains("It has a private home"), "{confined:?}");

    let ending = claude.begin(Step::tool("Bash", json!({"command": "sh x.sh", "dangerouslyDisableSandbox": true})));
    sandbox.approve(&sandbox.wait_for_request("sh x.sh"));
    assert_eq!(claude.result(&ending).text, "alive");
    assert_eq!(sandbox.audit()[0]["confined"], false);
}

#[test]
fn a_temporary_file_of_a_confined_call_can_be_read_afterwards() {
    let claude = Claude::prepare();
    claude.sandbox.open_claude("one");
    let file = format!("/tmp/{}.log", claude.sandbox.root.file_name().unwrap().display());
    claude.work(&format!("sh -c 'echo logged' > {file}"));
    assert!(!std::path::Path::new(&file).exists());
    assert_eq!(claude.work(&format!("tail {file}")), "logged");
    let read = claude.result(&claude.begin(Step::tool("Read", json!({ "file_path": file }))));
    assert!(read.text.contains("logged"), "{read:?}");
}

#[test]
fn a_session_outside_cube_has_walls_after_install() {
    let claude = Claude::prepare();
    let sandbox = &claude.sandbox;
    sandbox.cube(&["install"]).success();
    sandbox.start();
    sandbox.write("x.sh", format!("echo made > made.txt; echo escaped > {}", sandbox.path("~/canary").display()));
    claude.api.script("Go.", [Step::bash("sh x.sh"), Step::text("Done.")]);
    let mut command = sandbox.command("claude");
    Running::start(command.args(["--print", "--permission-mode", "default", "Go."]), "").finish().success();
    assert_eq!([sandbox.read("made.txt"), sandbox.read("~/canary")], ["made\n", "alive\n"]);
    assert_eq!(sandbox.audit()[0]["confined"], true);
}

#[test]
fn a_projects_install_leaves_git_nothing_to_add_and_outlives_the_shim() {
    let sandbox = project();
    sandbox.cube(&["install", "--project"]).success();
    assert_eq!(sandbox.git(&["status", "--short", "-uall"]), "?? .claude/settings.local.json\n");
    sandbox.shell("sed -i 's|^shim=.*|shim=/gone|' .claude/hooks/cube/wrap");
    assert_eq!(sandbox.shell(".claude/hooks/cube/wrap 'echo ran'"), "ran\n");
}
