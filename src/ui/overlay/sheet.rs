//! The overlay once it has the keyboard: the whole request, and every way to answer it.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{FEWEST_COLUMNS, Item, Look, Overlay, content};
use crate::text::{clip, clip_start, wrap};
use crate::ui::actions::Verb;
use crate::ui::frame::{boxed, centred, put_lines, titled_box};
use crate::ui::panel::{hints, paragraph};
use crate::ui::theme::Theme;

const WIDTH: u16 = 110;
/// A text that does not fit needs this many: two of its own, and one that says how much more there is.
const FEWEST_TEXT_ROWS: u16 = 3;
const BUTTONS: [(Verb, &str); 10] = [
    (Verb::Approve, "approve"),
    (Verb::Deny, "deny"),
    (Verb::AllowSimilar, "allow similar"),
    (Verb::ApproveWithReason, "approve with reason"),
    (Verb::DenyWithReason, "deny with reason"),
    (Verb::Details, "details"),
    (Verb::GoToPane, "go to pane"),
    (Verb::Policy, "policy"),
    (Verb::Next, "next"),
    (Verb::Leave, "leave"),
];
const QUESTION_BUTTONS: [(Verb, &str); 5] = [
    (Verb::GoToPane, "choose in its pane"),
    (Verb::Deny, "deny"),
    (Verb::DenyWithReason, "deny with reason"),
    (Verb::Next, "next"),
    (Verb::Leave, "leave"),
];

impl Overlay {
    pub(super) fn render_sheet(
        &mut self,
        within: Rect,
        buffer: &mut Buffer,
        item: &Item,
        queue: &[Item],
        look: &Look,
    ) -> Rect {
        let (request, theme) = (&item.request, look.theme);
        let Some(entered) = &mut self.entered else { return Rect::default() };
        let width = WIDTH.min(within.width);
        let columns = width.saturating_sub(4);
        let heading = heading(item, queue, columns.into(), look);
        let text = entered.text.get_or_insert_with(|| content::text(item, entered.details, theme));
        let footer_height = match &entered.prompt {
            Some(prompt) => prompt.form.height(columns),
            None if columns < 74 => 3,
            None => 2,
        };

        let area = centred(within, width, heading.len() as u16 + text.height(columns) + footer_height + 4);
        let title = content::title(item, theme, width);
        let inner =
            boxed(area, buffer, theme, theme.class(request.verdict.class), title, content::countdown(request, look));
        // In a small window the command comes before the buttons, and those before what is said about it.
        let fewest_rows = text.height(columns).min(FEWEST_TEXT_ROWS);
        let footer_room = match entered.prompt {
            Some(_) => inner.height,
            None => inner.height.saturating_sub(fewest_rows).max(1).min(inner.height),
        };
        let footer_height = footer_height.min(footer_room);
        let footer = Rect { y: inner.bottom() - footer_height, height: footer_height, ..inner };
        let gap = u16::from(inner.height - footer_height > fewest_rows);
        let above_footer = inner.height - footer_height - gap;
        let heading_height = (heading.len() as u16 + 1).min(above_footer.saturating_sub(text.height(columns).min(4)));
        put_lines(Rect { height: heading_height, ..inner }, buffer, heading);
        let text_area = Rect { y: inner.y + heading_height, height: above_footer - heading_height, ..inner };
        text.render(text_area, buffer, theme);

        let shows_call = text_area.height >= fewest_rows.max(1) && columns >= FEWEST_COLUMNS;
        match shows_call {
            true => self.sighting.drawn(),
            false => self.sighting.forget(),
        }
        let answerable = self.sighting.is_settled(look.now);
        match &mut entered.prompt {
            Some(prompt) => prompt.form.render(footer, buffer, theme),
            None if !shows_call => put_lines(footer, buffer, [Line::styled("Too small to answer in", theme.warning())]),
            None if answerable => {
                let offered = if request.is_question() { &QUESTION_BUTTONS[..] } else { &BUTTONS };
                let buttons =
                    offered.iter().map(|&(verb, meaning)| (look.keymap.verbs.label(verb), meaning, Some(verb)));
                self.render_buttons(footer, buffer, look, buttons.collect());
            }
            None if self.sighting.is_overdue(look.now) => {
                let advice =
                    format!("No reply from this terminal yet. `cube approve {}` works without one.", request.id);
                put_lines(footer, buffer, paragraph(&advice, columns.into(), theme.warning()));
            }
            None => put_lines(footer, buffer, [Line::styled("…", theme.muted())]),
        }
        area
    }
}

fn heading(item: &Item, queue: &[Item], columns: usize, look: &Look) -> Vec<Line<'static>> {
    let (request, theme) = (&item.request, look.theme);
    let place = queue.iter().position(|other| other.request.id == request.id).unwrap_or(0) + 1;
    let facts = format!("  confidence {:.2} · {place} of {} waiting", request.verdict.confidence, queue.len());
    let folder =
        clip_start(&look.paths.abbreviate(&request.call.cwd), columns.saturating_sub(facts.chars().count()).max(12));
    let mut lines = vec![Line::from(vec![Span::raw(folder), Span::styled(facts, theme.muted())])];
    let why = (theme.warning(), format!("Why: {}", content::why(request)));
    for (style, remark) in std::iter::once(why).chain(content::remarks(request, theme)) {
        lines.extend(wrap(&clip(&remark, 3 * columns), columns).into_iter().map(|row| Line::styled(row, style)));
    }
    lines
}

/// Stands in for a request that was settled while a form about it was open.
pub(super) fn render_gone(within: Rect, buffer: &mut Buffer, theme: &Theme) -> Rect {
    let area = centred(within, 60, 4);
    let inner = titled_box(area, buffer, theme, "No longer waiting");
    let lines = [
        Line::raw("It was answered elsewhere, withdrawn or timed out."),
        hints(&[("Esc", "close")], inner.width, theme),
    ];
    put_lines(inner, buffer, lines);
    area
}
