//! Reads a token or a key from standard input.
//!
//! As an argument it would show in the shell's history and in the list of processes.

use std::io::{self, BufRead, IsTerminal, Read, Stdin, Write};

use anyhow::{Context, Result, ensure};
use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};

use super::common::BYTE_ORDER_MARK;

const MAX_SECRET_BYTES: usize = 1024;
const UNREADABLE: &str = "cannot read the token";

/// Only a terminal is shown the prompt, and it does not echo what is typed.
pub fn read_secret(prompt: &str) -> Result<String> {
    let stdin = io::stdin();
    let text = if stdin.is_terminal() { read_unechoed(&stdin, prompt)? } else { read_piped(&stdin)? };
    ensure!(text.len() < MAX_SECRET_BYTES, "that is too long to be a token");

    let secret = trimmed(&text);
    ensure!(!secret.is_empty(), "no token was given on standard input");
    let is_plain_word = secret.chars().all(|character| character.is_ascii_graphic());
    ensure!(is_plain_word, "a token is one word of plain characters");
    Ok(secret.into())
}

fn read_unechoed(stdin: &Stdin, prompt: &str) -> Result<String> {
    let original_modes = tcgetattr(stdin)?;
    let mut quiet_modes = original_modes.clone();
    quiet_modes.local_flags.remove(LocalFlags::ECHO);
    quiet_modes.local_flags.insert(LocalFlags::ECHONL);
    tcsetattr(stdin, SetArg::TCSANOW, &quiet_modes)?;
    write!(io::stderr(), "{prompt}: ")?;

    let mut line = String::new();
    let read = bounded(stdin).read_line(&mut line);
    // The echo comes back even if the read failed.
    tcsetattr(stdin, SetArg::TCSANOW, &original_modes)?;
    read.context(UNREADABLE)?;
    Ok(line)
}

/// Reads to the end of the first line that is not blank, as a file may begin with blank lines.
fn read_piped(stdin: &Stdin) -> Result<String> {
    let mut input = bounded(stdin);
    let mut text = String::new();
    while trimmed(&text).is_empty() {
        let bytes_read = input.read_line(&mut text).context(UNREADABLE)?;
        if bytes_read == 0 {
            break;
        }
    }
    Ok(text)
}

fn bounded(stdin: &Stdin) -> impl BufRead {
    stdin.lock().take(MAX_SECRET_BYTES as u64)
}

fn trimmed(text: &str) -> &str {
    text.trim_start_matches(BYTE_ORDER_MARK).trim()
}
