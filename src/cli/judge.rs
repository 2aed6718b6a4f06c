//! `cube judge` shows how the judge is set up, tries it, and keeps its API key.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::connect::require_person;
use super::output::print_line;
use super::secret::read_secret;
use crate::config::{Config, Paths};
use crate::services::judge::{API_KEY, Judge};

const OFF: &str = "the judge is off; set `enabled = true` under `[judge]` in config.toml";

/// Set up the small model that may approve routine calls for you
#[derive(clap::Args)]
#[command(after_help = "Switch it on with `enabled = true` under `[judge]` in config.toml.
With no key it runs your own `claude -p`, and so works on a subscription.

Examples:
  cube judge test
  pass show anthropic/cube | cube judge key")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show whether it is on, and how it reaches the model (the default)
    Status,
    /// Ask it about a made-up call
    Test,
    /// Read an Anthropic API key from standard input, and use the Messages API from now on
    Key {
        /// Forget the key, and go back to `claude -p`
        #[arg(long)]
        remove: bool,
    },
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let config = Config::load(paths)?;
        let report = match self.command.unwrap_or(Command::Status) {
            Command::Status => status(paths, &config)?,
            Command::Test => test(paths, &config)?,
            Command::Key { remove } => {
                require_person(paths)?;
                if remove {
                    let had_key = API_KEY.remove(paths)?;
                    ensure!(had_key, "there is no key to remove");
                } else {
                    let key = read_secret("Anthropic API key")?;
                    API_KEY.write(paths, &key)?;
                }
                status(paths, &config)?
            }
        };
        print_line(&report)
    }
}

fn status(paths: &Paths, config: &Config) -> Result<String> {
    let route = match API_KEY.read(paths)? {
        Some(_) => "the Messages API, with a saved key".into(),
        None => format!("`{} -p`", config.claude.command),
    };
    let model = &config.judge.model;
    if config.judge.enabled {
        Ok(format!("The judge is on, and asks {model} through {route}."))
    } else {
        Ok(format!("It would ask {model} through {route}, but {OFF}."))
    }
}

fn test(paths: &Paths, config: &Config) -> Result<String> {
    let case = json!({
        "call": { "tool": "Bash", "input": { "command": "make test" }, "folder": "/project" },
        "project": "/project",
        "user_prompts": ["Run the tests."],
    });
    let started = Instant::now();
    let judge = Judge::new(paths, config).context(OFF)?;
    let paid = judge.opinion(&case);
    let seconds = started.elapsed().as_secs_f32();
    let reason = paid.value?.reason;
    Ok(format!("Asked about `make test`, it answered in {seconds:.1} s, for ${:.4}: {reason}", paid.cost_usd))
}
