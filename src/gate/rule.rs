//! One rule, checked and compiled, and the parts of a call that it applies to.

use std::iter;
use std::path::PathBuf;

use anyhow::{Error, Result, bail, ensure};

use super::context::{changed_files, touched_files};
use super::format::{List, RuleAction, RuleSpec};
use super::pattern::{
    CommandPattern, FieldPattern, Fit, FurtherWords, PathPattern, Stance, has_barred_word, has_only_flags, stays_within,
};
use super::tools::is_other_name_of_tool;
use super::{MatchContext, is_same_tool, openings};
use crate::call::{Action, Class, Endpoint};
use crate::shell::{Part, PartKind, Word};

const COMMON_TOOLS: &[&str] = &["Bash", "Read", "Write", "Edit", "Grep", "Glob", "WebFetch", "WebSearch"];
const COMMON_FIELDS: &[&str] = &["command", "file_path", "notebook_path"];

/// An allow rule is asked what it [`covers`](Self::covers), and an ask or deny rule what it
/// [`catches`](Self::catches). A condition that was left out has no patterns, and holds.
#[derive(Debug, Clone)]
pub struct Rule {
    pub spec: RuleSpec,
    pub action: Action,
    /// `file:line`, or which grant it is.
    pub source: String,
    commands: Vec<CommandPattern>,
    arguments: Vec<PathPattern>,
    classes: Vec<Class>,
    paths: Vec<PathPattern>,
    changes: Vec<PathPattern>,
    folders: Vec<PathPattern>,
    projects: Vec<PathPattern>,
    fields: Vec<FieldPattern>,
}

impl Rule {
    pub fn new(spec: RuleSpec, source: String) -> Result<Self> {
        let action = Action::from(spec.action);
        let stance = if action == Action::Allow { Stance::Loosen } else { Stance::Tighten };
        check(&spec, stance)?;
        Ok(Self {
            commands: command_patterns(&spec, stance)?,
            arguments: path_patterns(&spec.arguments, stance)?,
            classes: classes(&spec.class)?,
            paths: path_patterns(&spec.path, stance)?,
            changes: path_patterns(&spec.changes, stance)?,
            folders: path_patterns(&spec.folder, stance)?,
            projects: path_patterns(&spec.project, stance)?,
            fields: field_patterns(&spec, stance)?,
            action,
            source,
            spec,
        })
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// Whether what it allows must run inside the walls.
    pub fn confines(&self) -> bool {
        self.spec.action == RuleAction::Confine
    }

    /// The action, as a file of rules spells it.
    pub fn action_name(&self) -> &'static str {
        if self.confines() { "confine" } else { self.action.into() }
    }

    /// Whether its openings hold for the call. Those of a rule with no condition but `project` hold for every call.
    pub(super) fn opens_walls_for(&self, context: &MatchContext) -> bool {
        if !self.confines() {
            return false;
        }
        if !chooses_calls(&self.spec) {
            return self.concerns_project(context);
        }
        context.parts.iter().any(|part| self.covers(part, context))
    }

    /// Whether it is about a host, and this is one of its hosts.
    pub(super) fn names_host(&self, endpoint: &Endpoint, context: &MatchContext) -> bool {
        self.concerns_project(context) && self.spec.hosts.iter().any(|pattern| endpoint.matches(pattern))
    }

    /// The conditions and openings, on one line.
    pub fn conditions(&self) -> String {
        let spec = &self.spec;
        let command_key = if spec.exact { "exactly" } else { "command" };
        let lists = [
            ("tool", &spec.tool),
            (command_key, &spec.command),
            ("unless", &spec.unless),
            ("flags", &spec.flags),
            ("arguments", &spec.arguments),
            ("class", &spec.class),
            ("path", &spec.path),
            ("changes", &spec.changes),
            ("folder", &spec.folder),
            ("project", &spec.project),
        ];

        let mut conditions = Vec::new();
        for (key, list) in lists.into_iter().chain(openings::lists(spec)) {
            if !list.is_empty() {
                conditions.push(format!("{key}: {}", list.0.join(", ")));
            }
        }
        for (field, patterns) in spec.fields.iter().flatten() {
            let texts: Vec<&str> = patterns.iter().map(|written| written.pattern.as_str()).collect();
            conditions.push(format!("{field}: {}", texts.join(", ")));
        }
        if let Some(guard) = spec.guard {
            conditions.push(format!("guard: {guard}"));
        }
        if let Some(cost) = &spec.cost {
            if cost.models.is_empty() {
                conditions.push("cost: by estimate".to_owned());
            } else {
                conditions.push(format!("cost: {}, or by estimate", cost.models.0.join(", ")));
            }
        }
        conditions.join("; ")
    }

    /// Whether this allow rule covers all that a part does.
    pub fn covers(&self, part: &Part, context: &MatchContext) -> bool {
        self.concerns_call(context)
            && self.takes_class(part.class)
            && self.covers_removal(part)
            && if self.confines() { self.may_confine(part) } else { self.covers_hosts(part, context) }
            && self.covers_words(part, context)
            && self.matches_fields(part, context)
            && self.covers_files(part, context)
            && all_within(&self.folders, working_folder(part, context).iter(), context)
    }

    /// A rule about edits lets a patch delete a file only if it names that class.
    fn covers_removal(&self, part: &Part) -> bool {
        let is_removal = part.kind == PartKind::FileTool && part.class == Class::Delete;
        !is_removal || self.classes.contains(&Class::Delete)
    }

    /// The walls do not keep git from throwing work away, so a rule must name such a command to cover it.
    fn may_confine(&self, part: &Part) -> bool {
        let discards_work = part.needs.writes_git && part.class == Class::Delete;
        let only_opens =
            !chooses_calls(&self.spec) && openings::lists(&self.spec).iter().any(|(_, list)| !list.is_empty());
        !only_opens && (!discards_work || !self.commands.is_empty())
    }

    /// Checks `hosts`. A rule about a host does not cover what a client would do on this machine besides.
    fn covers_hosts(&self, part: &Part, context: &MatchContext) -> bool {
        if self.spec.hosts.is_empty() {
            return true;
        }
        let needs = &part.needs;
        let is_plain = needs.keeps_to_hosts && part.altered_by.is_empty() && part.class != Class::Delete;
        let stays_in_project = changed_files(part).all(|file| context.checkout_of(file).is_some());
        let are_all_named = !needs.hosts.is_empty() && needs.hosts.iter().all(|host| self.names_host(host, context));
        is_plain && stays_in_project && are_all_named
    }

    /// Checks `command`, and then `unless`, `flags` and `arguments`.
    fn covers_words(&self, part: &Part, context: &MatchContext) -> bool {
        let is_covered =
            |words: &[Word]| any_or_none(&self.commands, |command| command.covers(part, words, context.home));
        let significant = self.significant_words(part);
        let words = if is_covered(&significant) {
            &significant
        } else if is_covered(&part.words) {
            &part.words
        } else {
            return false;
        };

        let implied = part.implied_words.iter().map(|text| Word { text: text.clone(), resolved: true });
        let with_implied: Vec<Word> = words.iter().cloned().chain(implied).collect();
        if self.spec.unless.iter().any(|barred| has_barred_word(&with_implied, barred)) {
            return false;
        }

        let is_new_file =
            |name: &str| part.folder.as_ref().is_some_and(|folder| !context.surroundings.exists(&folder.join(name)));
        if !self.spec.flags.is_empty() && !has_only_flags(words, &self.spec.flags, is_new_file) {
            return false;
        }

        self.arguments.is_empty() || stays_within(part, &self.arguments, context)
    }

    /// A rule that checks the folder has no need of the words that choose it: `git -C app add` is `git add` there.
    fn significant_words(&self, part: &Part) -> Vec<Word> {
        let checks_folder = !self.folders.is_empty();
        let mut words = Vec::new();
        for (index, word) in part.words.iter().enumerate() {
            if checks_folder && part.folder_words.contains(&index) {
                continue;
            }
            words.push(word.clone());
        }
        words
    }

    /// Checks `path` and `changes`.
    fn covers_files(&self, part: &Part, context: &MatchContext) -> bool {
        if self.paths.is_empty() && self.changes.is_empty() {
            return true;
        }

        // What is copied over a whole checkout can include its hooks and settings.
        let is_a_checkout = |path: &PathBuf| context.checkout_of(path) == Some(path);
        if part.unlisted_changes || changed_files(part).any(is_a_checkout) {
            return false;
        }

        // Files alone say nothing of what else a program does with them, such as send them away.
        let names_the_command = !self.commands.is_empty() || !self.fields.is_empty();
        let is_only_a_file = matches!(part.kind, PartKind::FileTool | PartKind::Redirect);
        if !names_the_command && !is_only_a_file {
            return false;
        }

        all_within(&self.paths, touched_files(part), context) && all_within(&self.changes, changed_files(part), context)
    }

    /// Whether it could cover a part of this class.
    pub(super) fn takes_class(&self, class: Class) -> bool {
        any_or_none(&self.classes, |known| *known == class)
    }

    /// The index of each part that meets the conditions of this ask or deny rule, but for `guard` and `cost`.
    pub(super) fn catches(&self, context: &MatchContext) -> Vec<(usize, Fit)> {
        if !self.concerns_call(context) {
            return Vec::new();
        }

        let mut caught = Vec::new();
        let mut caught_but_for_fields = Vec::new();
        for (index, part) in context.parts.iter().enumerate() {
            let fit = self.fit(part, context);
            if fit == Fit::No {
                continue;
            }
            let mut with_wrapped = iter::once(part).chain(&part.wrapped);
            if with_wrapped.any(|part| self.matches_fields(part, context)) {
                caught.push((index, fit));
            } else {
                caught_but_for_fields.push((index, fit));
            }
        }

        // A pattern can span several parts, as `curl .* \| sh` does.
        if caught.is_empty() && self.fields.iter().any(|field| field.matches_call(context)) {
            return caught_but_for_fields;
        }
        caught
    }

    /// The best fit of the part itself and of the commands that it wraps.
    fn fit(&self, part: &Part, context: &MatchContext) -> Fit {
        let mut best = self.own_fit(part, context);
        for inner in &part.wrapped {
            best = best.max(self.fit(inner, context));
        }
        best
    }

    /// A part fits a condition as well as it fits its best pattern, and the rule as well as its worst condition.
    fn own_fit(&self, part: &Part, context: &MatchContext) -> Fit {
        let by_command = best_fit(&self.commands, |command| command.catches(part, context.home));
        let may_run_in = |pattern: &PathPattern| {
            working_folder(part, context).is_none_or(|folder| pattern.matches(&folder, context))
        };
        if by_command == Fit::No || !self.takes_class(part.class) || !any_or_none(&self.folders, may_run_in) {
            return Fit::No;
        }
        if !self.spec.hosts.is_empty() && !part.needs.hosts.iter().any(|host| self.names_host(host, context)) {
            return Fit::No;
        }

        let by_path = best_fit(&self.paths, |pattern| {
            let by_reading = pattern.is_read_by(part, context);
            by_reading.max(pattern.is_changed_by(part, context))
        });
        let by_change = best_fit(&self.changes, |pattern| pattern.is_changed_by(part, context));
        by_command.min(by_path).min(by_change)
    }

    fn matches_fields(&self, part: &Part, context: &MatchContext) -> bool {
        any_or_none(&self.fields, |field| field.matches_part(part, context))
    }

    /// Checks `tool` and `project`, which are the same for every part.
    fn concerns_call(&self, context: &MatchContext) -> bool {
        let tools = &self.spec.tool;
        let is_its_tool = tools.is_empty() || tools.names().any(|tool| self.names_tool(tool, context));
        is_its_tool && self.concerns_project(context)
    }

    fn concerns_project(&self, context: &MatchContext) -> bool {
        any_or_none(&self.projects, |project| self.is_its_project(project, context))
    }

    fn names_tool(&self, name: &str, context: &MatchContext) -> bool {
        if is_same_tool(name, context.call) {
            return true;
        }
        self.stops_calls() && is_other_name_of_tool(name, context.call)
    }

    /// In a rule that stops calls, the folder of a worktree, or one inside the project, means that place.
    fn is_its_project(&self, project: &PathPattern, context: &MatchContext) -> bool {
        if project.matches(&context.project.root, context) {
            return true;
        }
        self.stops_calls() && project.matches(&context.surroundings.resolve(&context.call.cwd), context)
    }

    fn stops_calls(&self) -> bool {
        self.action != Action::Allow
    }
}

/// Where a part runs, if that is known.
fn working_folder(part: &Part, context: &MatchContext) -> Option<PathBuf> {
    match part.kind {
        PartKind::Command | PartKind::Redirect => part.folder.clone(),
        _ => Some(context.surroundings.resolve(&context.call.cwd)),
    }
}

/// A condition that was left out holds.
fn any_or_none<T>(patterns: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    patterns.is_empty() || patterns.iter().any(matches)
}

/// A condition that was left out fits.
fn best_fit<T>(patterns: &[T], fit: impl FnMut(&T) -> Fit) -> Fit {
    patterns.iter().map(fit).max().unwrap_or(Fit::Yes)
}

/// Whether there is at least one path, and each matches a pattern. A condition that was left out holds.
fn all_within<'a>(patterns: &[PathPattern], paths: impl Iterator<Item = &'a PathBuf>, context: &MatchContext) -> bool {
    if patterns.is_empty() {
        return true;
    }
    let mut paths = paths.peekable();
    if paths.peek().is_none() {
        return false;
    }
    paths.all(|path| patterns.iter().any(|pattern| pattern.matches(path, context)))
}

fn command_patterns(spec: &RuleSpec, stance: Stance) -> Result<Vec<CommandPattern>> {
    let further_words = if spec.exact { FurtherWords::Forbidden } else { FurtherWords::Allowed };
    let mut patterns = Vec::new();
    for text in spec.command.iter() {
        patterns.extend(CommandPattern::all_in(text, further_words, stance)?);
    }
    Ok(patterns)
}

fn path_patterns(list: &List, stance: Stance) -> Result<Vec<PathPattern>> {
    list.iter().map(|text| PathPattern::new(text, stance)).collect()
}

fn classes(list: &List) -> Result<Vec<Class>> {
    list.names().map(|name| name.parse().map_err(Error::msg)).collect()
}

fn field_patterns(spec: &RuleSpec, stance: Stance) -> Result<Vec<FieldPattern>> {
    let mut compiled = Vec::new();
    for (field, patterns) in spec.fields.iter().flatten() {
        for pattern in patterns {
            compiled.push(FieldPattern::new(field, pattern, stance)?);
        }
    }
    Ok(compiled)
}

/// Whether it has a condition that tells one call of a project from another.
fn chooses_calls(spec: &RuleSpec) -> bool {
    let lists = [&spec.tool, &spec.command, &spec.class, &spec.path, &spec.changes, &spec.folder];
    lists.iter().any(|list| !list.is_empty()) || spec.fields.is_some() || spec.guard.is_some()
}

/// Refuses a rule that would silently mean more, or less, than it seems to.
fn check(spec: &RuleSpec, stance: Stance) -> Result<()> {
    ensure!(!spec.name.trim().is_empty(), "a rule needs a name");

    openings::check(spec)?;
    let has_opening = openings::lists(spec).iter().any(|(_, list)| !list.is_empty());
    let has_condition = chooses_calls(spec) || !spec.project.is_empty() || has_opening;
    ensure!(has_condition, "it has no condition; to match every call, write `tool: \"*\"`");
    ensure!(!spec.exact || !spec.command.is_empty(), "`exact` needs a `command`");

    check_keys_suit_action(spec, stance)?;

    let threshold = spec.cost.as_ref().and_then(|cost| cost.threshold_usd);
    ensure!(threshold.is_none_or(|dollars| dollars >= 0.0), "`threshold_usd` must be 0 or more");
    for project in spec.project.iter() {
        ensure!(project.starts_with(['/', '~']), "the project `{project}` must start with `/` or `~/`");
    }

    check_tools(spec)?;
    check_fields(spec)
}

fn check_keys_suit_action(spec: &RuleSpec, stance: Stance) -> Result<()> {
    match stance {
        Stance::Tighten => {
            for (key, list) in [("unless", &spec.unless), ("flags", &spec.flags), ("arguments", &spec.arguments)] {
                ensure!(list.is_empty(), "`{key}` needs the action allow");
            }
        }
        Stance::Loosen => {
            ensure!(spec.guard.is_none() && spec.cost.is_none(), "`guard` and `cost` need the action ask or deny");
        }
    }
    Ok(())
}

fn check_tools(spec: &RuleSpec) -> Result<()> {
    let is_allowed = |character: char| character.is_alphanumeric() || "_-.*".contains(character);
    for tool in spec.tool.names() {
        let is_name = !tool.is_empty() && tool.chars().all(is_allowed);
        ensure!(is_name, "`{tool}` is not a tool's name, such as `Bash`");
        refuse_typo(tool, COMMON_TOOLS)?;
    }
    Ok(())
}

fn check_fields(spec: &RuleSpec) -> Result<()> {
    let Some(fields) = &spec.fields else { return Ok(()) };
    let is_complete = !fields.is_empty() && !fields.values().any(Vec::is_empty);
    ensure!(is_complete, "`match` needs a field with a pattern");

    // An MCP tool names its fields as it likes.
    if spec.tool.names().any(|tool| tool.starts_with("mcp__")) {
        return Ok(());
    }
    for field in fields.keys() {
        refuse_typo(field, COMMON_FIELDS)?;
    }
    Ok(())
}

/// Any name may be a tool's or a field's, but one that is a single keystroke from a common name is a typo.
fn refuse_typo(name: &str, common: &[&str]) -> Result<()> {
    if name.contains('*') {
        return Ok(());
    }
    for known in common {
        if strsim::osa_distance(&name.to_lowercase(), &known.to_lowercase()) == 1 {
            bail!("`{name}` is not known here; did you mean `{known}`?");
        }
    }
    Ok(())
}
