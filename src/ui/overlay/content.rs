//! The words that the card and the sheet say about a request.

use std::sync::Arc;

use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use serde_json::Value;

use super::{Item, Look};
use crate::call::{Action, Call, Question, Request};
use crate::text::clip;
use crate::ui::diff::SHOWN_FIELDS;
use crate::ui::pager::Pager;
use crate::ui::theme::Theme;

/// Class, who asks and the tool; then the project, unless the session is named after it.
pub fn title(item: &Item, theme: &Theme, columns: u16) -> Line<'static> {
    let request = &item.request;
    let subagent = item.preview.subagent.as_ref().map(|kind| format!(" › {}", clip(kind, 16))).unwrap_or_default();
    let project = request.project.file_name().unwrap_or_default().to_string_lossy();
    let place = if request.session.starts_with(&*project) { String::new() } else { format!(" · in {project}") };
    let rest = format!("{}{subagent} · {}{place}", request.session, request.call.tool);
    let rest = clip(&rest, usize::from(columns).saturating_sub(22));
    let rest = Span::styled(format!("  {rest} "), theme.base().add_modifier(Modifier::BOLD));
    Line::from(vec![" ".into(), theme.class_label(request.verdict.class), rest])
}

pub fn countdown(request: &Request, look: &Look) -> Line<'static> {
    let Some(deadline) = request.deadline else { return Line::default() };
    let seconds = deadline.duration_since(look.clock).as_secs_f64().max(0.0).round() as u64;
    let style = if seconds <= 30 { look.theme.bad() } else { look.theme.base() };
    Line::styled(format!(" {}:{:02} ", seconds / 60, seconds % 60), style)
}

/// What arrives after the request does: what would be removed, the model's guess and the judge's note.
pub fn remarks(request: &Request, theme: &Theme) -> Vec<(Style, String)> {
    let removal = request.removal.as_ref().map(|removal| (theme.bad(), format!("Would remove: {removal}")));
    let guess = request.guess.as_ref().map(|guess| match (guess.sure, guess.classification) {
        (true, class) => (theme.class(class), format!("Model: probably {class}, {:.2}", guess.confidence)),
        (false, _) => (theme.muted(), "Model: unsure".into()),
    });
    let judge = request.judge_note.as_ref().map(|note| (theme.muted(), format!("Judge: {note}")));
    [removal, guess, judge].into_iter().flatten().collect()
}

/// The texts of a call that are as long as its input, and so are made before it reaches the event loop.
#[derive(Debug, Clone)]
pub struct Texts {
    /// A file that is edited inside the folder is named from there.
    pub summary: Arc<str>,
    /// Each with its name.
    pub other_fields: Vec<Arc<str>>,
    /// For a tool with no main field the summary is the whole input, which reads better field by field.
    summary_is_input: bool,
    input: Arc<str>,
}

impl Texts {
    pub fn of(call: &Call, diff: Option<&str>) -> Self {
        let summary = call.summary();
        // A command's description is the agent's own claim, and changes nothing about what runs.
        let is_shown = |name: &str, value: &Value| match call.shell_command() {
            Some(_) => matches!(name, "command" | "description" | "timeout"),
            None => diff.is_some() && (SHOWN_FIELDS.contains(&name) || *value == false) || *value == *summary,
        };
        let with_name = |(name, value): (&String, &Value)| match value.as_str() {
            Some(text) => format!("{name}: {text}").into(),
            None => format!("{name}: {value:#}").into(),
        };
        let fields = call.input.as_object().into_iter().flatten();
        let other_fields = fields.filter(|(name, value)| !is_shown(name, value)).map(with_name).collect();

        let folder = format!("{}/", call.cwd.display());
        let from_folder = summary.strip_prefix(&folder).filter(|_| diff.is_some());
        let summary_as_json = serde_json::from_str::<Value>(&summary).ok();
        Self {
            summary: from_folder.unwrap_or(&summary).into(),
            other_fields,
            summary_is_input: call.input.is_object() && summary_as_json.as_ref() == Some(&call.input),
            input: format!("{:#}", call.input).into(),
        }
    }
}

pub fn why(request: &Request) -> String {
    let reason = clip(&request.verdict.reason, 400).replace(&format!(" {}/", request.call.cwd.display()), " ");
    match (&request.verdict.rule, request.dialog) {
        (_, true) => "Claude Code asks this in its own dialog".into(),
        (Some(rule), _) => format!("{reason} (rule: {rule})"),
        (None, _) => reason,
    }
}

/// The agent's own questions, each with its options.
fn questions_text(questions: Vec<Question>) -> Pager {
    let mut text = Pager::default();
    for question in questions {
        text.push(Style::new().add_modifier(Modifier::BOLD), question.text);
        for (number, option) in (1..).zip(question.options) {
            text.push(Style::new(), format!("  {number}. {}  {}", option.label, option.description));
        }
    }
    text
}

/// All that would run or change, then the verdict part by part.
pub fn text(item: &Item, details: bool, theme: &Theme) -> Pager {
    let questions = item.request.call.questions();
    if item.request.is_question() && !questions.is_empty() && !details {
        return questions_text(questions);
    }
    let verdict = &item.request.verdict;
    let mut text = Pager::default();
    if !item.texts.summary_is_input {
        text.push(Style::new().add_modifier(Modifier::BOLD), item.texts.summary.clone());
    }
    for field in &item.texts.other_fields {
        text.push(Style::new(), field.clone());
    }
    if let Some(diff) = &item.preview.diff {
        text.push_diff(theme, diff.clone());
    }
    if details || item.preview.diff.is_none() || verdict.parts.iter().any(|part| part.rule.is_some()) {
        text.push(theme.muted(), "");
        for part in &verdict.parts {
            let style = if part.action == Action::Allow { theme.muted() } else { theme.class(part.class) };
            text.push(
                style,
                format!("{} {:6} {:5} {}", part.class.sign(), part.class, part.action, clip(&part.text, 160)),
            );
            let origin: Vec<_> = [&part.rule, &part.source].into_iter().flatten().map(String::as_str).collect();
            let origin = if origin.is_empty() { String::new() } else { format!(" ({})", origin.join(", ")) };
            text.push(theme.muted(), format!("  {}{origin}", clip(&part.reason, 400)));
        }
    }
    if details {
        text.push(theme.heading(), "\nWhat led here");
        text.push(Style::new(), item.background.as_deref().unwrap_or("Reading the transcript…"));
        text.push(theme.heading(), "\nFull input");
        text.push(Style::new(), item.texts.input.clone());
    }
    text
}
