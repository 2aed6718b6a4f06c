//! A box that has the keyboard until it is closed.

use jiff::ZonedDateTime;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::Widget;
use terminput::{Event, KeyCode, MouseButton, MouseEvent, MouseEventKind};

use super::costs::CostView;
use super::form::Form;
use super::frame::{BOX_COLUMNS, BOX_ROWS, centred, last_row, titled_box, without_last_row};
use super::keys::Key;
use super::menu::Menu;
use super::pager::Pager;
use super::panel::{Hint, hints};
use super::review::Review;
use super::theme::Theme;
use super::timeline::Timeline;
use super::undo_preview::UndoPreview;

const NARROW_WIDTH: u16 = 76;
const MENU_WIDTH: u16 = 104;
const WIDE_WIDTH: u16 = 124;
/// A wide dialog leaves this many columns around it, or none. A thin margin would only show scraps of what is behind.
const FEWEST_MARGIN_COLUMNS: u16 = 16;
const FULL_HEIGHT: u16 = 36;
const TEXT_HINTS: [Hint; 2] = [("↑↓ Space", "scroll"), ("q", "close")];
const QUESTION_HINTS: [Hint; 2] = [("y", "yes"), ("n", "no")];
const YES_BUTTON_WIDTH: u16 = "y yes".len() as u16;

/// Where an event has left a dialog or a form.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Open,
    Changed,
    Submitted,
    Cancelled,
}

pub enum Body {
    Form(Form),
    Menu(Menu),
    Text(Pager),
    /// Only `y` says yes.
    Question(Pager),
    Costs(Box<CostView>),
    Timeline(Box<Timeline>),
    UndoPreview(UndoPreview),
    Review(Box<Review>),
    /// It stands in for a dialog that is being worked out, and takes no key but one that cancels.
    Waiting(Pager),
}

pub struct Dialog {
    pub title: String,
    pub body: Body,
    pub area: Rect,
}

/// Where the left button was pressed, if that is what the event is.
pub fn click(event: &Event) -> Option<Position> {
    match event {
        Event::Mouse(MouseEvent { kind: MouseEventKind::Down(MouseButton::Left), column, row, .. }) => {
            Some(Position::new(*column, *row))
        }
        _ => None,
    }
}

impl Dialog {
    pub fn new(title: impl Into<String>, body: Body) -> Self {
        Self { title: title.into(), body, area: Rect::default() }
    }

    /// It shows a sentence, and keeps every key from the panes until it is cancelled or replaced.
    pub fn waiting(title: impl Into<String>, sentence: &str) -> Self {
        let mut text = Pager::default();
        text.push(Style::new(), sentence);
        Self::new(title, Body::Waiting(text))
    }

    pub fn values(&self) -> Vec<String> {
        if let Body::Form(form) = &self.body { form.values() } else { Vec::new() }
    }

    pub fn set_note(&mut self, note: String) {
        if let Body::Form(form) = &mut self.body {
            form.note = note;
        }
    }

    pub fn handle(&mut self, event: &Event) -> Progress {
        let is_click_outside = click(event).is_some_and(|at| !self.area.contains(at));
        match &mut self.body {
            Body::Form(form) => form.handle(event),
            Body::Review(review) => review.handle(event),
            _ if is_click_outside => Progress::Cancelled,
            Body::Menu(menu) => menu.handle(event),
            Body::Costs(view) => view.handle(event),
            Body::Timeline(timeline) => timeline.handle(event),
            Body::UndoPreview(preview) => preview.handle(event),
            Body::Waiting(_) if Key::cancels(event) => Progress::Cancelled,
            Body::Waiting(_) => Progress::Open,
            Body::Question(text) => handle_in_question(text, event, self.area),
            Body::Text(text) => handle_in_text(text, event),
        }
    }

    pub fn render(&mut self, within: Rect, buffer: &mut Buffer, theme: &Theme, now: &ZonedDateTime) {
        let width = self.width(within.width);
        let body_height = self.body_height(width.saturating_sub(BOX_COLUMNS));
        self.area = centred(within, width, body_height + BOX_ROWS);
        let inner = titled_box(self.area, buffer, theme, &self.title);
        match &mut self.body {
            Body::Form(form) => form.render(inner, buffer, theme),
            Body::Menu(menu) => menu.render(inner, buffer, theme),
            Body::Costs(view) => view.render(inner, buffer, theme, now),
            Body::Timeline(timeline) => timeline.render(inner, buffer, theme, now),
            Body::Review(review) => review.render(inner, buffer, theme),
            Body::UndoPreview(preview) => {
                let keys = preview.hints();
                render_text(&mut preview.text, &keys, inner, buffer, theme);
            }
            Body::Waiting(text) => render_text(text, &[("Esc", "cancel")], inner, buffer, theme),
            Body::Text(text) => render_text(text, &TEXT_HINTS, inner, buffer, theme),
            Body::Question(text) => render_text(text, &QUESTION_HINTS, inner, buffer, theme),
        }
    }

    fn width(&self, available: u16) -> u16 {
        match self.body {
            Body::Review(_) => available,
            Body::Text(_) | Body::Costs(_) | Body::Timeline(_) if available < WIDE_WIDTH + FEWEST_MARGIN_COLUMNS => {
                available
            }
            Body::Text(_) | Body::Costs(_) | Body::Timeline(_) => WIDE_WIDTH,
            Body::Menu(_) => MENU_WIDTH.min(available),
            Body::Form(_) | Body::Question(_) | Body::UndoPreview(_) | Body::Waiting(_) => NARROW_WIDTH.min(available),
        }
    }

    fn body_height(&mut self, width: u16) -> u16 {
        let hint_row = 1;
        let blank_row = 1;
        match &mut self.body {
            Body::Form(form) => form.height(width),
            Body::Menu(menu) => menu.height(),
            Body::Review(_) => u16::MAX - BOX_ROWS,
            Body::Costs(_) | Body::Timeline(_) => FULL_HEIGHT,
            Body::Text(text) => text.height(width) + hint_row,
            Body::Question(text) | Body::Waiting(text) | Body::UndoPreview(UndoPreview { text, .. }) => {
                text.height(width) + blank_row + hint_row
            }
        }
    }
}

/// Any key or click that neither says yes nor scrolls says no.
fn handle_in_question(text: &mut Pager, event: &Event, dialog: Rect) -> Progress {
    let hint_row = dialog.bottom().saturating_sub(2);
    let yes_button = Rect::new(dialog.x + BOX_COLUMNS / 2, hint_row, YES_BUTTON_WIDTH, 1);
    let clicks_yes = click(event).is_some_and(|at| yes_button.contains(at));
    if Key::plain(event) == Some(KeyCode::Char('y')) || clicks_yes {
        return Progress::Submitted;
    }
    let has_scrolled = text.handle(event);
    let is_key_or_click = event.is_key() || click(event).is_some();
    if is_key_or_click && !has_scrolled { Progress::Cancelled } else { Progress::Open }
}

fn handle_in_text(text: &mut Pager, event: &Event) -> Progress {
    text.handle(event);
    let is_closing_key = matches!(Key::plain(event), Some(KeyCode::Enter | KeyCode::Char('q' | '?')));
    if Key::cancels(event) || is_closing_key { Progress::Cancelled } else { Progress::Open }
}

fn render_text(text: &mut Pager, keys: &[Hint], area: Rect, buffer: &mut Buffer, theme: &Theme) {
    text.render(without_last_row(area), buffer, theme);
    hints(keys, area.width, theme).render(last_row(area), buffer);
}

#[cfg(test)]
mod tests {
    use super::super::help::help;
    use super::super::keys::Keymap;
    use super::super::testing::drawn;
    use super::*;

    #[test]
    fn each_kind_looks_right_at_three_widths_and_survives_any() {
        let views = |width, height| {
            let theme = Theme::default();
            let mut question = Pager::default();
            question.push(Style::new(), "api is busy: it is running vim.");
            let form = Form::default().text_with_offers("Folder", "~/shop", vec!["~/shop".into(), "~/api".into()]);
            let dialogs = [
                Dialog::new("New session", Body::Form(form.text("Name (optional)", ""))),
                Dialog::new(
                    "Sessions",
                    Body::Menu(Menu::new(vec![(1, "! shop".into()), (2, "✓ api".into())], Some(2))),
                ),
                Dialog::new("Close this pane?", Body::Question(question)),
                Dialog::new("Keys", Body::Text(help(&Keymap::default(), &theme, width))),
            ];
            let now = ZonedDateTime::default();
            let view =
                |mut dialog: Dialog| drawn(width, height, |area, buffer| dialog.render(area, buffer, &theme, &now));
            dialogs.map(|dialog| view(dialog).trim_matches('\n').to_owned()).join("\n")
        };
        for width in [50, 80, 140] {
            insta::assert_snapshot!(format!("dialogs_{width}"), views(width, 24));
        }
        for width in 0..7 {
            for height in 0..7 {
                views(width, height);
            }
        }
    }
}
