//! `cube http`: how the HTTP API stands, its description and its credentials.

use std::io::{self, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::connect::require_person;
use crate::config::{Config, Paths};
use crate::services::http::{self, Credential};
use crate::text::visible;

/// Show whether the HTTP API listens, and print its description or credentials
///
/// The API is off until config.toml has `enabled = true` under `[http]`. It listens on 127.0.0.1 only.
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Examples:
  cube http                     where it listens
  cube http token ask           the bearer token, for a program that asks
  cube http rotate answer       replace the key that signs answers
  cube http openapi > api.json  the description, for a client generator"
)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print the status as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the OpenAPI description
    Openapi,
    /// Print a credential, making it if there is none
    Token {
        #[arg(value_enum, ignore_case = true)]
        credential: Credential,
    },
    /// Replace a credential, and print the new one; the old one stops working at once
    Rotate {
        #[arg(value_enum, ignore_case = true)]
        credential: Credential,
    },
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let printed = match self.command {
            None => status(paths, self.json)?,
            Some(Command::Openapi) => http::description().to_pretty_json()?,
            Some(Command::Token { credential }) => {
                require_person(paths)?;
                credential.read_or_make(paths)?
            }
            Some(Command::Rotate { credential }) => {
                require_person(paths)?;
                credential.rotate(paths)?
            }
        };
        Ok(writeln!(io::stdout(), "{printed}")?)
    }
}

fn status(paths: &Paths, as_json: bool) -> Result<String> {
    let enabled = Config::load(paths)?.http.enabled;
    // Once the server is gone another program may have its port, and must not be sent the token.
    let address = http::address(paths).filter(|_| UnixStream::connect(&paths.socket).is_ok());
    let address = address.filter(|at| TcpStream::connect_timeout(at, Duration::from_secs(2)).is_ok());
    let url = address.map(|address| format!("http://{address}"));
    if as_json {
        return Ok(json!({ "enabled": enabled, "url": url }).to_string());
    }
    let shown = |path| visible(&paths.abbreviate(path)).into_owned();
    let (ask, answer) = (Credential::Ask.file(paths), Credential::Answer.file(paths));
    Ok(match url {
        Some(url) => format!("Listening on {url}\nask token   {}\nanswer key  {}", shown(&ask), shown(&answer)),
        None if enabled => {
            "On, but not listening. `cube status` says whether the server runs, and what is wrong.".into()
        }
        None => {
            format!("Off. To switch it on, put `enabled = true` under `[http]` in {}.", shown(&paths.config_file()))
        }
    })
}
