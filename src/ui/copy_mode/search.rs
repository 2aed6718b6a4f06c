//! Searches the history as the text to find is typed.

use std::ops::Range;

use regex::RegexBuilder;
use terminput::{Event, KeyCode, KeyModifiers};

use super::motion::{Direction, Repeat, WordBreak, word_around};
use super::view::{Bookmark, View};
use crate::ui::field::Field;

#[derive(Default)]
pub struct Search {
    pub matches: Option<Matches>,
    pub prompt: Option<Prompt>,
}

pub struct Prompt {
    pub field: Field,
    pub direction: Direction,
    /// Cancelling goes back to this place, and to the earlier matches.
    started_at: Bookmark,
    earlier_matches: Option<Matches>,
}

impl Search {
    pub fn open_prompt(&mut self, direction: Direction, view: &View) {
        let earlier_matches = self.matches.take();
        self.prompt = Some(Prompt { field: Field::default(), direction, started_at: view.bookmark(), earlier_matches });
    }

    pub fn handle_in_prompt(&mut self, event: &Event, view: &mut View) {
        let Some(mut prompt) = self.prompt.take() else { return };
        match event.as_key().map(|key| (key.modifiers, key.code)) {
            Some((_, KeyCode::Enter)) => {
                if prompt.field.text().is_empty() {
                    self.repeat_earlier_search(prompt, view);
                }
                return;
            }
            Some((_, KeyCode::Esc) | (KeyModifiers::CTRL, KeyCode::Char('c' | 'g'))) => {
                self.matches = prompt.earlier_matches;
                view.return_to(prompt.started_at);
                return;
            }
            Some((KeyModifiers::CTRL, KeyCode::Char('r'))) => self.go_towards(Direction::Backwards, view),
            Some((KeyModifiers::CTRL, KeyCode::Char('s'))) => self.go_towards(Direction::Forwards, view),
            None if !event.is_paste() => {}
            _ => {
                prompt.field.edit(event);
                view.return_to(prompt.started_at);
                self.matches = Matches::find(prompt.field.text(), prompt.direction, view.snapshot.text());
                self.go_to_next(Repeat::SameWay, view);
            }
        }
        self.prompt = Some(prompt);
    }

    fn repeat_earlier_search(&mut self, prompt: Prompt, view: &mut View) {
        self.matches = prompt.earlier_matches.map(|earlier| Matches { direction: prompt.direction, ..earlier });
        self.go_to_next(Repeat::SameWay, view);
    }

    pub fn find_word_at_cursor(&mut self, direction: Direction, view: &mut View) {
        let text = view.snapshot.text();
        let word = word_around(text, view.cursor, WordBreak::Punctuation);
        self.matches = Matches::find(text[word.clone()].trim(), direction, text);
        if self.matches.is_some() {
            view.move_to(word.start);
            self.go_to_next(Repeat::SameWay, view);
        }
    }

    pub fn go_to_next(&self, repeat: Repeat, view: &mut View) {
        if let Some(matches) = &self.matches {
            self.go_towards(matches.direction.repeated(repeat), view);
        }
    }

    fn go_towards(&self, direction: Direction, view: &mut View) {
        let Some(matches) = &self.matches else { return };
        let Some(found) = matches.next(view.cursor, direction) else { return };
        // A match out of sight comes to the middle, with its context. The prompt covers the bottom row.
        let row = view.snapshot.row_of(found);
        let rows_in_sight = view.top_row()..view.bottom_row();
        if !rows_in_sight.contains(&row) {
            view.centre_on(row);
        }
        view.move_to(found);
    }
}

/// Everywhere that a query was found.
pub struct Matches {
    /// The way that the search was started in.
    direction: Direction,
    /// These are in the order of the text.
    ranges: Vec<Range<usize>>,
}

impl Matches {
    /// The query is plain text, in any letter case unless it has a capital.
    fn find(query: &str, direction: Direction, text: &str) -> Option<Self> {
        if query.is_empty() {
            return None;
        }
        let has_capital = query.chars().any(char::is_uppercase);
        let pattern = RegexBuilder::new(&regex::escape(query)).case_insensitive(!has_capital).build().ok()?;
        let ranges = pattern.find_iter(text).map(|found| found.range()).collect();
        Some(Self { direction, ranges })
    }

    pub fn count(&self) -> usize {
        self.ranges.len()
    }

    /// The start of the match after or before a place, going round at the ends.
    fn next(&self, from: usize, direction: Direction) -> Option<usize> {
        let found = match direction {
            Direction::Forwards => {
                let first_later = self.ranges.partition_point(|range| range.start <= from);
                self.ranges.get(first_later).or(self.ranges.first())
            }
            Direction::Backwards => {
                let earlier_count = self.ranges.partition_point(|range| range.start < from);
                self.ranges[..earlier_count].last().or(self.ranges.last())
            }
        };
        Some(found?.start)
    }

    /// Which match covers a place.
    pub fn index_at(&self, offset: usize) -> Option<usize> {
        let index = self.ranges.partition_point(|range| range.end <= offset);
        let range = self.ranges.get(index)?;
        range.contains(&offset).then_some(index)
    }
}
