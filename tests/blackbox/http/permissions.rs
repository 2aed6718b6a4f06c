//! Classifying, asking, waiting, answering and following.

use super::Client;
use crate::support::{Sandbox, Value, json};

fn place(permission: &Value) -> String {
    format!("/api/hooks/permission/{}", permission["request_id"])
}

#[test]
fn classify_lets_only_a_harmless_read_go_unconfirmed_and_records_nothing() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    let deep = "$(".repeat(50_000);
    for (command, class, verdict) in [
        ("ls -l", "READ", "allow"),
        ("rm -r build", "DELETE", "ask"),
        ("rm -rf /", "DELETE", "deny"),
        (&deep, "EXEC", "ask"),
    ] {
        let reply = client.ok("POST /api/hooks/classify", json!({"command": command, "cwd": sandbox.project}));
        assert_eq!([&reply["classification"], &reply["verdict"]], [class, verdict], "{reply}");
        assert_eq!(reply["requires_confirmation"], verdict != "allow");
        assert!((0.0..=1.0).contains(&reply["confidence"].as_f64().unwrap()));
    }
    assert!(sandbox.audit().is_empty());
}

#[test]
fn a_request_joins_the_one_queue_and_its_caller_can_wait_for_the_answer() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    let question = json!({"command": "rm -r build", "cwd": sandbox.project, "session": "deploy"});
    let asked = client.ok("POST /api/hooks/permission-request", question);
    assert_eq!([&asked["status"], &asked["classification"]["type"]], ["pending", "DELETE"]);
    assert_eq!([&asked["requires_confirmation"], &asked["allowed"]], [true, false]);
    assert!((3540..=3600).contains(&asked["ttl_seconds"].as_u64().unwrap()));
    assert!(asked["auto_deny_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap() > jiff::Timestamp::now());
    assert_eq!(asked["approval_url"], format!("http://{}{}", client.address, place(&asked)));

    let waiting = client.open(&format!("GET {}?wait=600", place(&asked)), &client.bearer(), "");
    assert_eq!(client.ok(&format!("GET {}?wait=1", place(&asked)), Value::Null)["status"], "pending");
    sandbox.approve(&sandbox.wait_for_request("rm -r build"));
    let (_, decided) = waiting.reply();
    assert_eq!([&decided["status"], &decided["responder"]], ["approved", "cli"]);
    assert_eq!(decided["allowed"], true);
    let row = sandbox.wait_for_decision("rm -r build");
    assert_eq!([&row["mode"], &row["session"]], ["API", "deploy"]);

    drop(client);
    assert_eq!(Client::start(&sandbox, "").ok(&format!("GET {}", place(&asked)), Value::Null)["allowed"], true);
}

#[test]
fn what_is_denied_withdrawn_or_unanswered_is_never_allowed() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "[permissions]\nttl_seconds = 1\n");
    let late = client.ok(&format!("GET {}?wait=50", place(&client.ask("make late"))), Value::Null);
    drop(client);
    let client = Client::start(&sandbox, "");
    let withdraw = format!("DELETE {}", place(&client.ask("make other")));
    let withdrawn = client.ok(&withdraw, Value::Null);
    for (permission, status) in [(late, "timeout"), (withdrawn, "cancelled"), (client.ask("rm -rf /"), "denied")] {
        assert_eq!(permission["status"], status);
        assert_eq!([&permission["allowed"], &permission["requires_confirmation"]], [false, true]);
        assert_eq!(client.answer(&permission["request_id"], "approved", "").0, 409);
    }
    assert_eq!(client.call(&withdraw, Value::Null).0, 409);
    assert_eq!(client.call("GET /api/hooks/permission/999", Value::Null).0, 404);
    assert!(sandbox.pending().is_empty());
}

#[test]
fn an_agents_request_can_be_answered_but_not_withdrawn() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "[permissions]\nrequire_reason = true\n");
    let hook = sandbox.outside_session("one").bash("touch x");
    sandbox.wait_for_request("touch x");
    let listed = client.ok("GET /api/hooks/pending-permissions", Value::Null)[0].take();
    assert_eq!(listed["input"], json!({"command": "touch x"}));
    assert_eq!(client.call(&format!("DELETE {}", place(&listed)), Value::Null).0, 403);
    assert_eq!(client.answer(&listed["request_id"], "maybe", "Why not").0, 422);
    assert_eq!(client.answer(&listed["request_id"], "approved", " ").0, 422);

    assert_eq!(client.answer(&listed["request_id"], "DENIED", "Use y").1["status"], "denied");
    let reply = hook.reply();
    assert!(reply.decision() == "deny" && reply.reason().contains("Use y"), "{reply:?}");
    assert_eq!(sandbox.wait_for_decision("touch x")["responder"], "http");
}

#[test]
fn the_stream_tells_of_classifications_permissions_and_metrics() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    let mut stream = client.open("GET /api/hooks/stream", &client.bearer(), "");
    assert_eq!(stream.event("metrics")["pending"], 0);

    let command = "touch x\n\nevent: forged";
    let id = client.ask(command)["request_id"].take();
    let classified = stream.event("classification");
    assert_eq!([&classified["command"], &classified["verdict"]], [command, "ask"]);
    assert_eq!(stream.event("permission")["status"], "pending");
    client.answer(&id, "approved", "");
    let closed = std::iter::repeat_with(|| stream.event("permission")).find(|event| event["status"] != "pending");
    assert_eq!(closed.unwrap()["allowed"], true);
    assert_eq!(client.ok("GET /status", Value::Null)["decisions"]["approved"], 1);

    sandbox.cube(&["http", "rotate", "ask"]).success();
    sandbox.outside_session("one").bash("ls later").reply();
    assert!(!std::io::read_to_string(stream.0).unwrap().contains("later"));
}

#[test]
fn the_stream_shows_no_secret_of_a_call_that_is_decided() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    let mut stream = client.open("GET /api/hooks/stream", &client.bearer(), "");
    stream.event("metrics");
    let secret = format!("sk-ant-api03-{}", "Zq9".repeat(20));
    let bypassing = sandbox.outside_session("one").with("permission_mode", "bypassPermissions");
    assert_eq!(bypassing.bash(&format!("./notify {secret}")).reply().decision(), "pass");
    let passed = stream.event("classification").to_string();
    assert!(passed.contains("./notify") && !passed.contains("Zq9"), "{passed}");

    let id = client.ask(&format!("./deploy {secret}"))["request_id"].take();
    assert_eq!(stream.event("permission")["command"], format!("./deploy {secret}"));
    client.answer(&id, "denied", "");
    let closed = stream.event("permission").to_string();
    assert!(closed.contains("denied") && !closed.contains("Zq9"), "{closed}");
}

#[test]
fn an_id_is_any_whole_number_and_is_never_rounded() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    let id = client.ask("touch x")["request_id"].as_f64().unwrap();
    assert_eq!(client.answer(&json!(id + 0.5), "approved", "").0, 422);
    assert_eq!(client.answer(&json!(id), "denied", "").1["status"], "denied");
}

#[test]
fn what_goes_into_a_secret_file_is_in_no_event_and_no_reply() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    let mut events = client.open("GET /api/hooks/stream", &client.bearer(), "");
    events.event("metrics");
    let agent = sandbox.outside_session("one");
    for (tool, input) in [
        ("Write", json!({"file_path": ".env", "content": "SMTP_LOGIN=marmalade"})),
        ("Bash", json!({"command": "echo SMTP_LOGIN=marmalade >> .env"})),
    ] {
        let hook = agent.tool(tool, input);
        let (classified, opened) = (events.event("classification"), events.event("permission"));
        let listed = client.ok("GET /api/hooks/pending-permissions", Value::Null);
        let (_, answered) = client.answer(&opened["request_id"], "denied", "");
        assert_eq!(hook.reply().decision(), "deny");
        let all = json!([classified, opened, listed, answered, events.event("permission")]).to_string();
        assert!(all.contains("SMTP_LOGIN=‹masked›") && !all.contains("marmalade"), "{all}");
    }
}
