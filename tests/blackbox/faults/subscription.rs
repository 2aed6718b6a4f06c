//! `Subscribe` on the socket: the state, then each change, for the user alone.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use cube::call::Decision;
use cube::protocol::{Command, Envelope, GREETING, ServerEvent, SessionState, Snapshot, VERSION, wire};

use crate::support::*;

fn subscribe_message() -> Vec<u8> {
    let envelope = Envelope { version: VERSION, command: json!(Command::Subscribe) };
    let mut message = GREETING.to_vec();
    wire::put_frame(&mut message, &[&serde_json::to_vec(&envelope).unwrap()]);
    message
}

struct Subscriber(UnixStream);

impl Subscriber {
    fn start(sandbox: &Sandbox) -> (Self, Snapshot) {
        let mut stream = UnixStream::connect(&sandbox.paths.socket).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(&subscribe_message()).unwrap();
        let reply: Result<Snapshot, String> = serde_json::from_slice(&wire::read_frame(&mut stream).unwrap()).unwrap();
        (Self(stream), reply.unwrap())
    }

    /// Passes over events until one is wanted.
    fn next<T>(&mut self, pick: impl Fn(ServerEvent) -> Option<T>) -> T {
        loop {
            let event = serde_json::from_slice(&wire::read_frame(&mut self.0).unwrap()).unwrap();
            if let Some(picked) = pick(event) {
                return picked;
            }
        }
    }
}

#[test]
fn a_subscriber_gets_the_state_and_then_each_change() {
    let sandbox = Sandbox::new();
    let agent = sandbox.pane_session("one");
    let _first = agent.bash("touch first");
    let first = sandbox.wait_for_request("touch first");

    let (mut subscriber, snapshot) = Subscriber::start(&sandbox);
    assert_eq!(snapshot.pending.iter().map(|request| request.call.summary()).collect::<Vec<_>>(), ["touch first"]);
    assert_eq!((snapshot.sessions[0].name.as_str(), snapshot.sessions[0].state), ("one", SessionState::NeedsYou));

    let _second = agent.bash("touch second");
    let opened = subscriber.next(|event| if let ServerEvent::Opened(request) = event { Some(request) } else { None });
    assert_eq!(opened.call.summary(), "touch second");
    assert_eq!(opened.verdict.effects[0].writes, [sandbox.path("second")]);

    sandbox.deny(&first);
    let closed = subscriber.next(|event| match event {
        ServerEvent::Closed { request, outcome } => Some((json!(request.id), outcome.decision)),
        _ => None,
    });
    assert_eq!(closed, (first["id"].clone(), Decision::Denied));

    sandbox.open_pane("two", &["cat"]);
    let sessions =
        subscriber.next(|event| if let ServerEvent::Sessions(sessions) = event { Some(sessions) } else { None });
    assert_eq!(sessions.iter().map(|session| session.name.as_str()).collect::<Vec<_>>(), ["one", "two"]);

    drop(subscriber);
    assert_eq!(agent.bash("ls").reply().decision(), "allow");
}

#[test]
fn an_agent_cannot_subscribe() {
    let sandbox = Sandbox::new();
    let message = sandbox.write("message", subscribe_message());
    let client = "const socket = require('net').connect(process.env.CUBE_SOCKET);
        socket.write(require('fs').readFileSync(process.argv[2]));
        socket.on('data', reply => console.log(reply.subarray(4).toString()));";
    let client = sandbox.write("client.js", client);
    let agent = sandbox.script("claude", &format!("node {} {}; cat", client.display(), message.display()));
    sandbox.open_pane("agent", &[agent.to_str().unwrap()]);
    sandbox.wait_in_pane("agent", "refused: this process was started by an agent");
}
