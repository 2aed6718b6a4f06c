//! All that waits for the user: requests, dialogs that only a pane shows, and turns that have ended unseen.

use std::path::PathBuf;
use std::sync::Arc;

use super::WaitingRequest;
use crate::call::{Choice, Question, RequestId};
pub use crate::protocol::News;
use crate::protocol::PaneId;

/// Something of a session's that waits for the user, and is no request.
#[derive(Debug, PartialEq)]
pub struct Notice {
    pub id: u64,
    pub pane: PaneId,
    pub session: String,
    pub folder: PathBuf,
    pub news: News,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ItemId {
    Request(RequestId),
    Notice(u64),
}

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Request(&'a WaitingRequest),
    Notice(&'a Arc<Notice>),
}

#[derive(Clone, Copy)]
pub struct Inbox<'a> {
    /// Oldest first.
    pub requests: &'a [WaitingRequest],
    /// Dialogs come before turns.
    pub notices: &'a [Arc<Notice>],
}

impl<'a> Inbox<'a> {
    pub fn items(self) -> impl Iterator<Item = Item<'a>> + Clone {
        self.requests.iter().map(Item::Request).chain(self.notices.iter().map(Item::Notice))
    }

    /// Those that hold an agent up.
    pub fn blocking(self) -> impl Iterator<Item = Item<'a>> + Clone {
        self.items().filter(|item| item.is_blocking())
    }

    pub fn find(self, id: ItemId) -> Option<Item<'a>> {
        self.items().find(|item| item.id() == id)
    }

    pub fn position(self, id: ItemId) -> Option<usize> {
        self.items().position(|item| item.id() == id)
    }

    /// As in "2 of 3 waiting", or "1 of 4 finished".
    pub fn place_of(self, item: Item) -> String {
        let of_its_kind = self.items().filter(|other| other.is_blocking() == item.is_blocking());
        let position = of_its_kind.clone().position(|other| other.id() == item.id()).unwrap_or(0);
        let kind = if item.is_blocking() { "waiting" } else { "finished" };
        format!("{} of {} {kind}", position + 1, of_its_kind.count().max(1))
    }
}

impl<'a> Item<'a> {
    pub fn id(self) -> ItemId {
        match self {
            Self::Request(waiting) => ItemId::Request(waiting.request.id),
            Self::Notice(notice) => ItemId::Notice(notice.id),
        }
    }

    pub fn session(self) -> &'a str {
        match self {
            Self::Request(waiting) => &waiting.request.session,
            Self::Notice(notice) => &notice.session,
        }
    }

    pub fn is_blocking(self) -> bool {
        !matches!(self, Self::Notice(notice) if matches!(notice.news, News::Turn { .. }))
    }

    /// What it asks, if that takes a choice rather than a yes.
    pub fn questions(self) -> Vec<Question> {
        match self {
            Self::Request(waiting) if waiting.request.is_question() => waiting.request.call.questions(),
            Self::Notice(notice)
                if let News::Dialog(dialog) = &notice.news
                    && !dialog.options.is_empty() =>
            {
                let option = |label: &String| Choice { label: label.clone(), description: String::new() };
                let options = dialog.options.iter().map(option).collect();
                vec![Question { text: dialog.text.clone(), options, takes_several: false }]
            }
            Self::Request(_) | Self::Notice(_) => Vec::new(),
        }
    }

    /// Its first line, of any length.
    pub fn headline(self) -> &'a str {
        let text = match self {
            Self::Request(waiting) => return &waiting.headline.text,
            Self::Notice(notice) => notice.news.text(),
        };
        text.trim_start().lines().next().unwrap_or_default()
    }
}
