//! Every client that leaves the machine goes through the user's proxy.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use super::bot_api::TOKEN;
use crate::support::*;

/// It passes for another machine, and yet is a closed port on loopback if a client should go round the proxy.
const SERVICE: &str = "127.1:9";

/// Runs a command beside a SOCKS `ALL_PROXY`, and returns what the proxy in `HTTPS_PROXY` is first asked.
fn asked_of_the_proxy(arguments: &[&str]) -> String {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let sandbox = Sandbox::new()
        .with_env("ALL_PROXY", "socks5://127.0.0.1:9")
        .with_env("HTTPS_PROXY", format!("http://{}", proxy.local_addr().unwrap()))
        .with_env("HF_ENDPOINT", format!("https://{SERVICE}"))
        .with_judge_key();
    let address = format!("api_url = \"https://{SERVICE}\"");
    sandbox.configure(&format!("[model]\n[telegram]\n{address}\n[judge]\nenabled = true\n{address}\n"));
    let mut command = Running::start(&mut sandbox.cube_command(arguments), TOKEN);
    let (connection, _) = eventually_some("the proxy is called", || {
        let has_ended = !command.is_running();
        let accepted = proxy.accept().ok();
        assert!(accepted.is_some() || !has_ended, "{arguments:?} went round the proxy");
        accepted
    });
    connection.set_nonblocking(false).unwrap();
    BufReader::new(connection).lines().next().unwrap().unwrap()
}

#[test]
fn a_socks_proxy_for_everything_does_not_hide_the_one_for_https() {
    let mut commands = vec![["telegram", "setup"], ["judge", "test"]];
    if cfg!(feature = "model") {
        commands.push(["model", "pull"]);
    }
    for arguments in commands {
        assert_eq!(asked_of_the_proxy(&arguments), format!("CONNECT {SERVICE} HTTP/1.1"));
    }
}
