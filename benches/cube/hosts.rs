//! Echo in a remote pane beside tmux over the same `ssh`, and what ten linked hosts cost this one.

use std::time::Duration;

use crate::figures::{Samples, Scale, Table};
use crate::stopwatch::{PROMPT, Stopwatch};
use crate::support::{Sandbox, Sshd, Wire, eventually_equal, process};
use crate::usage;

const HOSTS: usize = 10;
const SESSIONS_OF_A_HOST: usize = 20;
/// A whole number of keep-alives.
const IDLE_SECONDS: usize = 12;

pub fn run(scale: Scale) {
    remote_echo(scale);
    many_hosts(scale);
}

fn with_prompt() -> Sandbox {
    Sandbox::new().with_env("PS1", format!("{PROMPT} "))
}

fn echoes_in(terminal: &mut Stopwatch, scale: Scale) -> Samples {
    terminal.rest(Duration::from_secs(1));
    terminal.echoes(scale.of(200))
}

fn print_echoes(columns: &[&str], measured: &Samples, base: &Samples) {
    let table = Table::new(columns);
    for percent in [50, 99] {
        let (measured, base) = (measured.percentile(percent), base.percentile(percent));
        table.row(&format!("echo p{percent}"), &[measured, base, measured / base]);
    }
}

fn remote_echo(scale: Scale) {
    let host = with_prompt();
    let sshd = Sshd::start(&host);
    let here = Sandbox::new();
    sshd.add_to(&here, "desk", sshd.port);
    let cube = here.cube_command(&["new", "--host", "desk", "--", "/bin/sh"]);
    let mut tmux = here.command("ssh");
    tmux.args(["-t", "-F"]).arg(sshd.client_config(&here, sshd.port)).args(["host", "tmux -u new /bin/sh"]);

    let mut echoes = [Samples::default(), Samples::default()];
    for _ in 0..scale.of(5) {
        for (command, echoes) in [&cube, &tmux].into_iter().zip(&mut echoes) {
            let mut terminal = Stopwatch::start(command);
            terminal.type_until("", PROMPT);
            echoes.merge(echoes_in(&mut terminal, scale));
        }
    }
    print_echoes(&["over ssh, ms", "cube", "tmux", "cube / tmux"], &echoes[0], &echoes[1]);
}

fn many_hosts(scale: Scale) {
    let hosts: Vec<_> = (0..scale.of(HOSTS)).map(|_| Sandbox::new()).collect();
    let servers: Vec<_> = hosts.iter().map(Sshd::start).collect();
    let wires: Vec<_> = servers.iter().map(|sshd| Wire::to(sshd.port)).collect();
    let (alone, linked) = (with_prompt(), with_prompt());
    for (number, host) in hosts.iter().enumerate() {
        for session in 0..SESSIONS_OF_A_HOST {
            host.open_pane(&format!("session-{session}"), &["cat"]);
        }
        servers[number].add_to(&linked, &format!("host-{number}"), wires[number].port);
    }
    eventually_equal(|| linked.ls().len(), hosts.len() * SESSIONS_OF_A_HOST);

    let mut echoes = [Samples::default(), Samples::default()];
    for _ in 0..scale.of(3) {
        for (sandbox, echoes) in [&linked, &alone].into_iter().zip(&mut echoes) {
            // A server that the terminal started would be ended with it.
            sandbox.cube(&["new", "--detach", "--", "cat"]).success();
            let mut terminal = Stopwatch::start(&sandbox.cube_command(&["new", "--", "/bin/sh"]));
            terminal.type_until("", PROMPT);
            echoes.merge(echoes_in(&mut terminal, scale));
        }
    }
    print_echoes(&["local pane, ms", "10 hosts of 20 sessions", "no host", "ratio"], &echoes[0], &echoes[1]);

    let everyone = process::family(linked.server_pid().unwrap());
    let received = || wires.iter().map(Wire::bytes_from_host).sum::<usize>() as f64;
    std::thread::sleep(Duration::from_secs(1));
    let (used, bytes) = (usage::processor_ms(&everyone), received());
    let idle = Duration::from_secs(scale.of(IDLE_SECONDS) as u64);
    std::thread::sleep(idle);
    let of_one_link_a_minute = 60.0 / idle.as_secs_f64() / hosts.len() as f64;
    let table = Table::new(&["one idle link", "in a minute"]);
    table.row("processor here, with its ssh, ms", &[(usage::processor_ms(&everyone) - used) * of_one_link_a_minute]);
    table.row("bytes received", &[(received() - bytes) * of_one_link_a_minute]);
}
