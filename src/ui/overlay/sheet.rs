//! The overlay once it has the keyboard: the whole request, and every way to answer it.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::buttons::{self, Button, ClickTarget};
use super::content::{self, Remark};
use super::inbox::{Inbox, Item};
use super::prompt::Prompt;
use super::review::{Open, Review};
use super::screen_time::ScreenTime;
use super::{DrawContext, Drawn, FEWEST_COLUMNS, WaitingRequest};
use crate::text::{clip, clip_start};
use crate::ui::actions::OverlayCommand;
use crate::ui::frame::{BOX_COLUMNS, BOX_ROWS, centred, put_lines, titled_box};
use crate::ui::panel::{hints, paragraph};
use crate::ui::theme::Theme;

const WIDTH: u16 = 110;
/// The width of the box that says that a request no longer waits.
const GONE_WIDTH: u16 = 60;
/// A text that does not fit needs this many: two of its own, and one that says how much more there is.
const FEWEST_TEXT_ROWS: u16 = 3;
/// The heading is cut short to leave the text this many rows.
const TEXT_ROWS_BEFORE_HEADING: u16 = 4;
/// One blank row follows the heading, and one follows the text.
const BLANK_ROWS: u16 = 2;
/// In this many columns the buttons fit on two rows. In fewer they get three.
const COLUMNS_FOR_TWO_BUTTON_ROWS: u16 = 74;
const FEWEST_FOLDER_COLUMNS: usize = 12;
const ROWS_PER_REMARK: usize = 3;

const BUTTONS: [(OverlayCommand, &str); 10] = [
    (OverlayCommand::Approve, "approve"),
    (OverlayCommand::Deny, "deny"),
    (OverlayCommand::AllowSimilar, "allow similar"),
    (OverlayCommand::ApproveWithReason, "approve with reason"),
    (OverlayCommand::DenyWithReason, "deny with reason"),
    (OverlayCommand::Details, "details"),
    (OverlayCommand::GoToPane, "go to pane"),
    (OverlayCommand::Policy, "policy"),
    (OverlayCommand::Next, "next"),
    (OverlayCommand::Leave, "leave"),
];
const QUESTION_BUTTONS: [(OverlayCommand, &str); 3] = [
    (OverlayCommand::Approve, "or 1-9 answer"),
    (OverlayCommand::Deny, "decline"),
    (OverlayCommand::DenyWithReason, "decline with reason"),
];
const PLAN_BUTTONS: [(OverlayCommand, &str); 4] = [
    (OverlayCommand::Approve, "approve"),
    (OverlayCommand::AllowSimilar, "approve, and accept its edits"),
    (OverlayCommand::DenyWithReason, "ask for changes"),
    (OverlayCommand::Deny, "deny"),
];
const TURN_BUTTONS: [(OverlayCommand, &str); 2] =
    [(OverlayCommand::Reply, "reply"), (OverlayCommand::Dismiss, "dismiss")];
/// These follow each of the short lists above.
const LAST_BUTTONS: [(OverlayCommand, &str); 3] =
    [(OverlayCommand::GoToPane, "go to pane"), (OverlayCommand::Next, "next"), (OverlayCommand::Leave, "leave")];

pub fn render(
    within: Rect,
    buffer: &mut Buffer,
    item: Item,
    inbox: Inbox,
    review: &mut Review,
    screen_time: &mut ScreenTime,
    context: &DrawContext,
) -> Drawn {
    let theme = context.theme;
    let width = WIDTH.min(within.width);
    let columns = width.saturating_sub(BOX_COLUMNS);
    if let Some(Open::Chooser(chooser)) = &mut review.form {
        let area = centred(within, width, chooser.height(columns, theme) + BOX_ROWS);
        chooser.render(content::render_box(area, buffer, item, context), buffer, theme);
        return Drawn { area, buttons: Vec::new() };
    }
    let prompt = review.form.as_mut().and_then(Open::prompt);
    let heading = heading(item, inbox, columns.into(), context);
    let text = review.text.get_or_insert_with(|| content::text(item, review.detail, theme));
    let wanted = WantedRows {
        heading: heading.len() as u16,
        text: text.height(columns),
        footer: footer_rows(prompt.as_deref(), item, columns),
    };

    let area = centred(within, width, wanted.total());
    let inner = content::render_box(area, buffer, item, context);
    let sections = Sections::fit(inner, &wanted, prompt.as_deref());
    put_lines(sections.heading, buffer, heading);
    text.render(sections.text, buffer, theme);

    let has_enough_rows = sections.text.height >= wanted.fewest_for_text().max(1);
    let shows_call = has_enough_rows && columns >= FEWEST_COLUMNS;
    if shows_call {
        screen_time.drawn();
    } else {
        screen_time.forget();
    }

    let footer = sections.footer;
    let mut buttons = Vec::new();
    if let Some(prompt) = prompt {
        prompt.form.render(footer, buffer, theme);
    } else if !shows_call {
        put_lines(footer, buffer, [Line::styled("Too small to answer in", theme.warning())]);
    } else if screen_time.is_settled(context.now) {
        buttons = render_buttons(footer, buffer, item, context);
    } else if screen_time.is_overdue(context.now)
        && let Item::Request(waiting) = item
    {
        let id = waiting.request.name();
        let advice = format!("No reply from this terminal yet. `cube approve {id}` works without one.");
        put_lines(footer, buffer, paragraph(&advice, columns.into(), theme.warning()));
    } else {
        put_lines(footer, buffer, [Line::styled("…", theme.muted())]);
    }
    Drawn { area, buttons }
}

/// The rows that each section would take in a window with room for everything.
struct WantedRows {
    heading: u16,
    text: u16,
    footer: u16,
}

impl WantedRows {
    fn total(&self) -> u16 {
        self.heading + self.text + self.footer + BLANK_ROWS + BOX_ROWS
    }

    fn fewest_for_text(&self) -> u16 {
        self.text.min(FEWEST_TEXT_ROWS)
    }
}

struct Sections {
    heading: Rect,
    text: Rect,
    footer: Rect,
}

impl Sections {
    /// In a small window the call's text gets its rows first, then the buttons, and the heading last. An open form
    /// comes before all of them.
    fn fit(inner: Rect, wanted: &WantedRows, prompt: Option<&Prompt>) -> Self {
        let room_for_footer = match prompt {
            Some(_) => inner.height,
            None => inner.height.saturating_sub(wanted.fewest_for_text()).max(1).min(inner.height),
        };
        let footer_height = wanted.footer.min(room_for_footer);
        let above_footer = inner.height - footer_height;
        let has_room_for_blank_row = above_footer > wanted.fewest_for_text();
        let body_height = if has_room_for_blank_row { above_footer - 1 } else { above_footer };

        let room_for_heading = body_height.saturating_sub(wanted.text.min(TEXT_ROWS_BEFORE_HEADING));
        let heading_and_blank_row = wanted.heading + 1;
        let heading_height = heading_and_blank_row.min(room_for_heading);
        Self {
            heading: Rect { height: heading_height, ..inner },
            text: Rect { y: inner.y + heading_height, height: body_height - heading_height, ..inner },
            footer: Rect { y: inner.bottom() - footer_height, height: footer_height, ..inner },
        }
    }
}

fn footer_rows(prompt: Option<&Prompt>, item: Item, columns: u16) -> u16 {
    let further_rows = u16::from(matches!(item, Item::Request(waiting) if !further_buttons(waiting).is_empty()));
    match prompt {
        Some(prompt) => prompt.form.height(columns),
        None if matches!(item, Item::Notice(_)) && columns >= COLUMNS_FOR_TWO_BUTTON_ROWS => 1,
        None if columns < COLUMNS_FOR_TWO_BUTTON_ROWS => 3 + further_rows,
        None => 2 + further_rows,
    }
}

/// The buttons that only some requests have.
fn further_buttons(waiting: &WaitingRequest) -> Vec<(OverlayCommand, &'static str)> {
    let request = &waiting.request;
    let other_side = if request.verdict.is_confined() { "unconfine" } else { "confine" };
    let walls = request.can_switch_side().then_some((OverlayCommand::SwitchWalls, other_side));
    let has_wider = !waiting.preview.wider_suggestions.is_empty();
    let wider = has_wider.then(|| (OverlayCommand::AllowWider, request.wider_subject()));
    wider.into_iter().chain(walls).collect()
}

fn buttons_for(item: Item) -> Vec<(OverlayCommand, &'static str)> {
    let first: &[_] = match item {
        Item::Request(waiting) if waiting.request.is_question() => &QUESTION_BUTTONS,
        Item::Request(waiting) if waiting.is_plan() => &PLAN_BUTTONS,
        Item::Request(waiting) => {
            let (to_similar, rest) = BUTTONS.split_at(3);
            return [to_similar, &further_buttons(waiting), rest].concat();
        }
        Item::Notice(_) if !item.is_blocking() => &TURN_BUTTONS,
        Item::Notice(_) if item.questions().is_empty() => &[],
        Item::Notice(_) => &QUESTION_BUTTONS[..1],
    };
    [first, &LAST_BUTTONS].concat()
}

fn render_buttons(area: Rect, buffer: &mut Buffer, item: Item, context: &DrawContext) -> Vec<ClickTarget> {
    let table = buttons_for(item);
    let offered: Vec<_> =
        table.iter().map(|&(command, meaning)| Button::new(command, meaning, context.keymap)).collect();
    buttons::render(area, buffer, context.theme, &offered)
}

/// The folder and the item's place in the queue, then why a request asks and any remarks on it.
fn heading(item: Item, inbox: Inbox, columns: usize, context: &DrawContext) -> Vec<Line<'static>> {
    let theme = context.theme;
    let place = inbox.place_of(item);
    let (folder, facts, request) = match item {
        Item::Request(waiting) if waiting.is_conversation() => (&waiting.request.call.cwd, format!("  {place}"), None),
        Item::Request(WaitingRequest { request, .. }) => {
            (&request.call.cwd, format!("  confidence {:.2} · {place}", request.verdict.confidence), Some(request))
        }
        Item::Notice(notice) => (&notice.folder, format!("  {place}"), None),
    };
    let folder_columns = columns.saturating_sub(facts.chars().count()).max(FEWEST_FOLDER_COLUMNS);
    let folder = clip_start(&context.paths.abbreviate(folder), folder_columns);
    let mut lines = vec![Line::from(vec![Span::raw(folder), Span::styled(facts, theme.muted())])];
    let Some(request) = request else { return lines };

    let mut remarks = vec![Remark { text: format!("Why: {}", content::why(request)), style: theme.warning() }];
    remarks.extend(content::remarks(request, theme));
    for remark in remarks {
        let text = clip(&remark.text, ROWS_PER_REMARK * columns);
        lines.extend(paragraph(&text, columns, remark.style));
    }
    lines
}

/// Stands in for a request that left the queue while a form about it was open.
pub fn render_gone(within: Rect, buffer: &mut Buffer, theme: &Theme) -> Drawn {
    let area = centred(within, GONE_WIDTH, 3 + BOX_ROWS);
    let inner = titled_box(area, buffer, theme, "No longer waiting");
    let lines = [
        Line::raw("It was answered elsewhere, withdrawn or timed out,"),
        Line::raw("or it has changed, or its host is unreachable."),
        hints(&[("Esc", "close")], inner.width, theme),
    ];
    put_lines(inner, buffer, lines);
    Drawn { area, buttons: Vec::new() }
}
