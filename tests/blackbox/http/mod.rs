//! The HTTP API of a real server, called as other programs call it.

mod examples;
mod guards;
mod hooks;
mod permissions;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::support::{Running, Sandbox, Value, eventually_some, json};

const ON: &str = "[http]\nenabled = true\nport = 0\n";
const ANSWER: &str = "POST /api/hooks/permission-response";

/// A server that listens, and a client that sends exactly the headers it is given.
pub struct Client {
    address: String,
    token: String,
    key: String,
    _server: Running,
}

type Headers = Vec<(&'static str, String)>;

impl Client {
    pub fn start(sandbox: &Sandbox, more_config: &str) -> Self {
        sandbox.configure(&format!("{ON}{more_config}"));
        let server = sandbox.serve();
        let secret = |which| sandbox.cube(&["http", "token", which]).success().trim().to_owned();
        let address = eventually_some("HTTP listens", || address(sandbox));
        Self { address, token: secret("ask"), key: secret("answer"), _server: server }
    }

    fn bearer(&self) -> Headers {
        vec![("Authorization", format!("Bearer {}", self.token))]
    }

    /// `line` is the method and path. The given headers replace the usual ones of the same name.
    fn open(&self, line: &str, headers: &Headers, body: &str) -> Connection {
        let usual = [("Host", self.address.clone()), ("Content-Type", "application/json".into())];
        let usual = usual.iter().filter(|(name, _)| headers.iter().all(|(given, _)| given != name));
        let head: String = usual.chain(headers).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        // HTTP/1.0 keeps the reply unchunked. The server may refuse a body before it has all of it.
        _ = stream
            .write_all(format!("{line} HTTP/1.0\r\n{head}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
        Connection(BufReader::new(stream))
    }

    #[track_caller]
    pub fn call(&self, line: &str, body: Value) -> (u16, Value) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.open(line, &self.bearer(), &body).reply()
    }

    #[track_caller]
    pub fn ok(&self, line: &str, body: Value) -> Value {
        let (status, reply) = self.call(line, body);
        assert_eq!(status, 200, "{reply}");
        reply
    }

    #[track_caller]
    pub fn ask(&self, command: &str) -> Value {
        self.ok("POST /api/hooks/permission-request", json!({ "command": command }))
    }

    #[track_caller]
    pub fn answer(&self, id: &Value, decision: &str, reasoning: &str) -> (u16, Value) {
        let body = json!({"request_id": id, "decision": decision, "reasoning": reasoning}).to_string();
        self.open(ANSWER, &signed(&self.key, 0, &body), &body).reply()
    }
}

fn address(sandbox: &Sandbox) -> Option<String> {
    Some(sandbox.cube(&["http", "--json"]).json()["url"].as_str()?.strip_prefix("http://")?.to_owned())
}

fn signed(key: &str, seconds_from_now: i64, body: &str) -> Headers {
    let time = jiff::Timestamp::now().as_second() + seconds_from_now;
    let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).unwrap().chain_update(format!("{time}.{body}"));
    vec![("X-Cube-Timestamp", time.to_string()), ("X-Cube-Signature", hex::encode(mac.finalize().into_bytes()))]
}

struct Connection(BufReader<TcpStream>);

impl Connection {
    /// The lines up to the next empty one.
    fn paragraph(&mut self) -> Vec<String> {
        (&mut self.0).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect()
    }

    #[track_caller]
    fn reply(mut self) -> (u16, Value) {
        let status = self.paragraph()[0].split(' ').nth(1).unwrap().parse().unwrap();
        (status, serde_json::Deserializer::from_reader(self.0).into_iter().next().unwrap().unwrap())
    }

    /// The data of the next server-sent event of this name.
    fn event(&mut self, name: &str) -> Value {
        loop {
            let lines = self.paragraph();
            if lines[0] == format!("event: {name}") {
                return serde_json::from_str(lines[1].strip_prefix("data: ").unwrap()).unwrap();
            }
        }
    }
}

/// The blocks of the manual's page that are in one language, joined.
fn example(language: &str) -> String {
    let blocks = include_str!("../../../docs/http.md").split("```").skip(1).step_by(2);
    blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}
