//! The review of a branch: its files and their diff, with search, comments, and the keys that finish the task.

mod comments;
mod patch;
mod render;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use ratatui::layout::Rect;
use terminput::{Event, KeyCode};

pub use self::comments::{Comment, message_of};
use self::patch::Kind;
pub use self::patch::Patch;
use super::dialog::{Progress, click};
use super::field::Field;
use super::keys::Key;
use super::panel::motion;

const SIDEWAYS_STEP: usize = 16;

/// What the user has asked the server to do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Intent {
    SendComments,
    Merge,
    Squash,
    Remove,
    /// With the prompt that hands a conflict to the agent.
    HandOver(String),
    Refresh,
}

/// The worktree that is reviewed, if it is one.
#[derive(Debug, Clone)]
pub struct Branch {
    pub worktree: String,
    pub base: String,
}

enum Mode {
    Browsing,
    Searching(Field),
    Commenting(Field),
    /// Only `y` says yes.
    Asking(String, Intent),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Form {
    Unified,
    SideBySide,
}

/// One row of the diff. Side by side, a removed line shares its row with the line that replaces it.
#[derive(Debug, Clone, Copy)]
struct Row {
    line: usize,
    beside: Option<usize>,
}

impl Row {
    fn last_line(self) -> usize {
        self.beside.unwrap_or(self.line)
    }

    fn lines(self) -> impl Iterator<Item = usize> {
        [self.line].into_iter().chain(self.beside)
    }
}

pub struct Review {
    pub comments: Vec<Comment>,
    patch: Patch,
    branch: Option<Branch>,
    form: Form,
    rows: Vec<Row>,
    cursor: usize,
    /// The row at which marking began.
    mark: Option<usize>,
    top: usize,
    /// How many characters of each line are scrolled out to the left.
    shift: usize,
    search: String,
    mode: Mode,
    note: String,
    intent: Option<Intent>,
    diff_area: Rect,
    /// Where the list of files was drawn, and the first one in it.
    file_list: (Rect, usize),
}

impl Review {
    pub fn new(patch: Patch, branch: Option<Branch>, comments: Vec<Comment>) -> Self {
        Self {
            rows: rows_of(&patch, Form::Unified),
            comments,
            patch,
            branch,
            form: Form::Unified,
            cursor: 0,
            mark: None,
            top: 0,
            shift: 0,
            search: String::new(),
            mode: Mode::Browsing,
            note: String::new(),
            intent: None,
            diff_area: Rect::default(),
            file_list: (Rect::default(), 0),
        }
    }

    pub fn branch(&self) -> Option<&Branch> {
        self.branch.as_ref()
    }

    pub fn take_intent(&mut self) -> Option<Intent> {
        self.intent.take()
    }

    pub fn say(&mut self, note: String) {
        self.note = note;
    }

    /// A question must not take a key that was meant for a comment, so then it is only said.
    pub fn ask(&mut self, question: String, intent: Intent) {
        if matches!(self.mode, Mode::Browsing) {
            self.note.clear();
            self.mode = Mode::Asking(question, intent);
        } else {
            self.note = question;
        }
    }

    pub fn handle(&mut self, event: &Event) -> Progress {
        if event.is_key() {
            self.note.clear();
        }
        match std::mem::replace(&mut self.mode, Mode::Browsing) {
            Mode::Browsing => return self.browse(event),
            Mode::Asking(_, intent) if Key::plain(event) == Some(KeyCode::Char('y')) => self.intent = Some(intent),
            Mode::Asking(..) if event.is_key() => {}
            asking @ Mode::Asking(..) => self.mode = asking,
            _ if Key::cancels(event) => {}
            Mode::Searching(field) if Key::plain(event) == Some(KeyCode::Enter) => {
                self.search = field.text().to_owned();
                self.find(1);
            }
            Mode::Commenting(field) if Key::plain(event) == Some(KeyCode::Enter) => self.save_comment(field.text()),
            Mode::Searching(mut field) => {
                field.edit(event);
                self.mode = Mode::Searching(field);
            }
            Mode::Commenting(mut field) => {
                field.edit(event);
                self.mode = Mode::Commenting(field);
            }
        }
        Progress::Changed
    }

    fn browse(&mut self, event: &Event) -> Progress {
        if Key::cancels(event) && self.mark.take().is_some() {
            return Progress::Open;
        }
        if Key::cancels(event) || Key::plain(event) == Some(KeyCode::Char('q')) {
            return Progress::Cancelled;
        }
        if let Some(rows) = motion(event, self.diff_area.height) {
            self.go_to_row(self.cursor.saturating_add_signed(rows));
        }
        self.follow_click(event);
        let has_lines = !self.rows.is_empty();
        match Key::plain(event) {
            Some(KeyCode::Char('r')) => self.intent = Some(Intent::Refresh),
            Some(KeyCode::Char('s')) if self.comments.is_empty() => {
                self.say("There is no comment yet; c writes one.".into())
            }
            Some(KeyCode::Char('s')) => self.intent = Some(Intent::SendComments),
            Some(KeyCode::Char('m')) => self.ask_about_branch(Intent::Merge),
            Some(KeyCode::Char('S')) => self.ask_about_branch(Intent::Squash),
            Some(KeyCode::Char('X')) => self.ask_about_branch(Intent::Remove),
            Some(key) if has_lines => self.on_key_in_diff(key),
            _ => {}
        }
        Progress::Changed
    }

    fn on_key_in_diff(&mut self, key: KeyCode) {
        let file = self.patch.lines[self.rows[self.cursor].line].file;
        match key {
            KeyCode::Char(']') | KeyCode::Tab => self.go_to_file(file + 1),
            KeyCode::Char('[') => self.go_to_file(file.saturating_sub(1)),
            KeyCode::Char('l') | KeyCode::Right => self.shift += SIDEWAYS_STEP,
            KeyCode::Char('h') | KeyCode::Left => self.shift = self.shift.saturating_sub(SIDEWAYS_STEP),
            KeyCode::Char('t') => self.switch_form(),
            KeyCode::Char('/') => self.mode = Mode::Searching(Field::default()),
            KeyCode::Char('n') => self.find(1),
            KeyCode::Char('N') => self.find(-1),
            KeyCode::Char('v') => self.mark = if self.mark.is_some() { None } else { Some(self.cursor) },
            KeyCode::Char('c') | KeyCode::Enter => {
                let present = self.comment_in_row(self.cursor).filter(|_| self.mark.is_none());
                self.mode = Mode::Commenting(Field::new(present.map_or("", |index| &self.comments[index].text)));
            }
            _ => {}
        }
    }

    fn ask_about_branch(&mut self, intent: Intent) {
        let Some(Branch { worktree, base }) = &self.branch else {
            return self.say("This is the main checkout; only a worktree is merged or removed here.".into());
        };
        let question = match intent {
            Intent::Merge => format!("Merge {worktree} into {base}?"),
            Intent::Squash => format!("Squash {worktree} into one commit on {base}?"),
            _ => format!("End the sessions in {worktree}, and remove it with its branch?"),
        };
        self.ask(question, intent);
    }

    // Moving.

    fn go_to_row(&mut self, row: usize) {
        self.cursor = row.min(self.rows.len().saturating_sub(1));
    }

    fn go_to_line(&mut self, line: usize) {
        let row = self.rows.iter().position(|row| row.lines().any(|shown| shown == line));
        self.go_to_row(row.unwrap_or(0));
    }

    fn go_to_file(&mut self, file: usize) {
        if let Some(file) = self.patch.files.get(file) {
            self.go_to_line(file.first_line);
            self.top = self.cursor;
        }
    }

    fn follow_click(&mut self, event: &Event) {
        let Some(at) = click(event) else { return };
        let (list, first_file) = self.file_list;
        if list.contains(at) {
            self.go_to_file(first_file + usize::from(at.y - list.y));
        } else if self.diff_area.contains(at) {
            self.go_to_row(self.top + usize::from(at.y - self.diff_area.y));
        }
    }

    fn switch_form(&mut self) {
        let line = self.rows[self.cursor].last_line();
        self.form = if self.form == Form::Unified { Form::SideBySide } else { Form::Unified };
        self.rows = rows_of(&self.patch, self.form);
        self.mark = None;
        self.go_to_line(line);
    }

    /// Goes to the next row in this direction that matches, round the end if need be.
    fn find(&mut self, direction: isize) {
        let Some(pattern) = self.pattern() else { return };
        let count = self.rows.len() as isize;
        let mut others = (1..=count).map(|step| (self.cursor as isize + step * direction).rem_euclid(count) as usize);
        match others.find(|row| self.rows[*row].lines().any(|line| pattern.is_match(self.patch.text_of(line)))) {
            Some(row) => self.cursor = row,
            None => self.say(format!("`{}` is not in the diff.", self.search)),
        }
    }

    /// The search as plain text. Letter case counts only if it has a capital.
    fn pattern(&self) -> Option<regex::Regex> {
        let ignores_case = !self.search.contains(char::is_uppercase);
        let pattern = regex::RegexBuilder::new(&regex::escape(&self.search)).case_insensitive(ignores_case).build();
        pattern.ok().filter(|_| !self.search.is_empty())
    }

    // Comments.

    fn marked_rows(&self) -> RangeInclusive<usize> {
        let other_end = self.mark.unwrap_or(self.cursor);
        other_end.min(self.cursor)..=other_end.max(self.cursor)
    }

    fn comment_in_row(&self, row: usize) -> Option<usize> {
        let row = self.rows.get(row)?;
        self.comments.iter().position(|comment| row.lines().any(|line| comment.is_at(&self.patch, line)))
    }

    /// An empty text takes the row's comment away.
    fn save_comment(&mut self, text: &str) {
        let text = text.trim().to_owned();
        let rows = &self.rows[self.marked_rows()];
        let lines = match rows {
            [only] => only.last_line()..=only.last_line(),
            _ => rows[0].line..=rows.iter().map(|row| row.last_line()).max().unwrap_or(0),
        };
        let present = self.comment_in_row(self.cursor).filter(|_| self.mark.is_none());
        match present {
            Some(index) if text.is_empty() => drop(self.comments.remove(index)),
            Some(index) => self.comments[index].text = text,
            None if text.is_empty() => {}
            None => self.comments.push(Comment::on(&self.patch, lines, text)),
        }
        self.mark = None;
    }
}

fn rows_of(patch: &Patch, form: Form) -> Vec<Row> {
    let mut rows = Vec::with_capacity(patch.lines.len());
    for (index, line) in patch.lines.iter().enumerate() {
        let counterpart = line.counterpart.filter(|_| form == Form::SideBySide);
        let is_beside_an_earlier_one = line.kind == Kind::Added && counterpart.is_some();
        if !is_beside_an_earlier_one {
            rows.push(Row { line: index, beside: counterpart });
        }
    }
    rows
}
