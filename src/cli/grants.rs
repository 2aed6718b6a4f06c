//! `cube grants`: lists and revokes what was allowed from the overlay.

use std::io::{self, Write};

use anyhow::{Result, ensure};

use super::audit::write_json;
use super::connect::announce_change;
use super::rules::open_rulebook;
use crate::audit::Audit;
use crate::call::Scope;
use crate::config::{Config, Paths};
use crate::rulebook::Grant;
use crate::text::{count, visible};

/// List or revoke the grants made with "allow similar"
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Examples:
  cube grants
  cube grants revoke 3 4
  cube grants revoke --all"
)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: List,
}

#[derive(clap::Args)]
struct List {
    /// Print an array of JSON objects
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the grants, oldest first (the default)
    List(List),
    /// Take grants back, at once
    Revoke {
        #[arg(required_unless_present = "all", value_name = "ID")]
        ids: Vec<i64>,
        /// Revoke every grant
        #[arg(long, conflicts_with = "ids")]
        all: bool,
    },
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let config = Config::load(paths)?;
        let grants = open_rulebook(paths, &config, false).grants()?;
        let mut out = io::stdout().lock();
        match self.command.unwrap_or(Command::List(self.list)) {
            Command::List(List { json: true }) => write_json(&mut out, &grants)?,
            Command::List(_) if grants.is_empty() => writeln!(out, "No grants. `s` in the overlay makes one.")?,
            Command::List(_) => {
                writeln!(out, "{:>4}  {:<16}  {:<7}  ALLOWS", "ID", "MADE", "SCOPE")?;
                grants.iter().try_for_each(|grant| writeln!(out, "{}", row(grant, paths)))?;
            }
            Command::Revoke { ids, all } => {
                for id in &ids {
                    ensure!(grants.iter().any(|grant| grant.id == *id), "there is no grant {id}; see `cube grants`");
                }
                let audit = Audit::new(config.database(paths));
                let chosen: Vec<_> = grants.iter().filter(|grant| all || ids.contains(&grant.id)).collect();
                let revoked = chosen.iter().try_for_each(|grant| audit.revoke_grant(grant.id).map(drop));
                announce_change(paths)?;
                revoked?;
                writeln!(out, "Revoked {}.", count(chosen.len(), "grant"))?;
            }
        }
        Ok(())
    }
}

fn row(grant: &Grant, paths: &Paths) -> String {
    let made = grant.created.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string();
    let place = match (&grant.project, grant.scope) {
        (Some(project), Scope::Session) => format!("  (one session in {})", paths.abbreviate(project)),
        (Some(project), _) => format!("  (in {})", paths.abbreviate(project)),
        (None, _) => String::new(),
    };
    format!("{:>4}  {made}  {:<7}  {}{}", grant.id, grant.scope, visible(&grant.allows), visible(&place))
}
