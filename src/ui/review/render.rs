//! Draws a review. Only the rows in sight are looked at, so a huge diff costs no more than a small one.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use regex::Regex;

use super::patch::{ChangedFile, Kind};
use super::{Form, Mode, Review, Row};
use crate::text::{clip, clip_start, count, visible};
use crate::ui::field::Field;
use crate::ui::frame::put_lines;
use crate::ui::panel::{Hint, hints, notice, paragraph, spread};
use crate::ui::theme::Theme;

/// A narrower view names only the current file.
const FEWEST_COLUMNS_WITH_LIST: u16 = 76;
const WIDEST_LIST: u16 = 40;
const MOST_NOTE_ROWS: usize = 4;
/// How far the cursor stays from the edges while there is more to see.
const SCROLL_MARGIN: usize = 2;
/// No more of a line than this is compared with its counterpart.
const MOST_COMPARED_BYTES: usize = 2000;
const TAB: &str = "    ";

const DIFF_HINTS: [Hint; 3] = [("c", "comment"), ("v", "mark"), ("s", "send")];
const BRANCH_HINTS: [Hint; 3] = [("m", "merge"), ("S", "squash"), ("X", "remove")];
const OTHER_HINTS: [Hint; 5] = [("/", "search"), ("t", "sides"), ("[ ]", "file"), ("r", "reload"), ("q", "close")];

/// Which of a line's numbers are shown before it.
#[derive(Clone, Copy)]
enum Numbers {
    Old,
    New,
    Both,
}

impl Review {
    pub fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let notes = self.notes(usize::from(area.width), theme);
        let heights =
            [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(notes.len() as u16), Constraint::Length(1)];
        let [summary, body, note_area, last_row] = Layout::vertical(heights).areas(area);
        self.render_summary(summary, buffer, theme);
        put_lines(note_area, buffer, notes);
        self.render_last_row(last_row, buffer, theme);
        if self.rows.is_empty() {
            return notice("Nothing has changed.", theme.muted(), body, buffer);
        }

        let list_width = if body.width >= FEWEST_COLUMNS_WITH_LIST { (body.width / 4).min(WIDEST_LIST) } else { 0 };
        let [list, diff] = Layout::horizontal([Constraint::Length(list_width), Constraint::Fill(1)]).areas(body);
        self.render_files(list, buffer, theme);
        self.diff_area = diff;
        self.scroll_to_cursor(usize::from(diff.height));
        let pattern = self.pattern();
        for (index, place) in (self.top..self.rows.len()).zip(diff.rows()) {
            self.render_row(index, place, buffer, theme, pattern.as_ref());
        }
    }

    fn current_file(&self) -> Option<usize> {
        Some(self.patch.lines[self.rows.get(self.cursor)?.line].file)
    }

    fn render_summary(&self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let files = &self.patch.files;
        let mut totals = Line::from(format!("{}  ", count(files.len(), "file")));
        totals.extend(counts(
            files.iter().map(|file| file.added).sum(),
            files.iter().map(|file| file.removed).sum(),
            theme,
        ));
        if !self.comments.is_empty() {
            totals.push_span(Span::styled(
                format!("  {} to send", count(self.comments.len(), "comment")),
                theme.warning(),
            ));
        }
        let room = usize::from(area.width).saturating_sub(totals.width() + 2);
        let path = self.current_file().map(|file| clip_start(&files[file].path, room)).unwrap_or_default();
        spread(totals, Line::styled(path, theme.heading()), area, buffer);
    }

    /// A question, or else news, or else the comment at the cursor.
    fn notes(&self, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let comment = self.comment_in_row(self.cursor).map(|index| format!("● {}", self.comments[index].text));
        let text = match &self.mode {
            Mode::Asking(question, _) => Some(question.clone()),
            _ if !self.note.is_empty() => Some(self.note.clone()),
            Mode::Browsing => comment,
            Mode::Searching(_) | Mode::Commenting(_) => None,
        };
        text.iter().flat_map(|text| paragraph(text, width, theme.warning())).take(MOST_NOTE_ROWS).collect()
    }

    fn render_last_row(&self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let mut prompt = |label: &'static str, field: &Field| {
            let [start, rest] =
                Layout::horizontal([Constraint::Length(label.len() as u16), Constraint::Fill(1)]).areas(area);
            Line::styled(label, theme.heading()).render(start, buffer);
            field.render(rest, buffer);
        };
        match &self.mode {
            Mode::Searching(field) => prompt("Search: ", field),
            Mode::Commenting(field) => prompt("Comment: ", field),
            Mode::Asking(..) => hints(&[("y", "yes"), ("n", "no")], area.width, theme).render(area, buffer),
            Mode::Browsing => {
                let of_branch = if self.branch.is_some() { &BRANCH_HINTS[..] } else { &[] };
                hints(&[&DIFF_HINTS, of_branch, &OTHER_HINTS].concat(), area.width, theme).render(area, buffer);
            }
        }
    }

    fn render_files(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let current = self.current_file().unwrap_or(0);
        let height = usize::from(area.height);
        let first = current.saturating_sub(height / 2).min(self.patch.files.len().saturating_sub(height));
        self.file_list = (area, first);
        let entries = Rect { width: area.width.saturating_sub(2), ..area };
        for ((index, file), row) in self.patch.files.iter().enumerate().skip(first).zip(entries.rows()) {
            let ChangedFile { path, added, removed, .. } = file;
            let numbers = Line::from_iter(counts(*added, *removed, theme));
            let name = clip_start(path, usize::from(row.width).saturating_sub(numbers.width() + 1));
            let style = if index == current { theme.selected() } else { Style::new() };
            spread(Line::styled(name, style), numbers, row, buffer);
        }
    }

    fn scroll_to_cursor(&mut self, height: usize) {
        let margin = SCROLL_MARGIN.min(height.saturating_sub(1) / 2);
        let lowest_top = (self.cursor + margin + 1).saturating_sub(height);
        // A file that was just chosen starts at the very top.
        let highest_top = if self.top == self.cursor { self.top } else { self.cursor.saturating_sub(margin) };
        self.top = self.top.max(lowest_top).min(highest_top).min(self.rows.len().saturating_sub(height));
    }

    fn render_row(&self, index: usize, area: Rect, buffer: &mut Buffer, theme: &Theme, pattern: Option<&Regex>) {
        let [gutter, rest] = Layout::horizontal([Constraint::Length(2), Constraint::Fill(1)]).areas(area);
        let cursor = if self.marked_rows().contains(&index) { "▌" } else { " " };
        let comment = if self.comment_in_row(index).is_some() { "●" } else { " " };
        Line::from(vec![Span::styled(cursor, theme.accent()), Span::styled(comment, theme.warning())])
            .render(gutter, buffer);

        let Row { line, beside } = self.rows[index];
        let kind = self.patch.lines[line].kind;
        let mut draw = |line: usize, numbers: Numbers, area: Rect| {
            self.styled_line(line, numbers, usize::from(area.width), theme, pattern).render(area, buffer);
        };
        if self.form == Form::Unified || matches!(kind, Kind::File | Kind::Remark) {
            return draw(line, Numbers::Both, rest);
        }
        let [left, right] = Layout::horizontal([Constraint::Fill(1); 2]).spacing(1).areas(rest);
        if kind != Kind::Added {
            draw(line, Numbers::Old, left);
        }
        if let Some(new_line) = beside.or((kind != Kind::Removed).then_some(line)) {
            draw(new_line, Numbers::New, right);
        }
    }

    fn styled_line(
        &self,
        index: usize,
        numbers: Numbers,
        width: usize,
        theme: &Theme,
        pattern: Option<&Regex>,
    ) -> Line<'static> {
        let line = &self.patch.lines[index];
        let text = self.patch.text_of(index);
        let (sign, style) = match line.kind {
            Kind::File => return Line::styled(clip(&format!("── {text} "), width), theme.heading()),
            Kind::Remark => return Line::styled(clip(text, width), theme.muted()),
            Kind::Context => (' ', Style::new()),
            Kind::Removed => ('-', theme.bad()),
            Kind::Added => ('+', theme.good()),
        };
        let number =
            |number: Option<u32>| format!("{:>4} ", number.map(|number| number.to_string()).unwrap_or_default());
        let numbers = match numbers {
            Numbers::Old => number(line.old),
            Numbers::New => number(line.new),
            Numbers::Both => number(line.old) + &number(line.new),
        };
        let mut shown = Line::from(vec![Span::styled(numbers, theme.muted()), Span::styled(sign.to_string(), style)]);

        let in_sight = characters(text, self.shift, width);
        let changed = line.counterpart.and_then(|other| differing_part(text, self.patch.text_of(other)));
        let found = pattern.and_then(|pattern| pattern.find_at(&text[..in_sight.end], in_sight.start));
        let (stressed, stress) = match (found, changed) {
            (Some(found), _) => (found.range(), theme.selected()),
            (None, changed) => (changed.unwrap_or(0..0), style.add_modifier(Modifier::BOLD | Modifier::UNDERLINED)),
        };
        let [from, to] = [stressed.start, stressed.end].map(|offset| offset.clamp(in_sight.start, in_sight.end));
        for (piece, style) in [(in_sight.start..from, style), (from..to, stress), (to..in_sight.end, style)] {
            shown.push_span(Span::styled(visible(&text[piece].replace('\t', TAB)).into_owned(), style));
        }
        end_in_ellipsis(shown, width)
    }
}

/// What is cut off must not pass for the whole line.
fn end_in_ellipsis(mut line: Line<'static>, width: usize) -> Line<'static> {
    if line.width() <= width {
        return line;
    }
    let mut room = width;
    for span in std::mem::take(&mut line.spans) {
        if span.width() >= room {
            line.push_span(Span::styled(clip(&format!("{}  ", span.content), room), span.style));
            break;
        }
        room -= span.width();
        line.push_span(span);
    }
    line
}

fn counts(added: usize, removed: usize, theme: &Theme) -> [Span<'static>; 2] {
    [Span::styled(format!("+{added} "), theme.good()), Span::styled(format!("-{removed}"), theme.bad())]
}

/// The bytes of `count` characters, after `skipped` others.
fn characters(text: &str, skipped: usize, count: usize) -> Range<usize> {
    let offset = |characters: usize| text.char_indices().nth(characters).map_or(text.len(), |(offset, _)| offset);
    offset(skipped)..offset(skipped + count)
}

/// What is left of a line between the start and the end that it shares with another. `None` if they share little.
fn differing_part(text: &str, other: &str) -> Option<Range<usize>> {
    if text.len().max(other.len()) > MOST_COMPARED_BYTES {
        return None;
    }
    let same_bytes = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(one, other)| one == other).map(|(one, _)| one.len_utf8()).sum()
    };
    let start = same_bytes(&mut text.chars().zip(other.chars()));
    let end = same_bytes(&mut text[start..].chars().rev().zip(other[start..].chars().rev()));
    (start + end >= text.len() / 3).then(|| start..text.len() - end)
}
