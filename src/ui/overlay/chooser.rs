//! The form in which an agent's questions are answered, one at a time. Nothing is chosen until the user chooses it.

use std::collections::BTreeSet;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::Line;
use ratatui::widgets::Widget;
use terminput::{Event, KeyCode};

use crate::call::{Choices, Question};
use crate::text::clip;
use crate::ui::dialog::click;
use crate::ui::field::Field;
use crate::ui::frame::{last_row, without_last_row};
use crate::ui::keys::Key;
use crate::ui::panel::{Hidden, Hint, hints, overflow_sign, paragraph, wheel};
use crate::ui::theme::Theme;

/// The form is wrapped for each frame, so it shows no more than this of any line. The sheet behind it shows all.
const MOST_COLUMNS: usize = 2000;
const MOST_LINES: usize = 100;
const OWN_ANSWER: &str = "Other: ";
/// The columns of an option's pointer, number and box.
const LEAD_COLUMNS: u16 = 9;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OwnAnswers {
    Taken,
    NotTaken,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Open,
    Answered,
    Cancelled,
    /// The key meant nothing here. The user may think that they are typing in a pane.
    Stray,
}

#[derive(Default)]
struct Reply {
    /// The row after the last option is that of the user's own answer.
    pointer: Option<usize>,
    ticked: BTreeSet<usize>,
    own: Field,
}

pub struct Chooser {
    questions: Vec<Question>,
    replies: Vec<Reply>,
    current: usize,
    own_answers: OwnAnswers,
    /// Where each row that can be chosen was last drawn.
    targets: Vec<(Rect, usize)>,
}

impl Chooser {
    /// There must be a question.
    pub fn new(questions: Vec<Question>, own_answers: OwnAnswers) -> Self {
        let replies = questions.iter().map(|_| Reply::default()).collect();
        Self { questions, replies, current: 0, own_answers, targets: Vec::new() }
    }

    pub fn choices(&self) -> Choices {
        self.questions.iter().zip(&self.replies).map(|(asked, reply)| (asked.text.clone(), reply.text(asked))).collect()
    }

    /// The option that the first question was answered with.
    pub fn chosen_option(&self) -> Option<usize> {
        self.replies[0].pointer
    }

    fn rows(&self) -> usize {
        self.questions[self.current].options.len().min(MOST_LINES) + usize::from(self.own_answers == OwnAnswers::Taken)
    }

    fn is_own_answer(&self, row: usize) -> bool {
        self.own_answers == OwnAnswers::Taken && row + 1 == self.rows()
    }

    pub fn handle(&mut self, event: &Event) -> Step {
        let pointer = self.replies[self.current].pointer;
        let clicked = click(event).and_then(|at| self.targets.iter().find(|(area, _)| area.contains(at)));
        match (Key::plain(event), pointer) {
            _ if Key::cancels(event) => return Step::Cancelled,
            _ if let Some(&(_, row)) = clicked => self.pick(row),
            _ if let Some(notches) = wheel(event) => self.move_pointer(notches as isize),
            (Some(KeyCode::Enter), _) => return self.confirm(),
            (Some(KeyCode::Down | KeyCode::Tab), _) => self.move_pointer(1),
            (Some(KeyCode::Up), _) => self.move_pointer(-1),
            (_, Some(row)) if self.is_own_answer(row) => self.replies[self.current].own.edit(event),
            (Some(KeyCode::Char('j')), _) => self.move_pointer(1),
            (Some(KeyCode::Char('k')), _) => self.move_pointer(-1),
            (Some(KeyCode::Left), _) => self.current = self.current.saturating_sub(1),
            (Some(KeyCode::Char(' ')), Some(row)) => self.pick(row),
            (Some(KeyCode::Char(' ') | KeyCode::Right), _) => {}
            (Some(KeyCode::Char(digit @ '1'..='9')), _) => self.pick(digit as usize - '1' as usize),
            _ if matches!(event, Event::Key(_) | Event::Paste(_)) => return Step::Stray,
            _ => {}
        }
        Step::Open
    }

    fn move_pointer(&mut self, step: isize) {
        let last = self.rows().saturating_sub(1);
        let pointer = &mut self.replies[self.current].pointer;
        *pointer = Some(pointer.map_or(0, |row| row.saturating_add_signed(step).min(last)));
    }

    fn pick(&mut self, row: usize) {
        if row >= self.rows() {
            return;
        }
        let can_be_ticked = self.questions[self.current].takes_several && !self.is_own_answer(row);
        let reply = &mut self.replies[self.current];
        reply.pointer = Some(row);
        if can_be_ticked && !reply.ticked.remove(&row) {
            reply.ticked.insert(row);
        }
    }

    fn confirm(&mut self) -> Step {
        if self.replies[self.current].text(&self.questions[self.current]).is_empty() {
            return Step::Open;
        }
        if self.current + 1 == self.questions.len() {
            return Step::Answered;
        }
        self.current += 1;
        Step::Open
    }

    pub fn height(&self, width: u16, theme: &Theme) -> u16 {
        let hint_rows = 2;
        self.lines(width, theme).len().min(MOST_LINES) as u16 + hint_rows
    }

    /// Each line, with the row that it belongs to.
    fn lines(&self, width: u16, theme: &Theme) -> Vec<(Line<'static>, Option<usize>)> {
        let question = &self.questions[self.current];
        let reply = &self.replies[self.current];
        let mut lines = Vec::new();
        if self.questions.len() > 1 {
            let place = format!("Question {} of {}", self.current + 1, self.questions.len());
            lines.push((Line::styled(place, theme.muted()), None));
        }
        for line in question.text.lines().take(MOST_LINES) {
            let wrapped = paragraph(&clip(line, MOST_COLUMNS), width.into(), Style::new().add_modifier(Modifier::BOLD));
            lines.extend(wrapped.into_iter().map(|line| (line, None)));
        }
        lines.push((Line::default(), None));

        let room = usize::from(width.saturating_sub(LEAD_COLUMNS));
        for row in 0..self.rows() {
            let style = if reply.pointer == Some(row) { theme.heading() } else { Style::new() };
            let mut of_row = vec![Line::styled(OWN_ANSWER, style)];
            if !self.is_own_answer(row) {
                let option = &question.options[row];
                of_row = paragraph(&clip(&option.label, MOST_COLUMNS), room, style).collect();
                if !option.description.is_empty() {
                    of_row.extend(paragraph(&clip(&option.description, MOST_COLUMNS), room, theme.muted()));
                }
            }
            for (index, mut line) in of_row.into_iter().enumerate() {
                let lead = if index == 0 { self.lead(row) } else { " ".repeat(LEAD_COLUMNS.into()) };
                line.spans.insert(0, lead.into());
                lines.push((line, Some(row)));
            }
        }
        lines
    }

    fn lead(&self, row: usize) -> String {
        let reply = &self.replies[self.current];
        let is_pointed_at = reply.pointer == Some(row);
        let has_own_answer = self.is_own_answer(row) && !reply.own.text().trim().is_empty();
        let mark = match self.questions[self.current].takes_several {
            true if reply.ticked.contains(&row) || has_own_answer => "[x]",
            true => "[ ]",
            false if is_pointed_at => "(•)",
            false => "( )",
        };
        format!("{}{:2}. {mark} ", if is_pointed_at { "›" } else { " " }, row + 1)
    }

    pub fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let lines = self.lines(area.width, theme);
        let reply = &self.replies[self.current];
        let above_hints = without_last_row(area);
        let body = without_last_row(above_hints);
        let end_of_pointed = lines.iter().rposition(|(_, row)| row.is_some() && *row == reply.pointer);
        let start_of_pointed = lines.iter().position(|(_, row)| row.is_some() && *row == reply.pointer);
        let top = end_of_pointed.map_or(0, |end| (end + 1).saturating_sub(body.height.into()));
        let top = top.min(start_of_pointed.unwrap_or(0));

        let mut targets = Vec::new();
        for ((line, row), place) in lines[top..].iter().zip(body.rows()) {
            line.render(place, buffer);
            targets.extend(row.map(|row| (place, row)));
            if row.is_some_and(|row| self.is_own_answer(row)) {
                let label_columns = (LEAD_COLUMNS + OWN_ANSWER.len() as u16).min(place.width);
                let field = Rect { x: place.x + label_columns, width: place.width - label_columns, ..place };
                if *row == reply.pointer {
                    reply.own.render(field, buffer)
                } else {
                    reply.own.render_unfocused(field, buffer)
                }
            }
        }
        let below = lines.len().saturating_sub(top + usize::from(body.height));
        if top + below > 0 {
            overflow_sign(Hidden::Lines(top), Hidden::Lines(below), theme).render(last_row(above_hints), buffer);
        }
        hints(&self.hints(), area.width, theme).render(last_row(area), buffer);
        self.targets = targets;
    }

    fn hints(&self) -> Vec<Hint> {
        let takes_several = self.questions[self.current].takes_several;
        let is_last = self.current + 1 == self.questions.len();
        let mut hints = vec![if takes_several { ("1-9 Space", "tick") } else { ("1-9 ↑↓", "choose") }];
        hints.push(("Enter", if is_last { "send" } else { "next question" }));
        if self.current > 0 {
            hints.push(("←", "back"));
        }
        hints.push(("Esc", "cancel"));
        hints
    }
}

impl Reply {
    /// Empty while nothing is chosen.
    fn text(&self, question: &Question) -> String {
        let label = |row: &usize| question.options.get(*row).map(|option| option.label.as_str());
        let own = self.own.text().trim();
        if !question.takes_several {
            return self.pointer.map_or("", |row| label(&row).unwrap_or(own)).to_owned();
        }
        let parts: Vec<_> = self.ticked.iter().filter_map(label).chain((!own.is_empty()).then_some(own)).collect();
        parts.join(", ")
    }
}
