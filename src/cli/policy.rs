//! `cube policy`: the plain sentences that the judge reads, and their promotion to rules.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::connect::{announce_change, require_person};
use super::rules::open_rulebook;
use crate::call::{Action, SHELL_TOOL, Suggestion};
use crate::config::{Config, Paths};
use crate::project::Project;
use crate::rulebook::Replay;
use crate::services::judge::Judge;
use crate::services::judge::policies::{self, Policy};
use crate::text::{Named, clip, visible, visible_lines};

const CHANGES_ON_SCREEN: usize = 20;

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
            Command::List { json } => list(paths, json),
            Command::Add { text, everywhere, project } => {
                add(paths, &text.join(" "), (!everywhere).then(|| project.unwrap_or(".".into())))
            }
            Command::Remove { number } => {
                // A policy may forbid, so removing one can loosen too.
                require_person(paths)?;
                let policy = numbered(paths, number)?;
                policies::remove(paths, &policy)?;
                announce_change(paths)?;
                Ok(writeln!(io::stdout(), "Removed: {}", visible(&policy.text))?)
            }
            Command::Promote(promotion) => promotion.run(paths),
        }
    }
}

fn numbered(paths: &Paths, number: usize) -> Result<Policy> {
    let policy = policies::list(paths)?.into_iter().nth(number.wrapping_sub(1));
    policy.with_context(|| format!("there is no policy {number}; `cube policy list` shows their numbers"))
}

fn place(paths: &Paths, project: Option<&PathBuf>) -> String {
    project.map_or("everywhere".into(), |root| format!("in {}", visible(&paths.abbreviate(root))))
}

fn add(paths: &Paths, text: &str, folder: Option<PathBuf>) -> Result<()> {
    require_person(paths)?;
    let root = |folder: PathBuf| -> Result<PathBuf> {
        let found = folder.canonicalize().ok().filter(|found| found.is_dir());
        Ok(Project::of(&found.with_context(|| format!("{} is not a folder", folder.display()))?).root)
    };
    let project = folder.map(root).transpose()?;
    policies::add(paths, text, project.as_deref())?;
    announce_change(paths)?;
    let judge_is_on = Config::load(paths).is_ok_and(|config| config.judge.enabled);
    let caveat = if judge_is_on { "" } else { " Only the judge reads policies, and it is off: see `cube judge`." };
    Ok(writeln!(io::stdout(), "Saved, to hold {}.{caveat}", place(paths, project.as_ref()))?)
}

fn list(paths: &Paths, json: bool) -> Result<()> {
    let (policies, mut stdout) = (policies::list(paths)?, io::stdout().lock());
    let numbered = policies.iter().zip(1..);
    if json {
        let row = |(it, number): (&Policy, usize)| serde_json::json!({ "number": number, "text": it.text, "project": it.project });
        return Ok(writeln!(stdout, "{}", numbered.map(row).collect::<serde_json::Value>())?);
    }
    for (policy, number) in numbered {
        writeln!(stdout, "{number:>3}  {}  ({})", visible(&policy.text), place(paths, policy.project.as_ref()))?;
    }
    if policies.is_empty() && stdout.is_terminal() {
        writeln!(stdout, "No policies yet. Add one with `cube policy add`.")?;
    }
    Ok(())
}

impl Promotion {
    fn run(&self, paths: &Paths) -> Result<()> {
        require_person(paths)?;
        let (config, policy) = (Config::load(paths)?, numbered(paths, self.number)?);
        let (action, commands) = self.draft(paths, &config, &policy)?;
        let pattern =
            |words: &String| Suggestion { label: "--command".into(), tool: SHELL_TOOL.into(), pattern: words.clone() };
        let patterns: Vec<_> = commands.iter().map(pattern).collect();
        let rulebook = open_rulebook(paths, &config, false);
        let yaml = rulebook.project_rule_yaml(&patterns, action, policy.project.as_deref())?;

        let mut stdout = io::stdout().lock();
        writeln!(stdout, "Policy: {}\n\n{}\n", visible(&policy.text), visible_lines(yaml.trim_end()))?;
        show_replay(&mut stdout, &rulebook.replay(&yaml, &config)?)?;
        if !self.yes && !io::stdin().is_terminal() {
            let flags: Vec<_> = commands.iter().flat_map(|words| ["--command", words]).collect();
            let flags = shlex::try_join(flags)?;
            bail!(
                "nothing was added; to confirm, run `cube policy promote {} --action {action} {flags} --yes`",
                self.number
            );
        }
        if !self.yes && !confirmed()? {
            return Ok(writeln!(stdout, "Nothing was added.")?);
        }
        rulebook.append_rule(&yaml)?;
        // A few commands seldom cover all that a policy forbids, so the judge goes on reading that kind.
        if action == Action::Allow {
            policies::remove(paths, &policy)?;
        }
        announce_change(paths)?;
        let fate = if action == Action::Allow { "It replaces the policy" } else { "The policy stays" };
        Ok(writeln!(stdout, "Added to {}. {fate}.", paths.abbreviate(&paths.rules_file()))?)
    }

    fn draft(&self, paths: &Paths, config: &Config, policy: &Policy) -> Result<(Action, Vec<String>)> {
        if !self.commands.is_empty() {
            return Ok((self.action.unwrap_or(Action::Allow), self.commands.clone()));
        }
        let by_hand = "name the commands that it covers with --command";
        let judge = Judge::new(paths, config).with_context(|| format!("the judge is off, so {by_hand}"))?;
        let draft = judge.draft_rule(&policy.text).value.context("the judge could not draft a rule")?;
        ensure!(!draft.commands.is_empty(), "the judge found no rule that says the same as this policy; {by_hand}");
        Ok((draft.action, draft.commands))
    }
}

fn show_replay(stdout: &mut io::StdoutLock, replay: &Replay) -> Result<()> {
    writeln!(stdout, "{}", replay.summary())?;
    let (rows, columns) = if stdout.is_terminal() { (CHANGES_ON_SCREEN, 100) } else { (usize::MAX, usize::MAX) };
    for change in replay.changes.iter().take(rows) {
        let then = change.decision.map_or("unanswered", |decision| decision.name());
        writeln!(stdout, "  {} → {:<5}  {then:<10}  {}", change.before, change.after, clip(&change.summary, columns))?;
    }
    if replay.changes.len() > rows {
        writeln!(stdout, "  and {} more", replay.changes.len() - rows)?;
    }
    Ok(())
}

fn confirmed() -> Result<bool> {
    write!(io::stderr(), "Add this rule? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
