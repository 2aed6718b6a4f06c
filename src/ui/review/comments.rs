//! A reviewer's comments on lines, and the one message that they make.

use std::fmt::Write;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::patch::{Kind, Patch};
use crate::text::{clip, without_mentions};

const MOST_QUOTED_LINES: usize = 8;
const MOST_QUOTED_COLUMNS: usize = 200;

/// It quotes its lines, so it still makes sense once the diff has changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub text: String,
    path: String,
    /// The numbers of its last line, in the old file and in the new.
    anchor: (Option<u32>, Option<u32>),
    /// As in `src/main.rs:12-14`.
    place: String,
    quote: Vec<String>,
}

impl Comment {
    /// Lines past the end of the first one's file are left out.
    pub(super) fn on(patch: &Patch, lines: RangeInclusive<usize>, text: String) -> Self {
        let file = patch.lines[*lines.start()].file;
        let has_number = |index: &usize| patch.lines[*index].old.or(patch.lines[*index].new).is_some();
        let lines: Vec<_> = lines.take_while(|index| patch.lines[*index].file == file).filter(has_number).collect();
        let path = patch.files[file].path.clone();
        let new_numbers: Vec<_> = lines.iter().filter_map(|index| patch.lines[*index].new).collect();
        let old_numbers: Vec<_> = lines.iter().filter_map(|index| patch.lines[*index].old).collect();
        let place = match (span(&new_numbers), span(&old_numbers)) {
            (Some(span), _) => format!("{path}:{span}"),
            (None, Some(span)) => format!("{path}:{span} of the old version"),
            (None, None) => path.clone(),
        };
        let mut quote: Vec<_> = lines.iter().take(MOST_QUOTED_LINES).map(|index| quoted(patch, *index)).collect();
        if lines.len() > MOST_QUOTED_LINES {
            quote.push("…".into());
        }
        let anchor = lines.last().map_or((None, None), |last| (patch.lines[*last].old, patch.lines[*last].new));
        Self { text, path, anchor, place, quote }
    }

    /// A comment on no numbered line is on its file's heading.
    pub(super) fn is_at(&self, patch: &Patch, line: usize) -> bool {
        let line = &patch.lines[line];
        line.kind != Kind::Remark && self.anchor == (line.old, line.new) && self.path == patch.files[line.file].path
    }
}

fn span(numbers: &[u32]) -> Option<String> {
    let (first, last) = (numbers.first()?, numbers.last()?);
    Some(if first == last { first.to_string() } else { format!("{first}-{last}") })
}

fn quoted(patch: &Patch, line: usize) -> String {
    let sign = match patch.lines[line].kind {
        Kind::Added => '+',
        Kind::Removed => '-',
        _ => ' ',
    };
    format!("{sign}{}", clip(&patch.text_of(line).replace('\t', "    "), MOST_QUOTED_COLUMNS))
}

pub fn message_of(comments: &[Comment]) -> String {
    let mut message = "I have reviewed your changes. Please deal with each of these comments.\n".to_owned();
    for comment in comments {
        _ = writeln!(message, "\n{}", without_mentions(&comment.place));
        for line in &comment.quote {
            _ = writeln!(message, "> {}", without_mentions(line));
        }
        _ = writeln!(message, "{}", comment.text);
    }
    message.trim_end().to_owned()
}
