//! `cube grants` lists and revokes what was allowed from the overlay.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use jiff::tz::TimeZone;

use super::common::{Database, open_rulebook};
use super::connect::announce_change;
use super::output::{Format, print_json, print_line};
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
        let grants = open_rulebook(paths, &config, Database::ReadOnly).grants()?;
        match self.command.unwrap_or(Command::List(self.list)) {
            Command::List(List { json }) => list(paths, &grants, Format::from_json_flag(json)),
            Command::Revoke { ids, all } => {
                for id in &ids {
                    let exists = grants.iter().any(|grant| grant.id == *id);
                    ensure!(exists, "there is no grant {id}; see `cube grants`");
                }
                let chosen: Vec<_> = grants.iter().filter(|grant| all || ids.contains(&grant.id)).collect();
                revoke(paths, &config, &chosen)
            }
        }
    }
}

fn list(paths: &Paths, grants: &[Grant], format: Format) -> Result<()> {
    if format == Format::Json {
        return print_json(&grants);
    }
    if grants.is_empty() {
        return print_line("No grants. `s` in the overlay makes one.");
    }
    let mut out = io::stdout().lock();
    writeln!(out, "{:>4}  {:<16}  {:<7}  ALLOWS", "ID", "MADE", "SCOPE")?;
    for grant in grants {
        writeln!(out, "{}", row(grant, paths))?;
    }
    Ok(())
}

fn revoke(paths: &Paths, config: &Config, grants: &[&Grant]) -> Result<()> {
    let audit = Audit::new(config.database(paths));
    let revoked = revoke_each(&audit, grants);
    // The server is told even after a failure, as the grants before it are gone.
    announce_change(paths)?;
    revoked?;
    print_line(&format!("Revoked {}.", count(grants.len(), "grant")))
}

fn revoke_each(audit: &Audit, grants: &[&Grant]) -> Result<()> {
    for grant in grants {
        audit.revoke_grant(grant.id)?;
    }
    Ok(())
}

fn row(grant: &Grant, paths: &Paths) -> String {
    let made = grant.created.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string();
    let place = match (&grant.project, grant.scope) {
        (Some(project), Scope::Turn | Scope::Hour | Scope::Session) => {
            format!("  (one session in {})", paths.abbreviate(project))
        }
        (Some(project), _) => format!("  (in {})", paths.abbreviate(project)),
        (None, _) => String::new(),
    };
    format!("{:>4}  {made}  {:<7}  {}{}", grant.id, grant.scope, visible(&grant.allows), visible(&place))
}
