//! A box that has the keyboard until it is closed.

use jiff::ZonedDateTime;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::widgets::Widget;
use terminput::{Event, KeyCode, MouseButton, MouseEvent, MouseEventKind};

use super::costs::CostView;
use super::form::Form;
use super::frame::{centred, last_row, titled_box};
use super::keys::Key;
use super::menu::Menu;
use super::pager::Pager;
use super::panel::hints;
use super::theme::Theme;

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
}

pub struct Dialog {
    pub title: String,
    pub body: Body,
    pub area: Rect,
}

pub fn click(event: &Event) -> Option<Position> {
    match event {
        Event::Mouse(MouseEvent { kind: MouseEventKind::Down(MouseButton::Left), column, row, .. }) => {
            Some(Position::new(*column, *row))
        }
        _ => None,
    }
}

const YES: (&str, &str) = ("y", "yes");

impl Dialog {
    pub fn new(title: impl Into<String>, body: Body) -> Self {
        Self { title: title.into(), body, area: Rect::default() }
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
        let (key, click) = (Key::plain(event), click(event));
        let yes_button = Rect::new(self.area.x + 2, self.area.bottom().saturating_sub(2), (YES.1.len() + 2) as u16, 1);
        let closed = |closed| if closed { Progress::Cancelled } else { Progress::Open };
        match &mut self.body {
            Body::Form(form) => form.handle(event),
            _ if click.is_some_and(|at| !self.area.contains(at)) => Progress::Cancelled,
            Body::Menu(menu) => menu.handle(event),
            Body::Costs(view) => closed(view.handle(event)),
            Body::Question(_) if key == Some(KeyCode::Char('y')) || click.is_some_and(|at| yes_button.contains(at)) => {
                Progress::Submitted
            }
            Body::Question(text) => closed(!text.handle(event) && (event.is_key() || click.is_some())),
            Body::Text(text) => {
                text.handle(event);
                closed(Key::cancels(event) || matches!(key, Some(KeyCode::Enter | KeyCode::Char('q' | '?'))))
            }
        }
    }

    pub fn render(&mut self, within: Rect, buffer: &mut Buffer, theme: &Theme, now: &ZonedDateTime) {
        let wanted = if matches!(self.body, Body::Text(_) | Body::Costs(_)) { 124 } else { 76 };
        // A thin margin would only show scraps of what is behind.
        let width = if within.width < wanted + 16 && wanted > 76 { within.width } else { wanted.min(within.width) };
        let inner_width = width.saturating_sub(4);
        let (height, keys): (u16, &[_]) = match &mut self.body {
            Body::Form(form) => (form.height(inner_width), &[]),
            Body::Menu(menu) => (menu.height(), &[]),
            Body::Costs(_) => (36, &[]),
            Body::Text(text) => (text.height(inner_width) + 1, &[("↑↓ Space", "scroll"), ("q", "close")]),
            Body::Question(text) => (text.height(inner_width) + 2, &[YES, ("n", "no")]),
        };
        self.area = centred(within, width, height + 2);
        let inner = titled_box(self.area, buffer, theme, &self.title);
        match &mut self.body {
            Body::Form(form) => form.render(inner, buffer, theme),
            Body::Menu(menu) => menu.render(inner, buffer, theme),
            Body::Costs(view) => view.render(inner, buffer, theme, now),
            Body::Text(text) | Body::Question(text) => {
                text.render(Rect { height: inner.height.saturating_sub(1), ..inner }, buffer, theme);
                hints(keys, inner.width, theme).render(last_row(inner), buffer);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ratatui::style::Style;

    use super::super::help::help;
    use super::super::keys::Keymap;
    use super::super::testing::drawn;
    use super::*;

    #[test]
    fn each_kind_looks_right_at_three_widths_and_survives_any() {
        let views = |width, height| {
            let (theme, mut question) = (Theme::default(), Pager::default());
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
        (0..7)
            .flat_map(|width| (0..7).map(move |height| (width, height)))
            .for_each(|(width, height)| drop(views(width, height)));
    }
}
