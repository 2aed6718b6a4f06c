//! Turns a pattern that a person chose, and perhaps edited, into a rule.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::format::{List, RuleAction, RuleSpec};
use super::{Rule, is_same_tool};
use crate::call::{Action, Call, Class, Suggestion};
use crate::shell::{self, Context, MAIN_BRANCHES};
use crate::text::Named;

const MAX_PATTERN_BYTES: usize = 1000;
const EDITING_TOOLS: &str = "Write|Edit";
const READING_TOOLS: &str = "Read|Grep|Glob";

/// The kinds of pattern, named by their labels.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Form {
    #[strum(serialize = "commands that start with")]
    Prefix,
    #[strum(serialize = "changes in the project by")]
    ProjectChanges,
    #[strum(serialize = "reads by")]
    ReadsBy,
    #[strum(serialize = "the exact command")]
    Exact,
    #[strum(serialize = "redirects to")]
    Redirect,
    #[strum(serialize = "edits under")]
    Edits,
    #[strum(serialize = "reads under")]
    Reads,
    #[strum(serialize = "calls of the tool")]
    Tool,
}

impl Form {
    pub fn suggest(self, pattern: impl Into<String>) -> Suggestion {
        let pattern = pattern.into();
        let tool = match self {
            Self::Edits => EDITING_TOOLS,
            Self::Reads => READING_TOOLS,
            Self::Tool => &pattern,
            _ => "Bash",
        };
        Suggestion { label: self.name().into(), tool: tool.into(), pattern }
    }

    /// A script that makes its own pattern need not know the labels.
    fn of(suggestion: &Suggestion) -> Self {
        suggestion.label.parse().unwrap_or(match suggestion.tool.split('|').next() {
            Some("Bash" | "Monitor") => Self::Prefix,
            Some("Write" | "Edit") => Self::Edits,
            Some("Read" | "Grep" | "Glob") => Self::Reads,
            _ => Self::Tool,
        })
    }
}

impl Suggestion {
    /// The rule that the pattern stands for. An allow rule comes with the limits that its label implies.
    pub fn to_rule(&self, action: Action, context: &Context) -> Result<Rule> {
        let (form, allows) = (Form::of(self), action == Action::Allow);
        let pattern = self.pattern.trim();
        let pattern = pattern.strip_suffix('…').or(pattern.strip_suffix(" ...")).unwrap_or(pattern).trim_end();
        ensure!(!pattern.is_empty(), "the pattern is empty");
        ensure!(pattern.len() <= MAX_PATTERN_BYTES, "a pattern can be at most {MAX_PATTERN_BYTES} bytes long");
        let mut spec = RuleSpec {
            name: format!("{form} {pattern}"),
            action: match action {
                Action::Allow => RuleAction::Allow,
                Action::Ask => RuleAction::Ask,
                Action::Deny => RuleAction::Deny,
                Action::Pass => bail!("a rule can allow, ask or deny, but not pass"),
            },
            tool: List::of(form.suggest(pattern).tool),
            ..RuleSpec::default()
        };
        match form {
            Form::Prefix | Form::ProjectChanges | Form::ReadsBy | Form::Exact => spec.command = List::of(pattern),
            Form::Redirect | Form::Edits => spec.changes = List::of(pattern),
            Form::Reads => spec.path = List::of(pattern),
            Form::Tool => {
                let is_meant = |tool: &str| {
                    let call = Call { tool: tool.into(), ..Call::shell("", "") };
                    spec.tool.names().any(|name| is_same_tool(name, &call))
                };
                let is_too_wide = allows && ["Bash", "Monitor", "Write", "Edit"].into_iter().any(is_meant);
                ensure!(!is_too_wide, "`{pattern}` would allow every command or edit");
            }
        }
        spec.exact = form == Form::Exact;
        if allows && !spec.command.is_empty() {
            limit_command(&mut spec, form, pattern, context)?;
        }
        Rule::new(spec, String::new())
    }
}

fn limit_command(spec: &mut RuleSpec, form: Form, pattern: &str, context: &Context) -> Result<()> {
    let program = pattern.split_whitespace().next().unwrap_or_default();
    ensure!(!program.starts_with('*'), "a pattern must start with a program's name");
    let parts = shell::analyse(pattern, context).parts;
    let at_least = |floor| parts.iter().map(|part| part.class).fold(floor, Class::max);
    let ceiling = match form {
        Form::ReadsBy => Class::Read,
        // A bare `cargo` only prints its help, but whoever allows it means its subcommands.
        Form::Prefix if program == pattern => at_least(Class::Exec),
        // `git checkout` must not cover `git checkout -- .`, nor `sed` a script that runs commands.
        _ => at_least(Class::Update),
    };
    if form != Form::Exact && ceiling != Class::Delete {
        let classes: Vec<_> = Class::ALL.iter().filter(|class| **class <= ceiling).map(|class| class.name()).collect();
        spec.class = List::of(classes.join("|"));
    }
    // A bare `git push` pushes whatever is checked out, which may be main by the next call.
    let implied: Vec<&String> = parts.iter().flat_map(|part| &part.implied_words).collect();
    if !implied.is_empty() && !implied.iter().any(|branch| MAIN_BRANCHES.contains(&branch.as_str())) {
        spec.unless = List(MAIN_BRANCHES.map(str::to_owned).to_vec());
    }
    if form == Form::ProjectChanges {
        spec.changes = List::of("./");
    }
    // Elsewhere the same words name other files. A session in the home folder has no project to be held to.
    if form == Form::Exact && !context.paths.home.starts_with(context.project) {
        spec.folder = List::of("./");
    }
    Ok(())
}

impl RuleSpec {
    /// The same rule, for one project only.
    pub fn only_in(self, project: &Path) -> Self {
        Self { project: List::of(globset::escape(&project.to_string_lossy())), ..self }
    }
}
