//! `cube rules` lists, tries out, proposes, switches and trusts rules.

mod list;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::common::{Database, open_rulebook, row_limit};
use super::connect::{announce_change, require_person};
use super::output::{Format, print_line, write_json};
use crate::call::Action;
use crate::config::{Config, Paths, parse};
use crate::gate::{PACKS, Pack, RuleSet, built_in};
use crate::project::Project;
use crate::rulebook::{Candidate, Replay, Rulebook, Switch};
use crate::text::{count, visible, visible_lines};

/// How many of the latest calls `suggest` looks at, and `test` too unless it is told otherwise.
const HISTORY: usize = 10_000;

/// List, try out, switch and trust rules
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cube rules list
  cube rules enable edits build     let project edits, builds and tests run
  cube rules suggest > new.yaml     rules for what you keep approving
  cube rules test --add new.yaml    what they would have changed
  cube rules trust                  let this project's .cube/rules.yaml loosen")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the rules and packs that bear on this folder (the default)
    List {
        /// Print an array of JSON objects
        #[arg(long)]
        json: bool,
    },
    /// Replay the history with FILE in place of your rules.yaml, and show which decisions would change
    Test {
        file: PathBuf,
        /// Add FILE to your rules instead
        #[arg(long)]
        add: bool,
        /// How many of the latest calls to replay; 0 replays them all
        #[arg(long, default_value_t = HISTORY)]
        limit: usize,
        /// Print a line of JSON for each change
        #[arg(long)]
        json: bool,
    },
    /// Print rules for what you keep approving and have never denied
    Suggest {
        /// How many approvals a pattern needs
        #[arg(long, default_value_t = 3, value_name = "N")]
        min: usize,
    },
    /// Switch on packs (confined, edits, build, git), or built-in rules that were off
    Enable {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
    /// Switch off packs or built-in rules
    Disable {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
    /// Trust a project's rules as they are now, so that they can also loosen
    Trust { folder: Option<PathBuf> },
    /// Take that trust back
    Untrust { folder: Option<PathBuf> },
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let config = Config::load(paths)?;
        let command = self.command.unwrap_or(Command::List { json: false });
        let database = match command {
            Command::Trust { .. } | Command::Untrust { .. } => Database::Writable,
            _ => Database::ReadOnly,
        };
        let rulebook = open_rulebook(paths, &config, database);
        match command {
            Command::List { json } => list::print(&rulebook, &project(None)?, Format::from_json_flag(json)),
            Command::Test { file, add, limit, json } => {
                let candidate = if add { Candidate::JoinsUsersRules } else { Candidate::ReplacesUsersRules };
                let replay = replay(&rulebook, &config, &file, candidate, row_limit(limit))?;
                print_replay(&replay, Format::from_json_flag(json))
            }
            Command::Suggest { min } => print_lines(&suggest(&rulebook, &config, min)?),
            Command::Enable { names } => print_lines(&switch(&rulebook, paths, &names, Switch::On)?),
            Command::Disable { names } => print_lines(&switch(&rulebook, paths, &names, Switch::Off)?),
            Command::Trust { folder } => print_lines(&trust(&rulebook, paths, &project(folder)?)?),
            Command::Untrust { folder } => print_lines(&untrust(&rulebook, paths, &project(folder)?)?),
        }
    }
}

fn print_lines(lines: &[String]) -> Result<()> {
    for line in lines {
        print_line(line)?;
    }
    Ok(())
}

fn project(folder: Option<PathBuf>) -> Result<Project> {
    let folder = folder.unwrap_or_else(|| ".".into());
    let found = folder.canonicalize().with_context(|| format!("cannot find {}", folder.display()))?;
    Ok(Project::of(&found))
}

fn replay(rulebook: &Rulebook, config: &Config, file: &Path, candidate: Candidate, limit: usize) -> Result<Replay> {
    let text = parse::read(file)?.with_context(|| format!("there is no file {}", file.display()))?;
    rulebook.replay_file(&text, file, candidate, limit, config)
}

fn print_replay(replay: &Replay, format: Format) -> Result<()> {
    let mut out = io::stdout().lock();
    if format == Format::Json {
        for change in &replay.changes {
            write_json(&mut out, change)?;
        }
        return Ok(());
    }
    for change in &replay.changes {
        let mut call = format!("{} {}", change.tool, change.summary);
        if let Some(rule) = &change.rule {
            call.push_str(&format!("  [{rule}]"));
        }
        writeln!(out, "{:>6}  {:<5} → {:<5}  {}", change.id, change.before, change.after, visible(&call))?;
    }
    writeln!(out, "{}", replay.summary())?;
    Ok(())
}

/// Returns the lines of a file of rules.
fn suggest(rulebook: &Rulebook, config: &Config, at_least: usize) -> Result<Vec<String>> {
    let proposals = rulebook.proposals(at_least.max(1), HISTORY, config)?;
    if proposals.is_empty() {
        return Ok(vec![format!("# Nothing that still asks has been approved {} or more.", count(at_least, "time"))]);
    }
    let mut lines = vec!["rules:".to_owned()];
    for proposal in proposals {
        let yaml = rulebook.project_rule_yaml(&[proposal.pattern], Action::Allow, proposal.project.as_deref())?;
        lines.push(format!("  # approved {}, never denied", count(proposal.approvals, "time")));
        // Each proposal is a document of its own, so its opening `rules:` is left out.
        lines.extend(visible_lines(&yaml).lines().skip(1).map(str::to_owned));
    }
    Ok(lines)
}

fn switch(rulebook: &Rulebook, paths: &Paths, names: &[String], position: Switch) -> Result<Vec<String>> {
    for name in names {
        check_switch(paths, name, position)?;
    }
    let report = switch_each(rulebook, names, position);
    // The server is told even after a failure, as the names before it have been switched.
    announce_change(paths)?;
    report
}

/// Fails if the name is unknown, or if the switch would loosen the gate and the caller is an agent.
fn check_switch(paths: &Paths, name: &str, position: Switch) -> Result<()> {
    let is_pack = Pack::named(name).is_ok();
    if !is_pack && RuleSet::built_in_name(name).is_err() {
        let packs = PACKS.iter().map(|pack| pack.name);
        let rules = built_in().iter().map(|rule| rule.name());
        bail!("`{name}` is not a pack or a built-in rule; {}", parse::hint(name, packs.chain(rules)));
    }
    // Packs allow calls, and built-in rules hold them back.
    let loosens = match position {
        Switch::On => is_pack,
        Switch::Off => !is_pack,
    };
    if loosens {
        require_person(paths)?;
    }
    Ok(())
}

fn switch_each(rulebook: &Rulebook, names: &[String], position: Switch) -> Result<Vec<String>> {
    let state = match position {
        Switch::On => "on",
        Switch::Off => "off",
    };
    let mut report = Vec::new();
    for name in names {
        if let Ok(pack) = Pack::named(name) {
            match position {
                Switch::On => rulebook.enable_pack(name)?,
                Switch::Off => rulebook.disable_pack(name)?,
            }
            report.push(format!("The pack `{}` is {state}: {}.", pack.name, pack.about));
        } else {
            rulebook.switch_built_in(name, position)?;
            report.push(format!("The rule `{name}` is {state}."));
        }
    }
    Ok(report)
}

fn trust(rulebook: &Rulebook, paths: &Paths, project: &Project) -> Result<Vec<String>> {
    require_person(paths)?;
    let trusted = rulebook.trust(project)?;
    ensure!(!trusted.is_empty(), "there is no .cube/rules.yaml in {}", project.worktree.display());
    announce_change(paths)?;

    let mut report = Vec::new();
    for (file, loosenings) in trusted {
        let effect = if loosenings.is_empty() { "It loosens nothing." } else { "It:" };
        report.push(format!("Trusted {} until it changes. {effect}", paths.abbreviate(&file)));
        for loosening in loosenings {
            report.push(format!("  {loosening}"));
        }
    }
    Ok(report)
}

fn untrust(rulebook: &Rulebook, paths: &Paths, project: &Project) -> Result<Vec<String>> {
    let files = rulebook.untrust(project)?;
    announce_change(paths)?;
    if files.is_empty() {
        return Ok(vec!["Nothing was trusted in this project.".into()]);
    }
    Ok(files.iter().map(|file| format!("No longer trusted: {}", paths.abbreviate(file))).collect())
}
