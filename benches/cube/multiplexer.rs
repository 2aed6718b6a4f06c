//! cube beside tmux and zellij, each hosting one shell: start, echo, flood, memory and idle time.

use std::collections::BTreeSet;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use crate::figures::{Samples, Scale, Table, milliseconds};
use crate::stopwatch::{END_OF_LOG, PROMPT, Stopwatch, build_log};
use crate::support::{Sandbox, cube_program, process};
use crate::usage::{self, Memory};

const FIGURES: [&str; 7] = [
    "start, ms",
    "echo p50, ms",
    "echo p99, ms",
    "flood, MB/s",
    "private memory after the flood, MB",
    "proportional set after the flood, MB",
    "processor in 3 idle s, ms",
];

pub fn run(scale: Scale) {
    let tmux = on_path("tmux").expect("tmux is missing; `make bench` installs it");
    let programs: Vec<_> = [cube_program(), tmux].into_iter().chain(on_path("zellij")).collect();
    let log = build_log(scale.of(200_000));
    let mut results = vec![FIGURES.map(|_| Samples::default()); programs.len()];
    for _ in 0..scale.of(5) {
        for (program, result) in programs.iter().zip(&mut results) {
            result.iter_mut().zip(measure(program, &log, scale)).for_each(|(samples, figure)| samples.push(figure));
        }
    }
    let versions: Vec<_> = programs.iter().map(|program| version(program)).collect();
    let columns = ["median of rounds"].into_iter().chain(versions.iter().map(String::as_str)).chain(["cube / tmux"]);
    let table = Table::new(&columns.collect::<Vec<_>>());
    for (index, name) in FIGURES.iter().enumerate() {
        let mut medians: Vec<_> = results.iter().map(|result| result[index].median()).collect();
        medians.push(medians[0] / medians[1]);
        table.row(name, &medians);
    }
}

fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|program| program.is_file())
}

fn version(program: &Path) -> String {
    let printed = Sandbox::new().command(program).arg("-V").output().unwrap().stdout;
    String::from_utf8_lossy(&printed).trim().into()
}

/// One shell with 10,000 lines of history, which is the default of the other two.
fn one_shell(program: &Path, sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(program);
    if program.ends_with("tmux") {
        let settings = sandbox.write("~/tmux.conf", "set -g history-limit 10000\n");
        command.args(["-u", "-f"]).arg(settings).args(["new", "/bin/sh"]);
    } else if program.ends_with("zellij") {
        let settings = sandbox.write("~/zellij.kdl", "show_release_notes false\nshow_startup_tips false\n");
        command.arg("--config").arg(settings);
    } else {
        command.args(["new", "--", "/bin/sh"]);
    }
    command
}

fn measure(program: &Path, log: &str, scale: Scale) -> [f64; 7] {
    let sandbox = Sandbox::new().with_env("PS1", format!("{PROMPT} "));
    sandbox.write("build.log", log);
    let command = one_shell(program, &sandbox);

    let launched = Instant::now();
    let mut terminal = Stopwatch::start(&command);
    terminal.type_until("", PROMPT);
    let start = milliseconds(launched.elapsed());
    terminal.rest(Duration::from_secs(1));

    let echoes = terminal.echoes(scale.of(200));
    let flooded = Instant::now();
    terminal.type_until("cat build.log\r", END_OF_LOG);
    let rate = log.len() as f64 / 1e6 / flooded.elapsed().as_secs_f64();

    let servers = servers_under(&sandbox.root);
    let everyone: BTreeSet<_> = servers.iter().copied().chain([terminal.pid()]).flat_map(process::family).collect();
    let everyone = Vec::from_iter(everyone);
    terminal.rest(Duration::from_secs(1));
    let used = usage::processor_ms(&everyone);
    terminal.rest(Duration::from_secs(3));
    let idle = (usage::processor_ms(&everyone) - used).max(0.0);
    let private = usage::megabytes(&everyone, Memory::Private);
    let proportional = usage::megabytes(&everyone, Memory::Proportional);

    drop(terminal);
    servers_under(&sandbox.root).into_iter().for_each(process::end_family);
    [start, echoes.median(), echoes.percentile(99), rate, private, proportional, idle]
}

/// Every contender keeps its socket in the sandbox.
fn servers_under(folder: &Path) -> Vec<i32> {
    let within = |entry: fs::DirEntry| match entry.file_type().unwrap() {
        kind if kind.is_dir() => servers_under(&entry.path()),
        kind if kind.is_socket() => Vec::from_iter(process::listener(&entry.path())),
        _ => Vec::new(),
    };
    fs::read_dir(folder).unwrap().flatten().flat_map(within).collect()
}
