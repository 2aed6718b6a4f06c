//! `cube rules`: lists, tries out, proposes, switches and trusts rules.

mod list;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::audit::write_json;
use super::connect::{announce_change, require_person};
use crate::audit::Audit;
use crate::call::Action;
use crate::config::{Config, Paths, parse};
use crate::gate::{PACKS, Pack, RuleSet, built_in};
use crate::project::Project;
use crate::rulebook::Rulebook;
use crate::text::{count, visible, visible_lines};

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
    /// Switch on packs (edits, build, git), or built-in rules that were off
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

/// A rulebook over the user's database, which is neither made nor changed unless `writes`.
pub fn open_rulebook(paths: &Paths, config: &Config, writes: bool) -> Rulebook {
    let database = config.database(paths);
    let audit = if writes { Audit::new(database) } else { Audit::read_only(database) };
    Rulebook::new(paths.clone(), Some(Arc::new(audit)), crate::agent::rules())
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let config = Config::load(paths)?;
        let command = self.command.unwrap_or(Command::List { json: false });
        let rulebook =
            open_rulebook(paths, &config, matches!(command, Command::Trust { .. } | Command::Untrust { .. }));
        let report = match command {
            Command::List { json } => return list::print(&rulebook, &project(None)?, json),
            Command::Test { file, add, limit, json } => return test(&rulebook, &config, &file, add, limit, json),
            Command::Suggest { min } => suggest(&rulebook, &config, min)?,
            Command::Enable { names } => switch(&rulebook, paths, &names, true)?,
            Command::Disable { names } => switch(&rulebook, paths, &names, false)?,
            Command::Trust { folder } => trust(&rulebook, paths, &project(folder)?)?,
            Command::Untrust { folder } => {
                let files = rulebook.untrust(&project(folder)?)?;
                announce_change(paths)?;
                let lines: Vec<_> =
                    files.iter().map(|it| format!("No longer trusted: {}", paths.abbreviate(it))).collect();
                if lines.is_empty() { vec!["Nothing was trusted in this project.".into()] } else { lines }
            }
        };
        Ok(report.iter().try_for_each(|line| writeln!(io::stdout(), "{}", visible(line)))?)
    }
}

fn project(folder: Option<PathBuf>) -> Result<Project> {
    let folder = folder.unwrap_or_else(|| ".".into());
    Ok(Project::of(&folder.canonicalize().with_context(|| format!("cannot find {}", folder.display()))?))
}

fn test(rulebook: &Rulebook, config: &Config, file: &Path, add: bool, limit: usize, json: bool) -> Result<()> {
    let text = parse::read(file)?.with_context(|| format!("there is no file {}", file.display()))?;
    let limit = if limit == 0 { usize::MAX } else { limit };
    let replay = rulebook.replay_file(&text, file, !add, limit, config)?;
    let mut out = io::stdout().lock();
    for change in &replay.changes {
        if json {
            write_json(&mut out, change)?;
            continue;
        }
        let rule = change.rule.as_ref().map_or(String::new(), |rule| format!("  [{rule}]"));
        let call = format!("{} {}{rule}", change.tool, change.summary);
        writeln!(out, "{:>6}  {:<5} → {:<5}  {}", change.id, change.before, change.after, visible(&call))?;
    }
    if !json {
        writeln!(out, "{}", replay.summary())?;
    }
    Ok(())
}

/// The lines of a file of rules.
fn suggest(rulebook: &Rulebook, config: &Config, at_least: usize) -> Result<Vec<String>> {
    let proposals = rulebook.proposals(at_least.max(1), HISTORY, config)?;
    if proposals.is_empty() {
        return Ok(vec![format!("# Nothing that still asks has been approved {} or more.", count(at_least, "time"))]);
    }
    let mut lines = vec!["rules:".to_owned()];
    for proposal in proposals {
        let yaml = rulebook.project_rule_yaml(&[proposal.pattern], Action::Allow, proposal.project.as_deref())?;
        lines.push(format!("  # approved {}, never denied", count(proposal.approvals, "time")));
        lines.extend(visible_lines(&yaml).lines().skip(1).map(str::to_owned));
    }
    Ok(lines)
}

fn switch(rulebook: &Rulebook, paths: &Paths, names: &[String], on: bool) -> Result<Vec<String>> {
    for name in names {
        let is_pack = Pack::named(name).is_ok();
        if !is_pack && RuleSet::built_in_name(name).is_err() {
            let known: Vec<_> = PACKS.iter().map(|it| it.name).chain(built_in().iter().map(|it| it.name())).collect();
            bail!("`{name}` is not a pack or a built-in rule; {}", parse::hint(name, known));
        }
        if is_pack == on {
            require_person(paths)?;
        }
    }
    let state = if on { "on" } else { "off" };
    let switch_one = |name: &String| match Pack::named(name) {
        Ok(pack) => {
            if on { rulebook.enable_pack(name) } else { rulebook.disable_pack(name) }?;
            Ok(format!("The pack `{}` is {state}: {}.", pack.name, pack.about))
        }
        Err(_) => rulebook.switch_built_in(name, on).map(|()| format!("The rule `{name}` is {state}.")),
    };
    let report = names.iter().map(switch_one).collect();
    announce_change(paths)?;
    report
}

fn trust(rulebook: &Rulebook, paths: &Paths, project: &Project) -> Result<Vec<String>> {
    require_person(paths)?;
    let trusted = rulebook.trust(project)?;
    ensure!(!trusted.is_empty(), "there is no .cube/rules.yaml in {}", project.worktree.display());
    announce_change(paths)?;
    let describe = |(file, loosenings): (PathBuf, Vec<String>)| {
        let effect = if loosenings.is_empty() { "It loosens nothing." } else { "It:" };
        let heading = format!("Trusted {} until it changes. {effect}", paths.abbreviate(&file));
        [heading].into_iter().chain(loosenings.into_iter().map(|line| format!("  {line}")))
    };
    Ok(trusted.into_iter().flat_map(describe).collect())
}
