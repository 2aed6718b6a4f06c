//! Stand-ins for a host's cube, which send junk, flood or stall.

use cube::protocol::{LINK_GREETING, LINK_VERSION, SessionInfo, wire};

use super::*;

const ESCAPES: &str = "\x1b]0;seized\x07\x1b]52;c;c2VpemVk\x07\x1bP+qseized\x1b\\\u{9d}0;seized\u{9c}";

fn frames(messages: impl IntoIterator<Item = Value>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for message in messages {
        wire::put_frame(&mut bytes, &[message.to_string().as_bytes()]);
    }
    bytes
}

fn session(name: &str) -> Value {
    let info = SessionInfo { name: name.into(), key: name.into(), project: "/shop".into(), ..SessionInfo::default() };
    json!({"Session": {"info": info, "notice": null}})
}

fn frame(screen: u64, output: &str) -> Value {
    json!({"Frame": {"screen": screen, "bytes": cube::protocol::Bytes(output.into()), "has_dialog": false}})
}

/// This side has a shell on screen, and a request of its own that waits.
struct Trial {
    terminal: Terminal,
    pair: Pair,
}

impl Trial {
    fn new() -> Self {
        let pair = Pair::unlinked(Sandbox::new(), Sandbox::new());
        let terminal = pair.here.terminal(&["new", "--name", "near", "--", "sh"]);
        terminal.wait_for("$ ");
        Self { terminal, pair }
    }

    /// The host greets, sends the messages and then runs the script. What it is sent goes to the file `heard`.
    fn meet(&self, messages: Vec<Value>, script: &str) {
        let Pair { here, desk, ssh_config, .. } = &self.pair;
        desk.write("~/first", frames(messages));
        let greeting = format!("echo '{LINK_GREETING}{LINK_VERSION} 9.0.0'");
        // Another program makes it another host, which is linked to at once.
        let name = format!("stranger-{}", cube::platform::random_key());
        let program = desk.script(&name, &format!("exec 3<&0; cat <&3 >heard & {greeting}; cat first; {script}"));
        let entry = format!("[desk]\ndestination = 'host'\ncube = {program:?}\nssh_options = ['-F', {ssh_config:?}]\n");
        here.write(here.paths.hosts_file(), entry);
    }

    #[track_caller]
    fn is_dropped_for(&self, problem: &str) {
        eventually(problem, || self.pair.host()["problem"].as_str().is_some_and(|found| found.contains(problem)));
    }

    #[track_caller]
    fn still_works(&self, mark: u32) {
        self.terminal.type_line(&format!("echo works-$(({mark} + 0))"));
        self.terminal.wait_for(&format!("works-{mark}"));
        assert!(!self.pair.here.log().contains("panicked"), "{}", self.pair.here.log());
    }
}

const KEEP_ALIVE: &str = "while head -c 4 /dev/zero; do sleep 1; done";

#[test]
fn junk_ends_the_link_and_nothing_else() {
    let trial = Trial::new();
    let here = &trial.pair.here;
    let agent = here.pane_session("api");
    let mut hook = agent.bash("touch mine");
    here.wait_for_request("touch mine");

    let many_sessions = (0..300).map(|number| session(&number.to_string())).collect();
    let answer = json!({"Ask": {"number": 1, "ask": {"Command": {"Answer": {"id": 1, "approve": true}}}}});
    for (messages, script, problem) in [
        (vec![], "yes", "over 4 MB"),
        (vec![json!("Synced"), answer], KEEP_ALIVE, "cannot be read"),
        (many_sessions, KEEP_ALIVE, "too many sessions"),
        (vec![session(&"a".repeat(200_000))], KEEP_ALIVE, "too large"),
        (vec![session("same"), session("same")], KEEP_ALIVE, "twice"),
        (vec![json!("Synced")], r"printf '\0\0\1\0half'; wait", "silent"),
    ] {
        trial.meet(messages, script);
        trial.is_dropped_for(problem);
    }
    assert!(hook.is_held() && here.ls().len() == 2);
    here.deny(&here.wait_for_request("touch mine"));
    trial.still_works(1);
}

#[test]
fn what_a_host_sends_stays_text_and_stays_its_own() {
    let trial = Trial::new();
    let Trial { terminal, pair: Pair { here, desk, .. } } = &trial;
    let agent = here.pane_session("api");
    let mut hook = agent.bash("touch mine");
    here.wait_for_request("touch mine");
    let closed = json!({"Closed": {"id": 1, "outcome": {"decision": "approved", "responder": "cli", "reason": ""}}});
    let notice = json!({"Notify": {"key": null, "title": ESCAPES, "detail": ESCAPES}});
    let away = json!({"Event": {"Away": true}});
    let connect = json!({"Tunnel": [1, {"Open": {"port": trial.pair.wire.port}}]});
    // The first two screens that it could be asked for. It asks about the terminal, whose answer would be typed.
    let drawing = format!("{ESCAPES}\x1b[6n\x1b[c\x1b]11;?\x07\x1b[Hdrawn");
    desk.write("~/frames", frames([frame(1, &drawing), frame(2, &drawing)]));
    let messages =
        vec![session("near"), session(ESCAPES), json!("Synced"), closed, notice, away, connect, session("last")];
    trial.meet(messages, "while cat frames; do sleep 0.2; done");
    eventually("all has been heard", || !here.listed("desk:last").is_null());
    assert!(hook.is_held() && !terminal.shows("drawn") && here.status()["away"] == false);
    assert_eq!([&here.listed("near")["host"], &here.listed("desk:near")["host"]], [&Value::Null, &json!("desk")]);
    here.deny(&here.wait_for_request("touch mine"));
    trial.still_works(1);

    terminal.press("C-Space )");
    terminal.wait_for("drawn");
    for printed in [terminal.output(), here.cube(&["ls"]).success(), here.cube(&["ls", "--json"]).success()] {
        for escape in ["\x1b]0;seized", "\x1b]52;", "\x1bP", "\u{9d}"] {
            assert!(!printed.contains(escape), "{escape:?}");
        }
    }
    let heard = desk.read("~/heard");
    assert!(heard.contains("Resize") && !heard.contains("Key") && !heard.contains("mine") && !heard.contains("Tunnel"));
}

#[test]
fn a_flood_holds_up_no_key_and_fills_no_memory() {
    let trial = Trial::new();
    let Trial { terminal, pair: Pair { here, desk, wire, .. } } = &trial;
    let notice = json!({"Notify": {"key": null, "title": "Look", "detail": "here"}});
    let costly = frame(1, &"\x1b[?2026h\x1b[2J\x1b[999L\x1b[999S".repeat(20_000));
    let floods = [
        (frames(vec![notice; 1000]), "cat flood"),
        (frames(vec![session("far"); 1000]), "cat flood"),
        (vec![0; 100_000], "cat flood"),
        (frames([costly]), "cat flood && head -c 100000 /dev/urandom >&2"),
    ];
    for (mark, (flood, script)) in (1..).zip(floods) {
        desk.write("~/flood", flood);
        let before = wire.bytes_from_host();
        trial.meet(vec![session("far"), json!("Synced")], &format!("while {script}; do :; done"));
        trial.pair.link_is("connected");
        eventually(&format!("flood {mark} is under way"), || wire.bytes_from_host() > before + 1_000_000);
        trial.still_works(mark);
        if mark == 4 {
            terminal.press("C-Space )");
            terminal.wait_for("desk:shop");
            terminal.press("C-Space )");
            terminal.wait_until_gone("desk:shop");
            trial.still_works(5);
        }
    }
    let status = here.read(format!("/proc/{}/status", here.server_pid().unwrap()));
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    assert!(peak.trim().trim_end_matches(" kB").parse::<u32>().unwrap() < 200_000, "{peak}");
}
