//! One rule, checked and compiled, and the parts of a call that it applies to.

use std::path::PathBuf;

use anyhow::{Error, Result, bail, ensure};

use super::format::{List, RuleSpec};
use super::pattern::{
    CommandPattern, FieldPattern, Fit, PathPattern, Stance, has_barred_word, has_only_flags, stays_within,
};
use super::tools::is_other_name_of_tool;
use super::{MatchContext, context, is_same_tool};
use crate::call::{Action, Class};
use crate::shell::{Part, PartKind, Word};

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
        let places = |list: &List| list.iter().map(|text| PathPattern::new(text, stance)).collect::<Result<_>>();
        let fields = spec.fields.iter().flatten().flat_map(|(field, patterns)| {
            patterns.iter().map(move |pattern| FieldPattern::new(field, pattern, stance))
        });
        let mut commands = Vec::new();
        for text in spec.command.iter() {
            commands.extend(CommandPattern::all_in(text, spec.exact, stance)?);
        }
        Ok(Self {
            commands,
            arguments: places(&spec.arguments)?,
            classes: spec.class.names().map(str::parse).collect::<Result<_, _>>().map_err(Error::msg)?,
            paths: places(&spec.path)?,
            changes: places(&spec.changes)?,
            folders: places(&spec.folder)?,
            projects: places(&spec.project)?,
            fields: fields.collect::<Result<_>>()?,
            action,
            source,
            spec,
        })
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// The conditions, on one line.
    pub fn conditions(&self) -> String {
        let spec = &self.spec;
        let lists = [
            ("tool", &spec.tool),
            (if spec.exact { "exactly" } else { "command" }, &spec.command),
            ("unless", &spec.unless),
            ("flags", &spec.flags),
            ("arguments", &spec.arguments),
            ("class", &spec.class),
            ("path", &spec.path),
            ("changes", &spec.changes),
            ("folder", &spec.folder),
            ("project", &spec.project),
        ];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(key, list)| (key, list.0.join(", ")));
        let fields = spec.fields.iter().flatten().map(|(field, patterns)| {
            (field.as_str(), patterns.iter().map(|spec| spec.pattern.as_str()).collect::<Vec<_>>().join(", "))
        });
        let guard = spec.guard.map(|guard| ("guard", guard.to_string()));
        let cost = spec.cost.as_ref().map(|cost| match cost.models.0.as_slice() {
            [] => ("cost", "by estimate".to_owned()),
            models => ("cost", format!("{}, or by estimate", models.join(", "))),
        });
        let all = lists.chain(fields).chain(guard).chain(cost);
        all.map(|(key, values)| format!("{key}: {values}")).collect::<Vec<_>>().join("; ")
    }

    /// Whether this allow rule covers all that a part does.
    pub fn covers(&self, part: &Part, scene: &MatchContext) -> bool {
        let names_the_command = !self.commands.is_empty() || !self.fields.is_empty();
        let names_files = !self.paths.is_empty() || !self.changes.is_empty();
        // Files alone say nothing of what else a program does with them, such as send them away.
        let is_only_a_file = matches!(part.kind, PartKind::FileTool | PartKind::Redirect);
        // What is copied over a whole checkout can include its hooks and settings.
        let is_a_checkout = |path: &PathBuf| scene.checkout_of(path) == Some(path);
        let has_listed_all = || !part.unlisted_changes && !context::changes(part).any(is_a_checkout);
        self.concerns(scene)
            && self.has_class(part)
            && self.covers_words(part, scene)
            && any_or_none(&self.fields, |field| field.matches_part(part, scene))
            && (!names_files || (has_listed_all() && (names_the_command || is_only_a_file)))
            && all_within(&self.paths, context::paths(part), scene)
            && all_within(&self.changes, context::changes(part), scene)
            && all_within(&self.folders, folder(part, scene).iter(), scene)
    }

    fn covers_words(&self, part: &Part, scene: &MatchContext) -> bool {
        // A rule that checks the folder has no need of the words that choose it: `git -C app add` is `git add` there.
        let is_own = |index: &usize| self.folders.is_empty() || !part.folder_words.contains(index);
        let own_words: Vec<Word> =
            (0..part.words.len()).filter(is_own).map(|index| part.words[index].clone()).collect();
        let covers = |words: &[Word]| any_or_none(&self.commands, |command| command.covers(part, words, scene.home));
        let Some(words) = [&own_words, &part.words].into_iter().find(|words| covers(words)) else { return false };

        let is_new_file =
            |name: &str| part.folder.as_ref().is_some_and(|it| !scene.surroundings.exists(&it.join(name)));
        let implied = part.implied_words.iter().map(|text| Word { text: text.clone(), resolved: true });
        let with_implied: Vec<Word> = words.iter().cloned().chain(implied).collect();
        !self.spec.unless.iter().any(|barred| has_barred_word(&with_implied, barred))
            && (self.spec.flags.is_empty() || has_only_flags(words, &self.spec.flags, is_new_file))
            && (self.arguments.is_empty() || stays_within(part, &self.arguments, scene))
    }

    /// Whether it could cover a part of this class.
    pub(super) fn takes_class(&self, class: Class) -> bool {
        any_or_none(&self.classes, |known| *known == class)
    }

    /// The parts that meet the conditions of this ask or deny rule, but for `guard` and `cost`.
    pub(super) fn catches(&self, scene: &MatchContext) -> Vec<(usize, Fit)> {
        if !self.concerns(scene) {
            return Vec::new();
        }
        let in_field = |part: &Part| {
            let mut with_wrapped = [part].into_iter().chain(&part.wrapped);
            with_wrapped.any(|part| any_or_none(&self.fields, |field| field.matches_part(part, scene)))
        };
        let fitting =
            scene.parts.iter().map(|part| self.fit(part, scene)).enumerate().filter(|(_, fit)| *fit > Fit::No);
        let (named, others): (Vec<_>, Vec<_>) = fitting.partition(|(index, _)| in_field(&scene.parts[*index]));
        // A pattern can span several parts, as `curl .* \| sh` does.
        if named.is_empty() && self.fields.iter().any(|field| field.matches_call(scene)) { others } else { named }
    }

    fn fit(&self, part: &Part, scene: &MatchContext) -> Fit {
        let wrapped = part.wrapped.iter().map(|inner| self.fit(inner, scene));
        wrapped.fold(self.own_fit(part, scene), Fit::max)
    }

    fn own_fit(&self, part: &Part, scene: &MatchContext) -> Fit {
        let by_command =
            self.commands.iter().map(|command| command.catches(part, scene.home)).max().unwrap_or(Fit::Yes);
        let is_in_folder = |it: &PathPattern| folder(part, scene).is_none_or(|folder| it.matches(&folder, scene));
        if by_command == Fit::No || !self.has_class(part) || !any_or_none(&self.folders, is_in_folder) {
            return Fit::No;
        }
        let by_path = self.paths.iter().map(|it| it.is_read_by(part, scene).max(it.is_changed_by(part, scene))).max();
        let by_change = self.changes.iter().map(|it| it.is_changed_by(part, scene)).max();
        [by_path, by_change].into_iter().flatten().fold(by_command, Fit::min)
    }

    fn concerns(&self, scene: &MatchContext) -> bool {
        (self.spec.tool.is_empty() || self.spec.tool.names().any(|tool| self.names_tool(tool, scene)))
            && any_or_none(&self.projects, |project| self.is_its_project(project, scene))
    }

    fn names_tool(&self, name: &str, scene: &MatchContext) -> bool {
        is_same_tool(name, scene.call) || self.action != Action::Allow && is_other_name_of_tool(name, scene.call)
    }

    /// In a rule that stops calls, the folder of a worktree, or one inside the project, means that place.
    fn is_its_project(&self, project: &PathPattern, scene: &MatchContext) -> bool {
        let is_here = || project.matches(&scene.surroundings.resolve(&scene.call.cwd), scene);
        project.matches(&scene.project.root, scene) || self.action != Action::Allow && is_here()
    }

    fn has_class(&self, part: &Part) -> bool {
        self.takes_class(part.class)
    }
}

/// Where a part runs, if that is known.
fn folder(part: &Part, scene: &MatchContext) -> Option<PathBuf> {
    match part.kind {
        PartKind::Command | PartKind::Redirect => part.folder.clone(),
        _ => Some(scene.surroundings.resolve(&scene.call.cwd)),
    }
}

/// A condition that was left out holds.
fn any_or_none<T>(patterns: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    patterns.is_empty() || patterns.iter().any(matches)
}

fn all_within<'a>(patterns: &[PathPattern], paths: impl Iterator<Item = &'a PathBuf>, scene: &MatchContext) -> bool {
    let mut paths = paths.peekable();
    patterns.is_empty()
        || (paths.peek().is_some() && paths.all(|path| patterns.iter().any(|pattern| pattern.matches(path, scene))))
}

/// Refuses a rule that would silently mean more, or less, than it seems to.
fn check(spec: &RuleSpec, stance: Stance) -> Result<()> {
    ensure!(!spec.name.trim().is_empty(), "a rule needs a name");
    let lists = [&spec.tool, &spec.command, &spec.class, &spec.path, &spec.changes, &spec.folder, &spec.project];
    let has_condition = lists.iter().any(|list| !list.is_empty()) || spec.fields.is_some() || spec.guard.is_some();
    ensure!(has_condition, "it has no condition; to match every call, write `tool: \"*\"`");
    ensure!(!spec.exact || !spec.command.is_empty(), "`exact` needs a `command`");
    for (key, list) in [("unless", &spec.unless), ("flags", &spec.flags), ("arguments", &spec.arguments)] {
        ensure!(list.is_empty() || stance == Stance::Loosen, "`{key}` needs the action allow");
    }
    let only_tightens = spec.guard.is_some() || spec.cost.is_some();
    ensure!(stance == Stance::Tighten || !only_tightens, "`guard` and `cost` need the action ask or deny");
    let threshold = spec.cost.as_ref().and_then(|cost| cost.threshold_usd);
    ensure!(threshold.is_none_or(|dollars| dollars >= 0.0), "`threshold_usd` must be 0 or more");
    if let Some(project) = spec.project.iter().find(|project| !project.starts_with(['/', '~'])) {
        bail!("the project `{project}` must start with `/` or `~/`");
    }
    for tool in spec.tool.names() {
        let is_name = |character: char| character.is_alphanumeric() || "_-.*".contains(character);
        ensure!(!tool.is_empty() && tool.chars().all(is_name), "`{tool}` is not a tool's name, such as `Bash`");
        refuse_slip(tool, &["Bash", "Read", "Write", "Edit", "Grep", "Glob", "WebFetch", "WebSearch"])?;
    }
    let Some(fields) = &spec.fields else { return Ok(()) };
    ensure!(!fields.is_empty() && !fields.values().any(Vec::is_empty), "`match` needs a field with a pattern");
    if spec.tool.names().any(|tool| tool.starts_with("mcp__")) {
        return Ok(());
    }
    fields.keys().try_for_each(|field| refuse_slip(field, &["command", "file_path", "notebook_path"]))
}

/// Any name may be a tool's or a field's, but one a single keystroke from a common name is a slip.
fn refuse_slip(name: &str, common: &[&str]) -> Result<()> {
    let is_near = |known: &&&str| strsim::osa_distance(&name.to_lowercase(), &known.to_lowercase()) == 1;
    match common.iter().find(is_near).filter(|_| !name.contains('*')) {
        Some(known) => bail!("`{name}` is not known here; did you mean `{known}`?"),
        None => Ok(()),
    }
}
