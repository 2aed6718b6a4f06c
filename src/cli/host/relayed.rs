//! Runs a subcommand that reads a host's own files, such as `cube audit`, on that host. What it prints stays text.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::thread;

use anyhow::{Context, Result, ensure};

use crate::cli::connect::require_person;
use crate::config::Paths;
use crate::remote::ssh::{self, Prompts};
use crate::remote::{HostList, foreign};
use crate::text::visible;

const LONGEST_LINE: u64 = 8 << 20;
const MOST_ERROR_BYTES: u64 = 64 << 10;

pub fn each_line(
    paths: &Paths,
    host: &str,
    arguments: &[&str],
    mut take: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    require_person(paths)?;
    let hosts = HostList::load(paths)?;
    let script = ssh::cube_script(hosts.get(host)?, arguments)?;
    let mut ssh = ssh::running(hosts.get(host)?, Prompts::Refused, &script)?;
    let mut ssh =
        ssh.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().context("cannot run ssh")?;
    let (output, errors) = ssh.stdout.take().zip(ssh.stderr.take()).context("ssh has no output")?;
    let errors = thread::spawn(move || io::read_to_string(errors.take(MOST_ERROR_BYTES)));

    let mut output = BufReader::new(output);
    let mut line = Vec::new();
    while (&mut output).take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
        take(String::from_utf8_lossy(&line).trim_end_matches('\n'))?;
        line.clear();
    }
    let errors = errors.join().ok().and_then(Result::ok).unwrap_or_default();
    let last_words = foreign::line(errors.lines().last().unwrap_or_default().trim_start_matches("cube: "));
    ensure!(ssh.wait()?.success(), "{host}: {last_words}");
    Ok(())
}

pub fn print(paths: &Paths, host: &str, arguments: &[&str]) -> Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    each_line(paths, host, arguments, |line| {
        // A tab does no harm in a terminal, and a patch needs it as it is.
        let pieces: Vec<_> = line.split('\t').map(visible).collect();
        Ok(writeln!(out, "{}", pieces.join("\t"))?)
    })?;
    Ok(out.flush()?)
}
