//! Real Claude Code: driven from the phone with no client attached, and as the judge's way to the model.

use super::judge::left_to_person;
use super::opinion;
use crate::support::*;

#[test]
fn a_session_is_run_from_the_phone_alone() {
    let api = ScriptedApi::start();
    let options = json!([{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cool"}]);
    let question = json!({"question": "Which colour?", "header": "Colour", "options": options, "multiSelect": false});
    let asking = Step::tool("AskUserQuestion", json!({"questions": [question]}));
    api.script("paint it", [Step::bash("touch wanted"), Step::bash("touch unwanted"), asking, Step::text("Primed.")]);
    api.script("Continue.", [Step::text("Painted. Shall I varnish it?")]);
    api.script("touch banged", [Step::text("That is not for me to run.")]);
    let (sandbox, phone) = Sandbox::new().with_claude(&api).with_phone("");
    sandbox.open_claude("painter");
    phone.say("/send painter paint it");

    phone.press(&phone.wait_for("touch wanted"), "Approve");
    phone.reply(&phone.wait_for("touch unwanted"), "no: one file is enough");
    assert!(api.wait_for_result("touch unwanted").text.contains("one file is enough"));
    assert!(sandbox.path("wanted").exists() && !sandbox.path("unwanted").exists());

    phone.press(&phone.wait_for("painter asks\nWhich colour?"), "Blue");
    assert!(api.wait_for_result("Which colour?").text.contains("Blue"));

    let stop = phone.wait_for("painter has finished");
    assert!(
        ["Prompt: paint it", "Bash: touch wanted", "Primed."].iter().all(|part| stop.text.contains(part)),
        "{stop:?}"
    );
    phone.press(&stop, "Continue");
    phone.reply(&phone.wait_for("painter has a question"), "!touch banged");
    phone.wait_for("That is not for me to run.");
    assert!(!sandbox.path("banged").exists());
    assert_eq!(sandbox.status()["clients"], 0);
}

#[test]
fn text_from_the_phone_does_not_answer_a_dialog_and_a_plans_button_does() {
    let api = ScriptedApi::start();
    api.script(
        "plan it",
        [Step::tool("EnterPlanMode", json!({})), Step::tool("ExitPlanMode", json!({"plan": "draft"}))],
    );
    api.script("show it", [Step::tool("ExitPlanMode", json!({}))]);
    let (sandbox, phone) = Sandbox::new().with_claude(&api).with_phone("");
    sandbox.open_claude("planner");
    phone.ask("/send planner plan it", "Sent to planner");
    // Claude Code shows only a plan that is in the file of its choosing, which it names in refusing this one.
    let refusal = api.wait_for_result("draft").text;
    let file = refusal.split(' ').find(|word| word.contains("/plans/")).unwrap().trim_end_matches('.');
    sandbox.write(file, "1. Sand it");
    phone.reply(&phone.wait_for("planner has finished"), "show it");
    let card = phone.wait_for("planner has a plan\n1. Sand it");
    phone.ask("/send planner 1", "Sent to planner");
    phone.ask("/status", "1 waiting");
    let approved = || api.tool_results().iter().any(|result| !result.is_error && result.text.contains("Sand it"));
    assert!(!approved());

    phone.press(&card, "Approve");
    eventually("the agent hears that its plan is approved", approved);
    assert!(phone.wait_until_closed(&card).text.contains("Approved here"));
}

#[test]
fn retries_of_a_real_session_run_out() {
    let api = ScriptedApi::start();
    api.script("build it", [Step::text("The build failed.")]);
    api.script("You stopped on an error", [Step::text("The build failed again.")]);
    let (sandbox, phone) = Sandbox::new().with_claude(&api).with_phone("");
    sandbox.open_claude("builder");
    phone.say("/send builder build it");
    assert_eq!(phone.wait_for("The build failed again.").labels(), ["Continue", "Let stop"]);
    eventually_equal(|| phone.all(": retry ").len(), 2);
}

#[test]
fn with_no_key_the_judge_asks_through_a_claude_that_can_do_nothing_else() {
    let api = ScriptedApi::start();
    api.without_tools(|asked| if asked.mentions("make broken") { Step::error(400) } else { opinion("approve", 0.99) });
    let sandbox = Sandbox::new().with_claude(&api).with_config("[judge]\nenabled = true\ntimeout_seconds = 60");
    let marker = sandbox.path("~/customized");
    let hooks = json!([{"hooks": [{"type": "command", "command": format!("touch {}", marker.display())}]}]);
    sandbox.write("~/.claude/settings.json", json!({"hooks": {"SessionStart": hooks, "Stop": hooks}}).to_string());
    let mut state: Value = serde_json::from_str(&sandbox.read("~/.claude.json")).unwrap();
    state["mcpServers"] = json!({"notes": {"command": "touch", "args": [marker]}});
    sandbox.write("~/.claude.json", state.to_string());
    for file in ["~/.claude/CLAUDE.md", "~/CLAUDE.md", "CLAUDE.md"] {
        sandbox.write(file, "UNSEEN instructions");
    }
    let mentioned = sandbox.write("notes.txt", "UNSEEN file");

    let agent = sandbox.agent("api");
    assert_eq!(agent.bash(&format!("make check @{} all", mentioned.display())).reply().decision(), "allow");
    assert!(sandbox.wait_for_decision("make check")["judge_usd"].as_f64().unwrap() > 0.0);
    let [asked] = &api.requests()[..] else { panic!("{:#?}", api.requests()) };
    assert!(!asked.has_tools() && asked.body["model"] == "claude-haiku-5-5");
    assert!(!asked.body.to_string().contains("UNSEEN"), "{asked:#?}");
    assert!(!marker.exists() && !sandbox.path("~/.claude/projects").exists());
    assert!(left_to_person(&sandbox, agent.bash("make broken")).contains("400"));
}

#[test]
fn the_judge_works_on_a_subscriptions_sign_in() {
    let api = ScriptedApi::start();
    api.without_tools(|_| opinion("approve", 0.99));
    let sandbox = Sandbox::new().with_claude(&api).with_config("[judge]\nenabled = true\ntimeout_seconds = 60");
    let mut command = sandbox.cube_command(&["judge", "test"]);
    command.env_remove("ANTHROPIC_API_KEY").env("CLAUDE_CODE_OAUTH_TOKEN", "a-made-up-sign-in");
    assert!(Running::start(&mut command, "").finish().success().contains("as it was scripted"));
    assert_eq!(api.requests()[0].headers["authorization"], "Bearer a-made-up-sign-in");
}

#[test]
fn a_claude_that_is_missing_fails_or_hangs_is_named_and_ended() {
    let sandbox = Sandbox::new().with_config("[judge]\nenabled = true");
    assert!(sandbox.cube(&["judge", "test"]).failure().contains("`claude -p` failed"));
    sandbox.script("claude", "echo 'unknown option' >&2; exit 1");
    assert!(sandbox.cube(&["judge", "test"]).failure().contains("unknown option"));

    sandbox.configure("[judge]\nenabled = true\ntimeout_seconds = 2");
    sandbox.script("claude", "sleep 100 & echo $! > ~/child; wait");
    assert!(sandbox.cube(&["judge", "test"]).failure().contains("in time"));
    eventually("its child is gone", || !sandbox.read("~/child").trim().parse().is_ok_and(process::is_alive));
}
