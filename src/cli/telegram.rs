//! `cube telegram` pairs the bot with one person.

use std::io::{self, Write};

use anyhow::{Context, Result, bail, ensure};

use super::connect::{announce_change, require_person};
use super::output::print_line;
use super::secret::read_secret;
use crate::config::{Config, Paths};
use crate::services::telegram::pairing::{self, Invitation, Pairing};
use crate::text::visible;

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
            Command::Status => status(paths)?,
            Command::Test => test(paths)?,
            Command::Remove => remove(paths)?,
        };
        print_line(&report)
    }
}

fn status(paths: &Paths) -> Result<String> {
    let Some(pairing) = Pairing::load(paths)? else { return Ok(format!("{NOT_PAIRED}.")) };
    let config = Config::load(paths)?;
    if config.telegram.enabled {
        Ok(paired(&pairing))
    } else {
        Ok(format!("{} It is switched off by `telegram.enabled`.", paired(&pairing)))
    }
}

fn test(paths: &Paths) -> Result<String> {
    let pairing = Pairing::load(paths)?.context(NOT_PAIRED)?;
    let config = Config::load(paths)?;
    pairing.greet(&config.telegram.api_url, "This is a test from cube.")?;
    Ok(format!("Sent a message to {}.", pairing.name))
}

fn remove(paths: &Paths) -> Result<String> {
    require_person(paths)?;
    let was_paired = pairing::FILE.remove(paths)?;
    ensure!(was_paired, "Telegram is not set up");
    announce_change(paths)?;
    Ok("Removed. To revoke the token too, send /revoke to @BotFather.".into())
}

fn paired(pairing: &Pairing) -> String {
    format!("@{} is paired with {} (user {}).", pairing.bot, pairing.name, pairing.user)
}

fn setup(paths: &Paths) -> Result<String> {
    require_person(paths)?;
    let api_url = Config::load(paths)?.telegram.api_url;
    let token = read_secret("Send /newbot to @BotFather in Telegram, and paste the token that it gives")?;
    // A bot has one stream of updates, so a server that already reads it would get the code before this command did.
    if let Ok(Some(pairing)) = Pairing::load(paths)
        && pairing.token == token
    {
        bail!("{} To pair it anew, first run `cube telegram remove`.", paired(&pairing));
    }
    let invitation = Invitation::new(&api_url, &token)?;
    let bot = visible(&invitation.bot);
    let code = &invitation.code;
    writeln!(io::stdout(), "Open https://t.me/{bot}?start={code} and press Start, or send @{bot} this code: {code}")?;

    let pairing = invitation.wait()?;
    pairing.save(paths)?;
    announce_change(paths)?;
    let greeting = "Paired with cube. Requests come here while you are away. /help lists the commands.";
    pairing.greet(&api_url, greeting).context("paired, but the first message could not be sent")?;
    Ok(paired(&pairing))
}
