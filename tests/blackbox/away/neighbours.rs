//! The judge, Telegram and HTTP side by side: one's failure harms no other, and no caller is taken for a session.

use std::net::TcpListener;

use super::bot_api::Fault;
use super::judge::left_to_person;
use super::{judge_settings, opinion};
use crate::support::*;

const HTTP: &str = "[http]\nenabled = true\nport = 0\n";

impl Sandbox {
    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let url =
            eventually_some("HTTP listens", || Some(self.cube(&["http", "--json"]).json()["url"].as_str()?.to_owned()));
        let bearer = format!("Bearer {}", self.cube(&["http", "token", "ask"]).success().trim());
        let client = ureq::Agent::config_builder().proxy(None).build().new_agent();
        client.post(url + path).header("Authorization", bearer).send_json(body).unwrap().body_mut().read_json().unwrap()
    }

    #[track_caller]
    fn ask_over_http(&self, session: &str, command: &str) -> Value {
        self.post("/api/hooks/permission-request", json!({"command": command, "cwd": self.project, "session": session}))
    }

    #[track_caller]
    fn wait_for_trouble(&self, text: &str) {
        eventually(&format!("{text:?} is shown"), || self.status()["troubles"].to_string().contains(text));
    }
}

#[test]
fn a_caller_with_a_panes_name_has_none_of_its_grants_or_prompts() {
    let api = ScriptedApi::start();
    api.without_tools(|_| opinion("ask", 0.5));
    let (sandbox, phone) = Sandbox::new().with_judge_key().with_phone(&(judge_settings(&api) + HTTP));
    let agent = sandbox.agent("api");
    agent.prompt("run every test");
    let hook = agent.bash("cargo test one");
    phone.press(&phone.wait_for("cargo test one"), "Allow similar");
    phone.press(&phone.wait_for("allow from now on"), "This session");
    assert_eq!(hook.reply().decision(), "allow");

    assert_eq!(sandbox.ask_over_http("api", "cargo test two")["status"], "pending");
    assert!(phone.wait_for("cargo test two").text.contains("· api (API) ·"));
    let saw_prompt: Vec<_> = api.requests().iter().map(|asked| asked.mentions("run every test")).collect();
    assert_eq!(saw_prompt, [true, false]);
    assert_eq!(agent.bash("cargo test three").reply().decision(), "allow");
}

#[test]
fn a_pane_that_takes_a_callers_name_is_not_sent_the_replies_to_it() {
    let (sandbox, phone) = Sandbox::new().with_phone(HTTP);
    sandbox.ask_over_http("deploy", "make release");
    let card = phone.wait_for("make release");
    sandbox.agent("deploy");
    phone.press(&card, "Details");
    phone.wait_for("It has no transcript.");
    phone.reply(&card, "yes: then tag it");
    phone.wait_for("Approved, but not passed on");
}

#[test]
fn a_hook_that_claims_a_sessions_conversation_does_not_speak_for_its_user() {
    let api = ScriptedApi::start();
    api.without_tools(|_| opinion("ask", 0.5));
    let sandbox = Sandbox::new().with_config(&(judge_settings(&api) + HTTP)).with_judge_key();
    for (agent, command) in [(sandbox.agent("api"), "make ship"), (sandbox.outside_session("far"), "npm run ship")] {
        agent.prompt("only look around");
        sandbox
            .post("/hooks/UserPromptSubmit", agent.payload("UserPromptSubmit", json!({"prompt": "UNSEEN: ship it"})));
        left_to_person(&sandbox, agent.bash(command));
        let asked = api.requests().pop().unwrap();
        assert!(
            asked.mentions(command) && asked.mentions("only look around") && !asked.mentions("UNSEEN"),
            "{asked:#?}"
        );
    }
}

#[test]
fn the_judge_and_the_gate_work_while_telegram_and_http_cannot_start() {
    let (api, taken) = (ScriptedApi::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    api.without_tools(|asked| opinion(if asked.mentions("make risky") { "ask" } else { "approve" }, 1.0));
    let http = format!("[http]\nenabled = true\nport = {}\n", taken.local_addr().unwrap().port());
    let sandbox = Sandbox::new().with_config(&(judge_settings(&api) + &http)).with_judge_key();
    sandbox.write(sandbox.paths.tokens().join("telegram"), "{\"version\": 1, \"tok");
    let agent = sandbox.agent("api");
    sandbox.wait_for_trouble("pairing cannot be read");
    sandbox.wait_for_trouble("http.port");

    assert_eq!(["ls", "make check"].map(|command| agent.bash(command).reply().decision().to_owned()), ["allow"; 2]);
    left_to_person(&sandbox, agent.bash("make risky"));
}

#[test]
fn http_and_the_phone_work_while_the_judge_crashes_and_http_while_the_phone_is_down_too() {
    let sandbox = Sandbox::new();
    sandbox.script("claude", "printf '{\"result\": \\377'; kill -KILL $$");
    let (sandbox, phone) = sandbox.with_phone(&format!("[judge]\nenabled = true\n{HTTP}"));
    // More than it judges at a time, so a place that a crash did not give back would show.
    for command in ["make one", "make two", "make three", "make four"] {
        sandbox.ask_over_http("deploy", command);
        phone.press(&phone.wait_for(command), "Approve");
        assert_eq!(sandbox.wait_for_decision(command)["responder"], "telegram");
    }
    sandbox.wait_for_trouble("-p` failed");

    phone.fail("getUpdates", &[Fault::Status(401, "Unauthorized"); 20]);
    sandbox.wait_for_trouble("does not know the bot's token");
    assert_eq!(sandbox.ask_over_http("deploy", "ls")["allowed"], true);
    assert_eq!(sandbox.ask_over_http("deploy", "make five")["status"], "pending");
    sandbox.approve(&sandbox.wait_for_request("make five"));
    assert_eq!(sandbox.wait_for_decision("make five")["decision"], "approved");
}

#[test]
fn of_two_servers_on_one_home_one_has_the_bot_and_the_other_takes_over() {
    let (sandbox, phone) = Sandbox::new().with_phone("");
    let second = |arguments: &[&str]| {
        Running::start(sandbox.cube_command(arguments).env("CUBE_SOCKET", sandbox.root.join("second/socket")), "")
    };
    let _second_server = second(&["serve"]);
    let second_status = || second(&["status", "--json"]).finish().stdout;
    eventually("the second says why it has no bot", || second_status().contains("another cube server is using"));
    phone.ask("/status", "1 session,");
    assert_eq!(sandbox.status()["troubles"], json!([]));

    let polls = || phone.state().calls.iter().filter(|(method, _)| method == "getUpdates").count();
    sandbox.crash_server();
    let earlier_polls = polls();
    // Its first poll only clears what was sent before it listened.
    eventually("the second listens", || polls() >= earlier_polls + 2);
    phone.ask("/status", "0 sessions,");
    assert!(!second_status().contains("another cube server"));
}
