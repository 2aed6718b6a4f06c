//! What both the card and the sheet say about a request, and the box that they say it in.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::inbox::{Item, News, Notice};
use super::{DrawContext, WaitingRequest};
use crate::call::{Action, Operation, PartVerdict, Question, Request, UndoForecast};
use crate::text::clip;
use crate::ui::frame::{boxed, rule_and_source, state_mark};
use crate::ui::pager::Pager;
use crate::ui::theme::Theme;

const SUBAGENT_COLUMNS: usize = 16;
/// What the corners, the class and the countdown take of the top border.
const RESERVED_TITLE_COLUMNS: usize = 22;
const REASON_COLUMNS: usize = 400;
const PART_COLUMNS: usize = 160;
/// With no more time left than this, the countdown changes colour.
const URGENT_SECONDS: u64 = 30;

/// How much the sheet says about a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Brief,
    /// What led to the call, and its full input, are shown too.
    Full,
}

/// A sentence about a request, in its colour.
pub struct Remark {
    pub text: String,
    pub style: Style,
}

/// Draws the item's box, and returns the room inside it.
pub fn render_box(area: Rect, buffer: &mut Buffer, item: Item, context: &DrawContext) -> Rect {
    let theme = context.theme;
    let waiting = match item {
        Item::Request(waiting) => waiting,
        Item::Notice(notice) => {
            let state = notice.news.state();
            let (mark, style) = state_mark(theme, state);
            let title = clip(&format!(" {mark} {} · {state} ", notice.session), area.width.saturating_sub(2).into());
            return boxed(area, buffer, theme, style, Line::styled(title, style), Line::default());
        }
    };
    let border = if waiting.is_conversation() { theme.warning() } else { theme.class(waiting.request.verdict.class) };
    let title = title(waiting, theme, area.width);
    let countdown = countdown(&waiting.request, context);
    boxed(area, buffer, theme, border, title, countdown)
}

/// The class, who asks and the tool. The project follows, unless the session is named after it.
fn title(waiting: &WaitingRequest, theme: &Theme, columns: u16) -> Line<'static> {
    let request = &waiting.request;
    let mut text = request.session.clone();
    if let Some(subagent) = &waiting.preview.subagent {
        text += &format!(" › {}", clip(subagent, SUBAGENT_COLUMNS));
    }
    text += &format!(" · {}", waiting.kind());
    let project = request.project.file_name().unwrap_or_default().to_string_lossy();
    if !request.session.starts_with(&*project) {
        text += &format!(" · in {project}");
    }
    let text = clip(&text, usize::from(columns).saturating_sub(RESERVED_TITLE_COLUMNS));
    let text = Span::styled(format!("  {text} "), theme.base().add_modifier(Modifier::BOLD));
    // A question or a plan does nothing by itself, so it has no class to speak of.
    let label = if waiting.is_conversation() {
        Span::styled("?", theme.warning())
    } else {
        theme.class_label(request.verdict.class)
    };
    Line::from(vec![" ".into(), label, text])
}

fn countdown(request: &Request, context: &DrawContext) -> Line<'static> {
    let Some(deadline) = request.deadline else { return Line::default() };
    let time_left = deadline.duration_since(context.clock);
    let seconds = time_left.as_secs_f64().max(0.0).round() as u64;
    let style = if seconds <= URGENT_SECONDS { context.theme.bad() } else { context.theme.base() };
    Line::styled(format!(" {}:{:02} ", seconds / 60, seconds % 60), style)
}

/// Which side of the walls it runs on, what would be removed or lost, the model's guess and the judge's note.
pub fn remarks(request: &Request, theme: &Theme) -> Vec<Remark> {
    let mut remarks = Vec::new();
    if let Some(text) = request.confinement_remark() {
        let is_unconfined = request.verdict.confinement.is_some() && !request.verdict.is_confined();
        remarks.push(Remark { text, style: if is_unconfined { theme.warning() } else { theme.muted() } });
    }
    if let Some(removal) = &request.removal {
        remarks.push(Remark { text: format!("Would remove: {removal}"), style: theme.bad() });
    }
    if let Some(text) = request.undo_remark() {
        let style = match request.undo {
            Some(UndoForecast::Loss(_)) => theme.bad(),
            Some(UndoForecast::Partial(_)) => theme.warning(),
            Some(UndoForecast::Kept) | None => theme.muted(),
        };
        remarks.push(Remark { text, style });
    }
    match &request.guess {
        Some(guess) if guess.sure => {
            let text = format!("Model: probably {}, {:.2}", guess.classification, guess.confidence);
            remarks.push(Remark { text, style: theme.class(guess.classification) });
        }
        Some(_) => remarks.push(Remark { text: "Model: unsure".into(), style: theme.muted() }),
        None => {}
    }
    if let Some(note) = &request.judge_note {
        remarks.push(Remark { text: format!("Judge: {note}"), style: theme.muted() });
    }
    remarks
}

/// Why the call needs an answer. Paths inside the working folder are named from there.
pub fn why(request: &Request) -> String {
    let agent = request.agent.unwrap_or_default();
    match request.call.operation() {
        _ if !request.dialog => {}
        Operation::Question => return format!("{agent} has a question for you"),
        Operation::Plan { .. } => return format!("{agent} is ready to begin on this plan"),
        _ => return format!("{agent} asks this in its own dialog"),
    }
    let folder = format!(" {}/", request.call.cwd.display());
    let reason = clip(&request.verdict.reason, REASON_COLUMNS).replace(&folder, " ");
    match &request.verdict.rule {
        Some(rule) => format!("{reason} (rule: {rule})"),
        None => reason,
    }
}

pub fn text(item: Item, detail: Detail, theme: &Theme) -> Pager {
    let questions = item.questions();
    match item {
        Item::Request(waiting) if detail == Detail::Full => request_text(waiting, detail, theme),
        _ if !questions.is_empty() => questions_text(questions, theme),
        Item::Request(waiting) if waiting.is_plan() && waiting.texts.summary_is_input => {
            plain_text("The plan is empty.".into())
        }
        Item::Request(waiting) if waiting.is_plan() => plain_text(waiting.texts.summary.clone()),
        Item::Request(waiting) => request_text(waiting, detail, theme),
        Item::Notice(notice) => notice_text(notice),
    }
}

fn notice_text(notice: &Notice) -> Pager {
    match &notice.news {
        News::Dialog(dialog) => plain_text(dialog.text.as_str().into()),
        News::Turn { answer, .. } => plain_text(answer.clone()),
    }
}

fn plain_text(text: Arc<str>) -> Pager {
    let mut pager = Pager::default();
    pager.push(Style::new(), text);
    pager
}

/// All that would run or change, then the verdict part by part.
fn request_text(waiting: &WaitingRequest, detail: Detail, theme: &Theme) -> Pager {
    let mut text = call_text(waiting, theme);
    let parts = &waiting.request.verdict.parts;
    let has_rule = parts.iter().any(|part| part.rule.is_some());
    if detail == Detail::Full || waiting.preview.diff.is_none() || has_rule {
        text.push(theme.muted(), "");
        for part in parts {
            push_part(&mut text, part, theme);
        }
    }
    if detail == Detail::Full {
        text.push(theme.heading(), "\nWhat led here");
        text.push(Style::new(), waiting.background.as_deref().unwrap_or("Reading the transcript…"));
        text.push(theme.heading(), "\nFull input");
        text.push(Style::new(), waiting.texts.input.clone());
    }
    text
}

/// The agent's own questions, each with its options.
fn questions_text(questions: Vec<Question>, theme: &Theme) -> Pager {
    let mut text = Pager::default();
    for question in questions {
        text.push(Style::new().add_modifier(Modifier::BOLD), question.text);
        for (number, option) in (1..).zip(question.options) {
            text.push(Style::new(), format!("  {number}. {}", option.label));
            if !option.description.is_empty() {
                text.push(theme.muted(), format!("     {}", option.description));
            }
        }
    }
    text
}

fn call_text(waiting: &WaitingRequest, theme: &Theme) -> Pager {
    let mut text = Pager::default();
    if !waiting.texts.summary_is_input {
        text.push(Style::new().add_modifier(Modifier::BOLD), waiting.texts.summary.clone());
    }
    for field in &waiting.texts.other_fields {
        text.push(Style::new(), field.clone());
    }
    if let Some(diff) = &waiting.preview.diff {
        text.push_diff(theme, diff.clone());
    }
    text
}

fn push_part(text: &mut Pager, part: &PartVerdict, theme: &Theme) {
    let style = if part.action == Action::Allow { theme.muted() } else { theme.class(part.class) };
    let command = clip(&part.text, PART_COLUMNS);
    text.push(style, format!("{} {:6} {:5} {command}", part.class.sign(), part.class, part.action));
    let reason = clip(&part.reason, REASON_COLUMNS);
    text.push(theme.muted(), format!("  {reason}{}", rule_and_source(part)));
}
