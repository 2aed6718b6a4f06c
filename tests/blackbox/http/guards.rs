//! Who is let in, and when there is anything to be let in to.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use super::{ANSWER, Client, Headers, ON, address, signed};
use crate::support::{Sandbox, Value, eventually, eventually_some, json};

#[test]
fn it_listens_only_while_the_settings_say_so() {
    let sandbox = Sandbox::new();
    let _server = sandbox.serve();
    assert!(sandbox.cube(&["http"]).success().starts_with("Off."));
    assert!(!sandbox.paths.tokens().exists());

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.configure(&format!("[http]\nenabled = true\nport = {}\n", taken.local_addr().unwrap().port()));
    let troubles = || sandbox.status()["troubles"].to_string();
    eventually("the port is reported", || troubles().contains("http.port"));
    assert!(sandbox.cube(&["http"]).success().starts_with("On, but not listening."));

    sandbox.configure(ON);
    let listening = eventually_some("it listens", || address(&sandbox));
    assert!(listening.starts_with("127.0.0.1:"));
    eventually("the trouble is cleared", || !troubles().contains("http.port"));
    assert_eq!(sandbox.paths.tokens().join("http-answer").metadata().unwrap().mode() & 0o777, 0o600);

    sandbox.configure("");
    eventually("the port is closed", || TcpStream::connect(&listening).is_err());
    assert_eq!(sandbox.outside_session("one").bash("touch x").reply().decision(), "ask");
}

#[test]
fn every_described_call_needs_its_own_credential() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    let description = sandbox.cube(&["http", "openapi"]).json();
    assert_eq!(client.ok("GET /openapi.json", Value::Null), description);
    let mut lines = vec!["GET /openapi.json".to_owned()];
    for (path, methods) in description["paths"].as_object().unwrap() {
        let path = path.replace("{id}", "1").replace("{event}", "PreToolUse");
        lines.extend(methods.as_object().unwrap().keys().map(|method| format!("{} {path}", method.to_uppercase())));
    }
    assert_eq!(lines.len(), 10);
    assert!(description["paths"]["/api/hooks/permission-request"]["post"]["responses"]["503"].is_object());
    let bearer = |token: &str| vec![("Authorization", format!("Bearer {token}"))];
    for line in lines {
        let others = if line == ANSWER { client.bearer() } else { signed(&client.key, 0, "{}") };
        for headers in [vec![], bearer(""), bearer(&client.key), signed(&client.token, 0, "{}"), others] {
            assert_eq!(client.open(&line, &headers, "{}").reply().0, 401, "{line} {headers:?}");
        }
    }
    let rotated = sandbox.cube(&["http", "rotate", "ask"]).success();
    assert_eq!(client.call("GET /status", Value::Null).0, 401);
    assert_eq!(client.open("GET /status", &bearer(rotated.trim()), "").reply().0, 200);
    sandbox.write(sandbox.paths.tokens().join("http-ask"), format!("\u{feff}{}\r\n", client.token));
    assert_eq!(client.call("GET /status", Value::Null).0, 200);
    sandbox.write(sandbox.paths.tokens().join("http-ask"), "\n");
    assert_eq!(client.open("GET /status", &bearer(""), "").reply().0, 401);
}

#[test]
fn an_answer_that_is_stale_altered_or_replayed_is_refused() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    // Signed before its request exists, so that only the memory of the signature can refuse it later.
    let next = client.ask("ls")["request_id"].as_i64().unwrap() + 1;
    let body = json!({"request_id": next, "decision": "approved"}).to_string();
    let mut early = signed(&client.key, 50, &body);
    assert_eq!(client.open(ANSWER, &early, &body).reply().0, 404);

    drop(client);
    let client = Client::start(&sandbox, "");
    let id = client.ask("touch x")["request_id"].take();
    early[1].1.make_ascii_uppercase();
    let (status, refusal) = client.open(ANSWER, &early, &body).reply();
    assert_eq!((status, &refusal["error"]), (409, &json!("this signature has been used before")));
    let body = json!({"request_id": id, "decision": "approved"}).to_string();
    for (seconds, signed_body) in [(-61, body.clone()), (600, body.clone()), (0, body.replace("approved", "denied"))] {
        assert_eq!(client.open(ANSWER, &signed(&client.key, seconds, &signed_body), &body).reply().0, 401);
    }
    assert_eq!(client.answer(&id, "approved", "").1["allowed"], true);
}

#[test]
fn a_web_page_has_no_way_in_even_with_the_token() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    for (name, value, status) in [
        ("Origin", "https://example.com", 403),
        ("Origin", "null", 403),
        ("Sec-Fetch-Site", "cross-site", 403),
        ("Host", "example.com:7380", 403),
        ("Host", "localhost.example.com", 403),
        ("Content-Type", "text/plain", 415),
        ("Host", "LocalHost:9", 200),
    ] {
        let headers = [client.bearer(), vec![(name, value.into())]].concat();
        let (got, reply) = client.open("POST /api/hooks/permission-request", &headers, r#"{"command": "ls"}"#).reply();
        assert_eq!((got, reply["error"].is_string()), (status, status != 200), "{name}: {value}");
    }
    assert_eq!(sandbox.audit().len(), 1);
}

#[test]
fn bad_bodies_are_refused_with_their_cause() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    let huge = json!({"command": "x".repeat(1 << 20)}).to_string();
    for (body, status, cause) in [
        ("{", 400, "EOF"),
        ("{}", 422, "`command`"),
        (r#"{"command": "ls", "cwd": "here"}"#, 422, "absolute"),
        (r#"{"command": "ls", "session": ""}"#, 422, "`session`"),
        (&huge, 413, "1 MB"),
    ] {
        let (got, reply) = client.open("POST /api/hooks/permission-request", &client.bearer(), body).reply();
        assert!(got == status && reply["error"].as_str().unwrap().contains(cause), "{got} {reply}");
    }
}

#[test]
fn connections_past_the_limit_wait_their_turn() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    let mut streams: Vec<_> = (0..128).map(|_| client.open("GET /api/hooks/stream", &client.bearer(), "")).collect();
    streams.iter_mut().for_each(|stream| _ = stream.event("metrics"));
    let waiting = client.open("POST /api/hooks/permission-request", &client.bearer(), r#"{"command": "touch x"}"#);
    assert!(sandbox.pending().is_empty());
    streams.pop();
    assert_eq!(waiting.reply().0, 200);
}

#[test]
fn silent_connections_do_not_keep_an_answer_out() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    let id = client.ask("touch x")["request_id"].take();
    let _silent: Vec<_> = (0..128).map(|_| TcpStream::connect(&client.address).unwrap()).collect();
    assert_eq!(client.answer(&id, "approved", "").0, 200);
}

/// Sends the headers and half of the body.
fn stall(client: &Client, line: &str, headers: &Headers) -> TcpStream {
    let mut stream = TcpStream::connect(&client.address).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let usual = "Host: localhost\r\nContent-Type: application/json\r\nContent-Length: 2";
    write!(stream, "{line} HTTP/1.1\r\n{headers}{usual}\r\n\r\n{{").unwrap();
    stream
}

#[test]
fn a_body_that_stalls_ends_its_connection() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    let stalled = [
        stall(&client, ANSWER, &signed("not the key", 0, "{}")),
        stall(&client, "POST /api/hooks/classify", &client.bearer()),
        stall(&client, "POST /hooks/PreToolUse", &client.bearer()),
    ];
    let [_, question, tool_call] = stalled.map(|mut stream| {
        let mut reply = String::new();
        stream.read_to_string(&mut reply).expect("the server closes it");
        reply
    });
    assert!(question.contains("nothing came for 10 s"), "{question}");
    assert!(tool_call.contains(r#""permissionDecision":"deny""#), "{tool_call}");
}

#[test]
fn connections_without_a_credential_give_way_to_one_that_has_it() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "");
    let mut events = client.open("GET /api/hooks/stream", &client.bearer(), "");
    events.event("metrics");
    let _strangers: Vec<_> = (0..200).map(|_| stall(&client, ANSWER, &signed("not the key", 0, "{}"))).collect();
    let id = client.ask("touch x")["request_id"].take();
    assert_eq!(client.answer(&id, "approved", "").0, 200);
    assert_eq!(events.event("permission")["request_id"], id);
}

#[test]
fn a_program_that_has_the_port_of_a_stopped_server_is_not_taken_for_it() {
    let sandbox = Sandbox::new().with_config(ON);
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.write(sandbox.paths.state.join("http-address"), format!("{}\n", other.local_addr().unwrap()));
    assert_eq!(address(&sandbox), None);
}

#[test]
fn a_flood_of_questions_is_slowed_and_keeps_no_answer_out() {
    let sandbox = Sandbox::new();
    let client = Client::start(&sandbox, "requests_per_minute = 1\n");
    let id = client.ask("touch x")["request_id"].take();
    let head = client.open("GET /status", &client.bearer(), "").paragraph();
    assert!(head[0].contains("429") && head.iter().any(|line| line.starts_with("retry-after: ")), "{head:?}");
    let payload = sandbox.outside_session("one").tool_payload("Bash", json!({"command": "ls"}));
    assert_eq!(client.ok("POST /hooks/PreToolUse", payload)["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_eq!(client.answer(&id, "approved", "").0, 200);

    drop(client);
    let client = Client::start(&sandbox, "");
    (0..100).for_each(|number| _ = client.ask(&format!("touch {number}")));
    assert_eq!(client.call("POST /api/hooks/permission-request", json!({"command": "touch more"})).0, 429);
}
