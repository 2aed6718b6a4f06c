//! Costs, from real Claude Code's own figures.

use super::*;

/// A model's reply of the scripted size, at Claude Code's price for its default model.
const REQUEST_USD: f64 = 0.026;

fn reported_requests(sandbox: &Sandbox) -> usize {
    (sandbox.cube(&["cost", "--json"]).json()["total_usd"].as_f64().unwrap() / REQUEST_USD).round() as usize
}

/// Takes a turn, and waits until cube has counted exactly the requests that the API has seen.
#[track_caller]
fn turn(sandbox: &Sandbox, api: &ScriptedApi, pane: &str, prompt: &str) {
    api.script(prompt, [Step::bash("ls"), Step::text(&format!("Finished {prompt}."))]);
    sandbox.send(pane, prompt);
    sandbox.wait_in_pane(pane, &format!("Finished {prompt}."));
    eventually_equal(|| reported_requests(sandbox) as i64 - api.requests().len() as i64, 0);
}

#[test]
fn requests_are_counted_once_across_clear_resume_and_fork_beside_the_users_status_line() {
    let api = ScriptedApi::start();
    let sandbox = Sandbox::new().with_claude(&api);
    let own = json!({"statusLine": {"type": "command", "command": "grep -o 'display_name[^}]*' | sed 's/.*:/mine:/'"}});
    sandbox.write("~/.claude/settings.json", own.to_string());
    sandbox.start();
    sandbox.open_claude("one");
    turn(&sandbox, &api, "one", "alpha");
    sandbox.wait_in_pane("one", "mine:\"Opus");
    let conversation = sandbox.audit()[0]["conversation"].as_str().unwrap().to_owned();

    sandbox.send("one", "/clear");
    eventually("the screen is cleared", || !sandbox.capture("one").contains("Finished alpha"));
    turn(&sandbox, &api, "one", "beta");
    for (pane, fork) in [("resumed", None), ("forked", Some("--fork-session"))] {
        let command: Vec<_> = ["claude", "--resume", &conversation].into_iter().chain(fork).collect();
        sandbox.open_pane(pane, &command);
        sandbox.wait_in_pane(pane, "mine:\"Opus");
        turn(&sandbox, &api, pane, &format!("gamma-{pane}"));
    }

    let report = sandbox.cube(&["cost", "--json"]).json();
    assert_eq!(report["by_project"], json!([{"name": sandbox.project, "usd": report["total_usd"]}]));
    let by_session = report["by_session"].as_array().unwrap().iter().map(|share| share["usd"].as_f64().unwrap());
    assert!((by_session.sum::<f64>() - report["total_usd"].as_f64().unwrap()).abs() < 1e-6);
    let total_since = |time| sandbox.cube(&["cost", "--json", "--since", time]).json()["total_usd"].clone();
    assert_eq!((total_since("1h"), total_since("2999-01-01")), (report["total_usd"].clone(), json!(0.0)));
    let terminal = sandbox.attach();
    terminal.press("C-Space $");
    terminal.wait_for("Recent API calls");
    terminal.wait_for(report["by_model"][0]["name"].as_str().unwrap());
}

#[test]
fn a_spent_budget_turns_harmless_calls_into_questions() {
    let api = ScriptedApi::start();
    let sandbox = Sandbox::new().with_claude(&api).with_config("[cost]\nsession_budget_usd = 0.04\n");
    api.script("alpha", [Step::text("Finished alpha.")]);
    api.script("beta", [Step::text("Finished beta.")]);
    api.script("gamma", [Step::bash("ls -a")]);
    sandbox.open_claude("one");
    for (prompt, requests) in [("alpha", 1), ("beta", 2)] {
        sandbox.send("one", prompt);
        sandbox.wait_in_pane("one", &format!("Finished {prompt}."));
        eventually("the turn is counted", || reported_requests(&sandbox) >= requests);
    }
    sandbox.send("one", "gamma");
    let request = sandbox.wait_for_request("ls -a");
    assert!(request.to_string().contains("budget"), "{request}");
    assert_eq!(sandbox.pane_session("other").bash("ls").reply().decision(), "allow");
}

#[test]
fn a_run_without_a_status_line_is_counted_as_it_ends() {
    let api = ScriptedApi::start();
    let sandbox = Sandbox::new().with_claude(&api);
    sandbox.start();
    sandbox.open_pane("printed", &["claude", "-p", "alpha"]);
    eventually("it is counted", || reported_requests(&sandbox) > 0);
    assert_eq!(reported_requests(&sandbox), api.requests().len());
}
