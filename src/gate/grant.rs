//! Turns a pattern that a person chose, and perhaps edited, into a rule.

use anyhow::{Result, bail, ensure};

use super::format::{List, RuleAction, RuleSpec};
use super::{Rule, is_same_tool};
use crate::call::{Action, Call, Class, Suggestion};
use crate::shell::{self, Context, MAIN_BRANCHES, Part};
use crate::text::Named;

const MAX_PATTERN_BYTES: usize = 1000;
const EDITING_TOOLS: &str = "Write|Edit";
const CONNECTING_TOOLS: &str = "Bash|Network";
const READING_TOOLS: &str = "Read|Grep|Glob";

/// The kinds of pattern, named by their labels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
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
    #[strum(serialize = "calls of the MCP server")]
    Server,
    #[strum(serialize = "connections to")]
    Host,
    #[strum(serialize = "confined commands may read")]
    Opening,
}

impl Form {
    pub fn suggest(self, pattern: impl Into<String>) -> Suggestion {
        let pattern = pattern.into();
        let tool = match self {
            Self::Edits => EDITING_TOOLS,
            Self::Reads => READING_TOOLS,
            Self::Tool | Self::Server => &pattern,
            Self::Host => CONNECTING_TOOLS,
            _ => "Bash",
        };
        Suggestion { label: self.name().into(), tool: tool.into(), pattern }
    }

    /// Goes by the tool if the label is unknown, because a script that makes its own pattern need not know the labels.
    fn of(suggestion: &Suggestion) -> Self {
        if let Ok(form) = suggestion.label.parse() {
            return form;
        }
        let first_tool = suggestion.tool.split('|').next();
        match first_tool {
            Some("Bash" | "Monitor") => Self::Prefix,
            Some("Write" | "Edit") => Self::Edits,
            Some("Read" | "Grep" | "Glob") => Self::Reads,
            _ => Self::Tool,
        }
    }
}

/// The rule that a pattern stands for. An allow rule comes with the limits that its label implies.
pub fn rule_from(suggestion: &Suggestion, action: Action, context: &Context) -> Result<Rule> {
    let form = Form::of(suggestion);
    let pattern = without_ellipsis(&suggestion.pattern);
    ensure!(!pattern.is_empty(), "the pattern is empty");
    ensure!(pattern.len() <= MAX_PATTERN_BYTES, "a pattern can be at most {MAX_PATTERN_BYTES} bytes long");

    let mut spec = RuleSpec {
        name: format!("{form} {pattern}"),
        action: rule_action(action)?,
        tool: List::of(form.suggest(pattern).tool),
        exact: form == Form::Exact,
        ..RuleSpec::default()
    };
    let allows = action == Action::Allow;
    match form {
        Form::Prefix | Form::ProjectChanges | Form::ReadsBy | Form::Exact => spec.command = List::of(pattern),
        Form::Redirect | Form::Edits => spec.changes = List::of(pattern),
        Form::Reads => spec.path = List::of(pattern),
        Form::Host => spec.hosts = List::of(pattern),
        Form::Opening => {
            ensure!(allows, "an opening can only be allowed");
            spec.action = RuleAction::Confine;
            spec.tool = List::default();
            spec.reads = List::of(pattern);
        }
        Form::Tool | Form::Server => {
            let is_too_wide = allows && names_shell_or_editor(&spec.tool);
            ensure!(!is_too_wide, "`{pattern}` would allow every command or edit");
        }
    }
    if allows && !spec.command.is_empty() {
        limit_command(&mut spec, form, pattern, context)?;
    }
    Rule::new(spec, String::new())
}

/// People end a pattern with `…` to say that more may follow.
fn without_ellipsis(pattern: &str) -> &str {
    let pattern = pattern.trim();
    let shortened = pattern.strip_suffix('…').or(pattern.strip_suffix(" ..."));
    shortened.unwrap_or(pattern).trim_end()
}

fn rule_action(action: Action) -> Result<RuleAction> {
    match action {
        Action::Allow => Ok(RuleAction::Allow),
        Action::Ask => Ok(RuleAction::Ask),
        Action::Deny => Ok(RuleAction::Deny),
        Action::Pass => bail!("a rule can allow, ask or deny, but not pass"),
    }
}

fn names_shell_or_editor(tools: &List) -> bool {
    ["Bash", "Monitor", "Write", "Edit"].into_iter().any(|tool| {
        let call = Call { tool: tool.into(), ..Call::shell("", "") };
        tools.names().any(|name| is_same_tool(name, &call))
    })
}

/// Keeps an allow rule for a command from covering worse than its pattern shows.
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
        spec.class = classes_up_to(ceiling);
    }

    // A bare `git push` pushes whatever is checked out, which may be main by the next call.
    if implies_only_side_branches(&parts) {
        spec.unless = List(MAIN_BRANCHES.map(str::to_owned).to_vec());
    }
    if form == Form::ProjectChanges {
        spec.changes = List::of("./");
    }

    // Elsewhere the same words name other files. A session in the home folder has no project to be held to.
    let has_project = !context.paths.home.starts_with(context.project);
    if form == Form::Exact && has_project {
        spec.folder = List::of("./");
    }
    Ok(())
}

fn classes_up_to(ceiling: Class) -> List {
    let classes = Class::ALL.iter().filter(|class| **class <= ceiling);
    let names: Vec<_> = classes.map(|class| class.name()).collect();
    List::of(names.join("|"))
}

/// Whether the parts imply a branch that they do not name, and no such branch is a main one.
fn implies_only_side_branches(parts: &[Part]) -> bool {
    let implied: Vec<&String> = parts.iter().flat_map(|part| &part.implied_words).collect();
    let implies_main = implied.iter().any(|branch| MAIN_BRANCHES.contains(&branch.as_str()));
    !implied.is_empty() && !implies_main
}
