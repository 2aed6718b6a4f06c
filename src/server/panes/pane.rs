//! One pane's program and screen: its output and its input.

use std::collections::VecDeque;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use terminput::Event;

use crate::call::SessionId;
use crate::platform::handover::{Passed, Passing};
use crate::platform::pty::Pty;
use crate::server::environment::Environment;
use crate::server::layout::SavedSession;
use crate::terminal::{SavedTerminal, Terminal};
use crate::text::visible;
use crate::ui::review::Comment;

/// What may wait for a program that does not read.
const MOST_INPUT_BYTES: usize = 16 << 20;
/// How long one pane's output may hold the loop. Some escapes cost a thousand times what text does.
const FEED_TIME: Duration = Duration::from_millis(4);
const SMALLEST_READ: usize = 128;
const FIRST_READ: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Output {
    None,
    /// All that there was.
    Drained,
    /// As much as may be read in one turn.
    MoreToCome,
}

/// What a pane keeps of the layout that it was restored from.
#[derive(Clone, Serialize, Deserialize)]
pub enum Restored {
    /// It resumes a conversation. If the agent cannot find that, it starts afresh in this environment.
    Resuming(Environment),
    /// Its conversation could not be resumed. That stays saved for as long as the pane's session is this one.
    Unresumed(SessionId, Box<SavedSession>),
}

pub struct Pane {
    pub terminal: Terminal,
    pub title: String,
    pub restored: Option<Restored>,
    /// Written in a review, and not sent yet.
    pub review_comments: Vec<Comment>,
    /// `None` once the program has ended, if its last words are kept on screen.
    pty: Option<Pty>,
    has_focus: bool,
    input: VecDeque<u8>,
    output_has_ended: bool,
    /// How much output it can take in within `FEED_TIME`, going by the last.
    read_limit: usize,
}

#[derive(Serialize, Deserialize)]
pub struct HandedPane {
    terminal: SavedTerminal,
    title: String,
    restored: Option<Restored>,
    review_comments: Vec<Comment>,
    /// Its terminal and its program's id.
    program: Option<(Passed, i32)>,
    has_focus: bool,
    input: VecDeque<u8>,
}

impl Pane {
    pub(super) fn hand_over(&self, passing: &mut Passing) -> HandedPane {
        HandedPane {
            terminal: self.terminal.save(),
            title: self.title.clone(),
            restored: self.restored.clone(),
            review_comments: self.review_comments.clone(),
            program: self.pty.as_ref().map(|pty| (passing.pass(pty.master()), pty.pid)),
            has_focus: self.has_focus,
            input: self.input.clone(),
        }
    }

    pub(super) fn take_over(handed: HandedPane) -> Self {
        let HandedPane { terminal, title, restored, review_comments, program, has_focus, input } = handed;
        let pty = program.and_then(|(master, pid)| Pty::adopt(master.take(), pid).ok());
        Self { title, restored, review_comments, has_focus, input, ..Self::new(pty, terminal.into()) }
    }

    pub fn new(pty: Option<Pty>, terminal: Terminal) -> Self {
        Self {
            terminal,
            title: String::new(),
            restored: None,
            review_comments: Vec::new(),
            pty,
            has_focus: false,
            input: VecDeque::new(),
            output_has_ended: false,
            read_limit: FIRST_READ,
        }
    }

    pub fn pty(&self) -> Option<&Pty> {
        self.pty.as_ref()
    }

    pub fn pid(&self) -> Option<i32> {
        self.pty().map(|pty| pty.pid)
    }

    pub fn type_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        ensure!(self.pty.is_some(), "its program has ended");
        let has_room = self.input.len() + bytes.len() <= MOST_INPUT_BYTES;
        ensure!(has_room, "its program has 16 MB of input that it has not read");
        self.input.extend(bytes);
        Ok(())
    }

    pub fn send_event(&mut self, event: &Event) -> Result<()> {
        self.type_bytes(&self.terminal.encode(event))
    }

    pub fn set_focus(&mut self, has_focus: bool) {
        if has_focus != self.has_focus {
            self.has_focus = has_focus;
            _ = self.send_event(if has_focus { &Event::FocusGained } else { &Event::FocusLost });
        }
    }

    pub fn resize(&mut self, size: (u16, u16)) {
        if self.terminal.size() == size {
            return;
        }
        self.terminal.resize(size.0, size.1);
        if let Some(pty) = &self.pty {
            pty.resize(size);
        }
    }

    /// Prints a line of cube's own.
    pub fn note(&mut self, text: &str) {
        self.terminal.feed(format!("\x1b[0;2m[cube] {}\x1b[0m\r\n", visible(text)).as_bytes());
    }

    pub(super) fn write_input(&mut self, context: &mut Context) {
        let Some(pty) = &self.pty else { return };
        while !self.input.is_empty() {
            match pty.poll_write(context, self.input.as_slices().0) {
                Poll::Pending => return,
                Poll::Ready(Ok(written)) if written < self.input.len() => drop(self.input.drain(..written)),
                // A new queue gives back the memory of a large paste.
                Poll::Ready(_) => self.input = VecDeque::new(),
            }
        }
    }

    pub(super) fn read_output(&mut self, context: &mut Context, scratch: &mut [u8]) -> Output {
        let Some(pty) = &self.pty else { return Output::None };
        let limit = self.read_limit.min(scratch.len());
        let mut filled = 0;
        while filled < limit && !self.output_has_ended {
            match pty.poll_read(context, &mut scratch[filled..limit]) {
                Poll::Ready(Ok(read @ 1..)) => filled += read,
                Poll::Ready(_) => self.output_has_ended = true,
                Poll::Pending => break,
            }
        }
        if filled == 0 {
            return Output::None;
        }
        self.feed(&scratch[..filled]);
        if filled == limit { Output::MoreToCome } else { Output::Drained }
    }

    /// Takes in what a program that has ended left unread, and closes its terminal.
    pub(super) fn read_last_words(&mut self, scratch: &mut [u8]) {
        let Some(pty) = self.pty.take() else { return };
        let mut filled = 0;
        while let Ok(read @ 1..) = pty.read_now(&mut scratch[filled..]) {
            filled += read;
        }
        self.feed(&scratch[..filled]);
    }

    fn feed(&mut self, output: &[u8]) {
        let started = Instant::now();
        self.terminal.feed(output);
        if started.elapsed() > FEED_TIME {
            self.read_limit = (output.len() / 4).max(SMALLEST_READ);
        } else if output.len() == self.read_limit {
            self.read_limit *= 2;
        }
    }
}
