//! `cube policy` keeps the plain sentences that the judge reads, and promotes them to rules.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::common::{Database, open_rulebook};
use super::connect::{announce_change, require_person};
use super::output::{Format, print_line, write_json};
use crate::call::{Action, SHELL_TOOL, Suggestion};
use crate::config::{Config, Paths};
use crate::project::Project;
use crate::rulebook::Replay;
use crate::services::judge::Judge;
use crate::services::judge::policies::{self, Policy};
use crate::text::{Named, clip, visible, visible_lines};

const CHANGES_ON_SCREEN: usize = 20;
const SUMMARY_COLUMNS_ON_SCREEN: usize = 100;

/// Tell the judge, in plain sentences, what is fine and what is not
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cube policy add migrations on the dev database are fine
  cube policy add --everywhere never publish a package without me
  cube policy promote 1
  cube policy promote 1 --command 'make migrate' --yes")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Save a policy for this folder's project
    Add {
        #[arg(required = true)]
        text: Vec<String>,
        /// For every project
        #[arg(long)]
        everywhere: bool,
        /// For the project of another folder
        #[arg(long, value_name = "FOLDER", conflicts_with = "everywhere")]
        project: Option<PathBuf>,
    },
    /// Show the policies with their numbers (the default)
    List {
        /// As an array of `number`, `text` and `project`
        #[arg(long)]
        json: bool,
    },
    /// Remove the policy with this number
    Remove { number: usize },
    /// Turn a policy into a rule, after showing what it would have changed in the past
    Promote(Promotion),
}

#[derive(clap::Args)]
struct Promotion {
    number: usize,
    /// The leading words of a command that the rule covers; may be repeated. Left out, the judge proposes them
    #[arg(long = "command", value_name = "WORDS")]
    commands: Vec<String>,
    /// allow, ask or deny [default: allow]
    #[arg(long, requires = "commands")]
    action: Option<Action>,
    /// Add the rule without asking
    #[arg(long, requires = "commands")]
    yes: bool,
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        match self.command.unwrap_or(Command::List { json: false }) {
            Command::List { json } => list(paths, Format::from_json_flag(json)),
            Command::Add { text, everywhere, project } => {
                let folder = if everywhere { None } else { Some(project.unwrap_or(".".into())) };
                add(paths, &text.join(" "), folder.as_deref())
            }
            Command::Remove { number } => remove(paths, number),
            Command::Promote(promotion) => promotion.run(paths),
        }
    }
}

/// Policies are numbered from 1.
fn numbered(paths: &Paths, number: usize) -> Result<Policy> {
    let policies = policies::list(paths)?;
    let policy = number.checked_sub(1).and_then(|index| policies.into_iter().nth(index));
    policy.with_context(|| format!("there is no policy {number}; `cube policy list` shows their numbers"))
}

fn place(paths: &Paths, project: Option<&Path>) -> String {
    match project {
        Some(root) => format!("in {}", visible(&paths.abbreviate(root))),
        None => "everywhere".into(),
    }
}

fn project_root(folder: &Path) -> Result<PathBuf> {
    match folder.canonicalize() {
        Ok(found) if found.is_dir() => Ok(Project::of(&found).root),
        _ => bail!("{} is not a folder", folder.display()),
    }
}

/// Without a folder, the policy holds in every project.
fn add(paths: &Paths, text: &str, folder: Option<&Path>) -> Result<()> {
    require_person(paths)?;
    let project = folder.map(project_root).transpose()?;
    policies::add(paths, text, project.as_deref())?;
    announce_change(paths)?;

    let judge_is_on = Config::load(paths).is_ok_and(|config| config.judge.enabled);
    let caveat = if judge_is_on { "" } else { " Only the judge reads policies, and it is off: see `cube judge`." };
    writeln!(io::stdout(), "Saved, to hold {}.{caveat}", place(paths, project.as_deref()))?;
    Ok(())
}

fn remove(paths: &Paths, number: usize) -> Result<()> {
    // A policy may forbid, so removing one can loosen too.
    require_person(paths)?;
    let policy = numbered(paths, number)?;
    policies::remove(paths, &policy)?;
    announce_change(paths)?;
    print_line(&format!("Removed: {}", policy.text))
}

fn list(paths: &Paths, format: Format) -> Result<()> {
    let policies = policies::list(paths)?;
    let numbered = (1_usize..).zip(&policies);
    let mut stdout = io::stdout().lock();
    if format == Format::Json {
        let rows: Value = numbered
            .map(|(number, policy)| json!({ "number": number, "text": policy.text, "project": policy.project }))
            .collect();
        return write_json(&mut stdout, &rows);
    }
    for (number, policy) in numbered {
        writeln!(stdout, "{number:>3}  {}  ({})", visible(&policy.text), place(paths, policy.project.as_deref()))?;
    }
    if policies.is_empty() && stdout.is_terminal() {
        writeln!(stdout, "No policies yet. Add one with `cube policy add`.")?;
    }
    Ok(())
}

/// The rule that a policy is to become.
struct NewRule {
    action: Action,
    /// The leading words of each command that it covers.
    commands: Vec<String>,
}

impl NewRule {
    fn patterns(&self) -> Vec<Suggestion> {
        let pattern =
            |words: &String| Suggestion { label: "--command".into(), tool: SHELL_TOOL.into(), pattern: words.clone() };
        self.commands.iter().map(pattern).collect()
    }

    /// The options of `cube policy promote` that name this very rule.
    fn options(&self) -> Result<String> {
        let words = self.commands.iter().flat_map(|command| ["--command", command]);
        let commands = shlex::try_join(words)?;
        Ok(format!("--action {} {commands}", self.action))
    }
}

impl Promotion {
    fn run(&self, paths: &Paths) -> Result<()> {
        require_person(paths)?;
        let config = Config::load(paths)?;
        let policy = numbered(paths, self.number)?;
        let rule = self.draft(paths, &config, &policy)?;
        let rulebook = open_rulebook(paths, &config, Database::ReadOnly);
        let yaml = rulebook.project_rule_yaml(&rule.patterns(), rule.action, policy.project.as_deref())?;

        let mut stdout = io::stdout().lock();
        writeln!(stdout, "Policy: {}\n\n{}\n", visible(&policy.text), visible_lines(yaml.trim_end()))?;
        let replay = rulebook.replay(&yaml, &config)?;
        show_replay(&mut stdout, &replay)?;
        if !self.confirm(&rule)? {
            writeln!(stdout, "Nothing was added.")?;
            return Ok(());
        }

        rulebook.append_rule(&yaml)?;
        // A few commands seldom cover all that a policy forbids, so the judge goes on reading that kind.
        let replaces_policy = rule.action == Action::Allow;
        if replaces_policy {
            policies::remove(paths, &policy)?;
        }
        announce_change(paths)?;
        let fate = if replaces_policy { "It replaces the policy" } else { "The policy stays" };
        writeln!(stdout, "Added to {}. {fate}.", paths.abbreviate(&paths.rules_file()))?;
        Ok(())
    }

    /// Takes the rule from the options, or else has the judge propose one.
    fn draft(&self, paths: &Paths, config: &Config, policy: &Policy) -> Result<NewRule> {
        if !self.commands.is_empty() {
            return Ok(NewRule { action: self.action.unwrap_or(Action::Allow), commands: self.commands.clone() });
        }
        let by_hand = "name the commands that it covers with --command";
        let judge = Judge::new(paths, config).with_context(|| format!("the judge is off, so {by_hand}"))?;
        let draft = judge.draft_rule(&policy.text).value.context("the judge could not draft a rule")?;
        ensure!(!draft.commands.is_empty(), "the judge found no rule that says the same as this policy; {by_hand}");
        Ok(NewRule { action: draft.action, commands: draft.commands })
    }

    /// Returns whether the user wants the rule. With no terminal to ask on, it fails and says how to confirm.
    fn confirm(&self, rule: &NewRule) -> Result<bool> {
        if self.yes {
            return Ok(true);
        }
        if !io::stdin().is_terminal() {
            let options = rule.options()?;
            bail!("nothing was added; to confirm, run `cube policy promote {} {options} --yes`", self.number);
        }
        write!(io::stderr(), "Add this rule? [y/N] ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        let answer = answer.trim().to_lowercase();
        Ok(answer == "y" || answer == "yes")
    }
}

fn show_replay(stdout: &mut io::StdoutLock, replay: &Replay) -> Result<()> {
    writeln!(stdout, "{}", replay.summary())?;
    let is_on_screen = stdout.is_terminal();
    let max_rows = if is_on_screen { CHANGES_ON_SCREEN } else { usize::MAX };
    let max_columns = if is_on_screen { SUMMARY_COLUMNS_ON_SCREEN } else { usize::MAX };
    for change in replay.changes.iter().take(max_rows) {
        let past_decision = change.decision.map_or("unanswered", |decision| decision.name());
        let summary = clip(&change.summary, max_columns);
        writeln!(stdout, "  {} → {:<5}  {past_decision:<10}  {summary}", change.before, change.after)?;
    }
    if replay.changes.len() > max_rows {
        writeln!(stdout, "  and {} more", replay.changes.len() - max_rows)?;
    }
    Ok(())
}
