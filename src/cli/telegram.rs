//! `cube telegram`: pairs the bot with one person.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};

use super::connect::{announce_change, require_person};
use crate::config::{Config, Paths};
use crate::services::telegram::pairing::{self, Invitation, Pairing};
use crate::text::visible;

const MAX_SECRET_BYTES: usize = 1024;
const NOT_PAIRED: &str = "Telegram is not set up; run `cube telegram setup`";

/// Answer requests from your phone, through a Telegram bot of your own
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cube telegram setup
  pass show telegram/cube | cube telegram setup
  cube telegram test")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Read a bot's token from standard input, and pair the bot with you by a one-time code
    Setup,
    /// Show who is paired (the default)
    Status,
    /// Send a message to the paired chat
    Test,
    /// Forget the token and the pairing
    Remove,
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let report = match self.command.unwrap_or(Command::Status) {
            Command::Setup => setup(paths)?,
            Command::Status => match Pairing::load(paths)? {
                Some(pairing) if Config::load(paths)?.telegram.enabled => paired(&pairing),
                Some(pairing) => format!("{} It is switched off by `telegram.enabled`.", paired(&pairing)),
                None => format!("{NOT_PAIRED}."),
            },
            Command::Test => {
                let pairing = Pairing::load(paths)?.context(NOT_PAIRED)?;
                pairing.greet(&Config::load(paths)?.telegram.api_url, "This is a test from cube.")?;
                format!("Sent a message to {}.", pairing.name)
            }
            Command::Remove => {
                require_person(paths)?;
                ensure!(pairing::FILE.remove(paths)?, "Telegram is not set up");
                announce_change(paths)?;
                "Removed. To revoke the token too, send /revoke to @BotFather.".into()
            }
        };
        Ok(writeln!(io::stdout(), "{}", visible(&report))?)
    }
}

fn paired(pairing: &Pairing) -> String {
    format!("@{} is paired with {} (user {}).", pairing.bot, pairing.name, pairing.user)
}

fn setup(paths: &Paths) -> Result<String> {
    require_person(paths)?;
    let api_url = Config::load(paths)?.telegram.api_url;
    let token = read_secret("Send /newbot to @BotFather in Telegram, and paste the token that it gives")?;
    // The server would take the code from under this command, as a bot has one stream of updates.
    if let Ok(Some(pairing)) = Pairing::load(paths)
        && pairing.token == token
    {
        bail!("{} To pair it anew, first run `cube telegram remove`.", paired(&pairing));
    }
    let invitation = Invitation::new(&api_url, &token)?;
    let (bot, code) = (visible(&invitation.bot), &invitation.code);
    writeln!(io::stdout(), "Open https://t.me/{bot}?start={code} and press Start, or send @{bot} this code: {code}")?;

    let pairing = invitation.wait()?;
    pairing.save(paths)?;
    announce_change(paths)?;
    let greeting = "Paired with cube. Requests come here while you are away. /help lists the commands.";
    pairing.greet(&api_url, greeting).context("paired, but the first message could not be sent")?;
    Ok(paired(&pairing))
}

/// A line of standard input, unechoed: an argument would show in the shell's history and the list of processes.
pub(super) fn read_secret(prompt: &str) -> Result<String> {
    let stdin = io::stdin();
    let terminal = stdin.is_terminal().then(|| tcgetattr(&stdin)).transpose()?;
    if let Some(mut quiet) = terminal.clone() {
        quiet.local_flags.remove(LocalFlags::ECHO);
        quiet.local_flags.insert(LocalFlags::ECHONL);
        tcsetattr(&stdin, SetArg::TCSANOW, &quiet)?;
        write!(io::stderr(), "{prompt}: ")?;
    }
    let mut line = String::new();
    let mut input = stdin.lock().take(MAX_SECRET_BYTES as u64);
    let mut read = input.read_line(&mut line);
    // A file may begin with blank lines.
    while terminal.is_none() && matches!(read, Ok(1..)) && line.trim_start_matches('\u{feff}').trim().is_empty() {
        read = input.read_line(&mut line);
    }
    if let Some(terminal) = terminal {
        tcsetattr(&stdin, SetArg::TCSANOW, &terminal)?;
    }
    read.context("cannot read the token")?;
    ensure!(line.len() < MAX_SECRET_BYTES, "that is too long to be a token");
    let secret = line.trim_start_matches('\u{feff}').trim();
    ensure!(!secret.is_empty(), "no token was given on standard input");
    ensure!(secret.chars().all(|it| it.is_ascii_graphic()), "a token is one word of plain characters");
    Ok(secret.into())
}
