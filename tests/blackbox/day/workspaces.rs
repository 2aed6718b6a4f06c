//! Each project's row of tabs, and the sidebar that groups their sessions.

use super::*;

fn open_in(sandbox: &Sandbox, folder: &str, name: &str) {
    sandbox.shell(&format!("git init -q ~/{folder}"));
    let cwd = sandbox.path(format!("~/{folder}"));
    let greet = format!("echo this is {name}; exec sh");
    sandbox
        .cube(&["new", "--detach", "--name", name, "--cwd", cwd.to_str().unwrap(), "--", "sh", "-c", &greet])
        .success();
}

#[track_caller]
fn wait_for_row(terminal: &Terminal, start: &str) {
    eventually(start, || terminal.screen().trim_end().lines().last().is_some_and(|line| line.starts_with(start)));
}

#[test]
fn each_project_has_its_own_tabs_which_come_back_after_a_reboot() {
    let sandbox = Sandbox::new();
    for (folder, name) in [("project", "cart"), ("api", "login"), ("project", "search"), ("api", "tokens")] {
        open_in(&sandbox, folder, name);
    }
    let terminal = sandbox.attach();
    wait_for_row(&terminal, "[project]  0 cart  1 search ");
    terminal.press("C-Space s");
    terminal.type_line("api");
    wait_for_row(&terminal, "[api]  0 login  1 tokens ");
    terminal.press("C-Space 1");
    terminal.wait_for("this is tokens");
    terminal.press("C-Space n");
    terminal.wait_for("this is login");
    terminal.press("C-Space w");
    terminal.type_line("search");
    terminal.wait_for("this is search");
    terminal.press("C-Space )");
    terminal.wait_for("this is login");

    // A tab stays in the workspace that it was opened in, wherever its shell goes.
    terminal.type_line("cd /; echo moved to $PWD");
    terminal.wait_for("moved to /");
    terminal.press("C-Space C");
    wait_for_row(&terminal, "[api]  0 login  1 tokens  2 ");
    sandbox.cube(&["kill-server", "--keep-layout"]).success();

    let terminal = sandbox.attach();
    terminal.press("C-Space ,");
    terminal.type_line("-two");
    wait_for_row(&terminal, "[project]  0 cart  1 search-two ");
    terminal.press("C-Space (");
    wait_for_row(&terminal, "[api]  0 login  1 tokens  2 ");
}

#[test]
fn a_client_stays_in_its_workspace_until_the_last_tab_there_closes() {
    let sandbox = Sandbox::new();
    for (folder, name) in [("project", "cart"), ("project", "search"), ("api", "login")] {
        open_in(&sandbox, folder, name);
    }
    let terminal = sandbox.attach();
    terminal.press("C-Space ) C-Space )");
    terminal.wait_for("this is cart");
    for (closed, next) in [("cart", "search"), ("search", "login")] {
        sandbox.cube(&["kill", closed]).success();
        terminal.wait_for(&format!("this is {next}"));
    }
    wait_for_row(&terminal, " 0 login ");
}

#[test]
fn a_usage_limit_is_shown_with_the_time_that_it_resets() {
    let resets_at = jiff::Timestamp::now().as_second() + 7200;
    let mut refusal =
        Step::raw(429, r#"{"type": "error", "error": {"type": "rate_limit_error", "message": "No more."}}"#);
    let [reset, weekly_reset] = [resets_at, resets_at + 200_000].map(|second| second.to_string());
    let facts = [
        ("status", "rejected"),
        ("representative-claim", "five_hour"),
        ("reset", &reset),
        ("5h-reset", &reset),
        ("5h-utilization", "1.0"),
        ("7d-reset", &weekly_reset),
        ("7d-utilization", "0.4"),
    ];
    for (name, value) in facts {
        refusal = refusal.header(&format!("anthropic-ratelimit-unified-{name}"), value);
    }
    let api = ScriptedApi::start();
    api.script("Go on.", [refusal]);
    // Only a subscriber is told of such limits.
    let sandbox = Sandbox::new()
        .with_claude(&api)
        .with_env("ANTHROPIC_API_KEY", "")
        .with_env("CLAUDE_CODE_OAUTH_TOKEN", "made-up")
        .with_env("TZ", "UTC");
    let terminal = sandbox.terminal(&["new", "--prompt", "Go on."]);
    let time = jiff::Timestamp::from_second(resets_at).unwrap().to_string()[11..16].to_owned();
    terminal.wait_for(&format!("limited until {time}"));
    terminal.wait_for("7d limit 40% used");
    terminal.press("C-Space R");
    terminal.wait_for("No session has timed out");
}
