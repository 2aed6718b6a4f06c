//! The session's own loopback, and the proxy. Every listener here is the test's own.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::*;

/// A web server on the user's loopback. It also serves as the user's proxy, since it answers whatever it is asked.
struct Site {
    port: u16,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Site {
    fn start() -> Self {
        Self::serving(|_| b"hello".to_vec())
    }

    /// `body` gets the request's head.
    fn serving(body: impl Fn(&str) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { port: listener.local_addr().unwrap().port(), heads: Arc::default() };
        let heads = site.heads.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut head = read_head(&stream);
                if head.starts_with("CONNECT") {
                    _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
                    head += &read_head(&stream);
                }
                let body = body(&head);
                heads.lock().unwrap().push(head);
                _ = write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
                _ = stream.write_all(&body);
            }
        });
        site
    }

    fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

fn read_head(stream: &TcpStream) -> String {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).map(|line| line + "\n").collect()
}

/// Runs a script that waits for a request, which `answer` settles.
#[track_caller]
fn attempt_with(agent: &Agent, script: &str, answer: impl FnOnce()) -> Ran {
    agent.sandbox.write("x.sh", script);
    let call = agent.ask("sh x.sh");
    let running = agent.wrap(&call.command);
    answer();
    agent.finish(call, running)
}

#[test]
fn a_port_of_the_users_is_reached_only_once_it_is_approved() {
    let (sandbox, site) = (project(), Site::start());
    let agent = Agent::new(&sandbox);
    let (script, asked) = (format!("curl -sS 127.0.0.1:{}", site.port), format!("localhost:{}", site.port));
    let denied = attempt_with(&agent, &script, || sandbox.deny(&sandbox.wait_for_request(&asked)));
    denied.says(&format!("Its connection to {asked} was refused"));
    assert_eq!(site.heads().len(), 0);

    let approved = attempt_with(&agent, &script, || sandbox.approve(&sandbox.wait_for_request(&asked)));
    assert_eq!([approved.output, agent.attempt(&script).output], ["hello"; 2]);
    let other = Agent::named(&sandbox, "two");
    attempt_with(&other, &script, || sandbox.deny(&sandbox.wait_for_request(&asked)));
    assert_eq!(site.heads().len(), 2);
}

#[test]
fn a_rule_opens_a_port_and_a_read_has_no_network_at_all() {
    let site = Site::start();
    let sandbox = project_with_rules(&format!("{{name: Database, action: confine, ports: [{}]}}", site.port));
    sandbox.write("~/.config/cube/programs/mine.yaml", "peek: {examples: {harmless: [peek]}}\n");
    sandbox.script("peek", &format!("curl -sS localhost:{}", site.port));
    let agent = Agent::new(&sandbox);
    assert_eq!(agent.attempt("peek").output, "hello");
    assert_eq!(agent.run("peek").code, Some(7));
    assert_eq!(site.heads().len(), 1);
}

#[test]
fn an_allowed_name_that_leads_to_this_machine_is_asked_about_as_a_port() {
    let site = Site::start();
    let sandbox = project_with_rules("{name: Number, action: confine, hosts: ['127.1']}");
    let script = format!("python3 -c \"import urllib.request as u; u.urlopen('http://127.1:{}/')\"", site.port);
    let refuse = || sandbox.deny(&sandbox.wait_for_request(&format!("localhost:{}", site.port)));
    attempt_with(&Agent::new(&sandbox), &script, refuse).says("403");
    assert_eq!(site.heads().len(), 0);
}

#[test]
fn the_users_own_proxy_is_used_and_its_password_stays_outside() {
    let upstream = Site::start();
    let address = format!("http://dev:{SECRET}@127.0.0.1:{}", upstream.port);
    let sandbox = project_with_rules("{name: Site, action: confine, hosts: ['*.site.test']}");
    let mut agent = Agent::new(&sandbox);
    agent.session.variables.extend(["http_proxy", "HTTPS_PROXY"].map(|name| (name.into(), address.clone())));
    let ran = agent.attempt("curl -sS http://a.site.test/one; curl -sSp http://b.site.test/two; env");
    ran.says("hellohello");
    ran.keeps_the_secret();
    let heads = upstream.heads();
    assert!(heads[0].starts_with("GET http://a.site.test/one") && heads[1].starts_with("CONNECT b.site.test:80"));
    assert!(heads.iter().all(|head| head.to_lowercase().contains("proxy-authorization: basic ")), "{heads:?}");
}

#[test]
fn the_first_npm_install_asks_once_and_a_grant_settles_it_for_the_project() {
    let sandbox = project();
    sandbox.write("~/package/package.json", r#"{"name": "tiny", "version": "1.0.0"}"#);
    sandbox.write("~/package/index.js", "console.log('tiny ran')");
    sandbox.shell("cd ~; tar czf tiny.tgz package");
    let archive = std::fs::read(sandbox.path("~/tiny.tgz")).unwrap();
    // The registry is reached by way of the user's proxy, so its name is never looked up.
    let registry = Site::serving(move |head| {
        let version = json!({"name": "tiny", "version": "1.0.0", "dist": {"tarball": "http://registry.test/tiny.tgz"}});
        let listing = json!({"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}});
        if head.contains("tiny.tgz") { archive.clone() } else { listing.to_string().into_bytes() }
    });
    sandbox.write("~/.npmrc", "registry=http://registry.test/\naudit=false\nupdate-notifier=false\n");
    let sandbox = sandbox.with_env("http_proxy", format!("http://127.0.0.1:{}", registry.port));
    let agent = Agent::new(&sandbox);
    let terminal = sandbox.attach();
    let install = "rm -rf node_modules package-lock.json ~/.npm; npm install tiny && node -e 'require(\"tiny\")'";
    let grant = || {
        terminal.answer("registry.test", "s");
        terminal.wait_for("connections to");
        terminal.press("Down Right Enter");
    };
    attempt_with(&agent, install, grant).says("tiny ran");
    Agent::named(&sandbox, "two").attempt(install).says("tiny ran");
    let connections = sandbox.audit().into_iter().filter(|row| row["tool"] == "Network");
    assert_eq!(connections.map(|row| row["responder"].clone()).collect::<Vec<_>>(), ["grant", "overlay"]);
}

#[test]
fn a_sessions_server_is_its_own_and_is_forwarded_to_the_next_free_port() {
    let (sandbox, taken) = (project(), Site::start());
    let agent = Agent::new(&sandbox);
    agent.work(&format!("python3 -m http.server --bind 127.0.0.1 {} > /dev/null 2>&1 &", taken.port));
    let forward = eventually_some("the port is forwarded", || sandbox.listed("one")["ports"].get(0).cloned());
    assert_eq!(forward["inside"], taken.port);
    assert_eq!(agent.work(&format!("curl -sS localhost:{}/a.txt", taken.port)), "one\n");
    assert_eq!(taken.heads().len(), 0);

    let mut browser = TcpStream::connect(format!("127.0.0.1:{}", forward["outside"])).unwrap();
    browser.write_all(b"GET /a.txt HTTP/1.0\r\n\r\n").unwrap();
    let mut page = String::new();
    browser.read_to_string(&mut page).unwrap();
    assert!(page.ends_with("one\n"), "{page}");
    sandbox.attach().wait_for(&forward["outside"].to_string());
}

#[test]
fn a_request_for_a_connection_is_withdrawn_when_its_call_ends() {
    let (sandbox, site) = (project(), Site::start());
    let script = format!("curl -s localhost:{} & until [ -e go ]; do sleep 0.05; done; kill $!; wait", site.port);
    let give_up = || {
        sandbox.wait_for_request("localhost");
        sandbox.write("go", "");
    };
    attempt_with(&Agent::new(&sandbox), &script, give_up).says("still waiting");
    eventually("the queue is empty", || sandbox.pending().is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn a_forwarded_port_reaches_a_machine_that_shows_this_host() {
    use std::io::{Read, Write};
    use std::net::{Shutdown, TcpStream};

    let desk = project();
    let echo = "import socket\npeer = socket.create_server(('127.0.0.1', 4173)).accept()[0]\n\
                while data := peer.recv(65536):\n    peer.sendall(data)\n";
    desk.write("echo.py", echo);
    Agent::new(&desk).work("python3 echo.py > /dev/null 2>&1 &");
    let sshd = Sshd::start(&desk);
    let here = Sandbox::new();
    sshd.add_to(&here, "desk", sshd.port);

    let port = eventually_some("the port is listed", || here.listed("desk:one")["ports"][0]["outside"].as_u64());
    assert_ne!(json!(port), desk.listed("one")["ports"][0]["outside"]);
    let mut stream = TcpStream::connect(("127.0.0.1", port as u16)).unwrap();
    let sent: Vec<u8> = (0..3_000_000_u32).map(|number| (number % 251) as u8).collect();
    let mut echoed = Vec::new();
    std::thread::scope(|scope| {
        let (mut writing, sent) = (stream.try_clone().unwrap(), &sent);
        scope.spawn(move || writing.write_all(sent).and_then(|()| writing.shutdown(Shutdown::Write)).unwrap());
        stream.read_to_end(&mut echoed).unwrap();
    });
    assert!(echoed == sent);
}
