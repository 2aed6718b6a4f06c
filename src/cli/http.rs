//! `cube http` says whether the HTTP API listens, and prints its description and its credentials.

use std::io::{self, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::connect::require_person;
use super::output::Format;
use crate::config::{Config, Paths};
use crate::services::http::{self, Credential};
use crate::text::visible;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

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
            None => status(paths, Format::from_json_flag(self.json))?,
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
        writeln!(io::stdout(), "{printed}")?;
        Ok(())
    }
}

fn status(paths: &Paths, format: Format) -> Result<String> {
    let enabled = Config::load(paths)?.http.enabled;
    let url = listening_url(paths);
    if format == Format::Json {
        return Ok(json!({ "enabled": enabled, "url": url }).to_string());
    }

    let shown = |path: &Path| visible(&paths.abbreviate(path)).into_owned();
    if let Some(url) = url {
        let ask_file = shown(&Credential::Ask.file(paths));
        let answer_file = shown(&Credential::Answer.file(paths));
        return Ok(format!("Listening on {url}\nask token   {ask_file}\nanswer key  {answer_file}"));
    }
    if enabled {
        return Ok("On, but not listening. `cube status` says whether the server runs, and what is wrong.".into());
    }
    let config_file = shown(&paths.config_file());
    Ok(format!("Off. To switch it on, put `enabled = true` under `[http]` in {config_file}."))
}

fn listening_url(paths: &Paths) -> Option<String> {
    let address = http::address(paths)?;
    // Once the server is gone another program may have its port, and must not be sent the token.
    let server_runs = UnixStream::connect(&paths.socket).is_ok();
    if !server_runs {
        return None;
    }
    let port_is_open = TcpStream::connect_timeout(&address, CONNECT_TIMEOUT).is_ok();
    port_is_open.then(|| format!("http://{address}"))
}
