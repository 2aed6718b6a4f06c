//! The small card that shows one request while the pane keeps the keyboard.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use super::{FEWEST_COLUMNS, Item, Look, Overlay, content};
use crate::text::{clip, clip_start};
use crate::ui::actions::Verb;
use crate::ui::frame::{boxed, last_row, put_lines};
use crate::ui::panel::{hint, spread};

const WIDTH: u16 = 66;

impl Overlay {
    pub(super) fn render_card(
        &mut self,
        within: Rect,
        buffer: &mut Buffer,
        item: &Item,
        waiting: usize,
        look: &Look,
    ) -> Rect {
        let (request, theme) = (&item.request, look.theme);
        let width = WIDTH.min(within.width);
        let columns = usize::from(width.saturating_sub(4));
        let (line, whole) = &item.headline;
        let command = if item.preview.diff.is_some() { clip_start(line, columns) } else { clip(line, columns) };
        let whole = *whole && command == *line;
        let mut lines = vec![Line::raw(command), Line::styled(clip(&content::why(request), columns), theme.muted())];
        lines.extend(
            content::remarks(request, theme).iter().map(|(style, text)| Line::styled(clip(text, columns), *style)),
        );

        let height = (lines.len() as u16 + 3).min(within.height);
        let typing_near_top = look.input_row < within.y + height + 2 && look.input_row < within.y + within.height / 2;
        let y = if typing_near_top { within.bottom() - height } else { within.y };
        let area = Rect::new(within.right() - width, y, width, height);
        let title = content::title(item, theme, width);
        let inner =
            boxed(area, buffer, theme, theme.class(request.verdict.class), title, content::countdown(request, look));
        put_lines(Rect { height: inner.height.saturating_sub(1), ..inner }, buffer, lines);
        let shows_call = inner.height > 1 && inner.width >= FEWEST_COLUMNS;
        match shows_call {
            true => self.sighting.drawn(),
            false => self.sighting.forget(),
        }

        let mut buttons = vec![(look.keymap.enter_overlay.to_string(), "review", None)];
        if self.is_answerable(request.id, look.now) {
            // A click approves only what the card shows in full. Otherwise it opens the sheet.
            let approve = whole.then_some(Verb::Approve);
            buttons[0].1 = "then";
            buttons.push(match request.is_question() {
                true => (look.keymap.verbs.label(Verb::GoToPane), "choose in its pane", Some(Verb::GoToPane)),
                false => (look.keymap.verbs.label(Verb::Approve), "approve", approve),
            });
            buttons.push((look.keymap.verbs.label(Verb::Deny), "deny", Some(Verb::Deny)));
        }
        spread(Line::default(), Line::styled(format!("{waiting} waiting"), theme.muted()), last_row(inner), buffer);
        self.render_buttons(last_row(inner), buffer, look, buttons);
        area
    }

    /// Lays the buttons out along the area's rows, and remembers where each can be clicked.
    pub(super) fn render_buttons(
        &mut self,
        area: Rect,
        buffer: &mut Buffer,
        look: &Look,
        buttons: Vec<(String, &str, Option<Verb>)>,
    ) {
        let mut place = Rect { width: 0, height: 1, ..area };
        for (key, meaning, verb) in buttons.into_iter().filter(|(key, ..)| !key.is_empty()) {
            let line = Line::from_iter(hint(look.theme, &key, meaning));
            let width = line.width() as u16;
            place = match place.right() + width - 2 <= area.right() {
                true => Rect { x: place.right(), width, ..place },
                false => Rect { x: area.x, y: place.y + 1, width, height: 1 },
            };
            line.render(place.intersection(area), buffer);
            self.buttons.push((Rect { width: width - 2, ..place }.intersection(area), verb));
        }
    }
}
