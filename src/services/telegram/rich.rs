//! A message's text. Styles travel beside it as entities, so nothing an agent writes is ever read as markup.

use serde::{Deserialize, Serialize};

use crate::text::mask::mask;
use crate::text::visible_lines;

/// Telegram takes 4096 UTF-16 units; the rest is kept for a card's footer.
const MAX_UNITS: usize = 3700;
const MAX_FOOTER_UNITS: usize = 350;
const MAX_TITLE_UNITS: usize = 200;

/// Every piece is masked, has nothing hidden in it, and ends in `…` if it had to be cut.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RichText {
    pub text: String,
    pub entities: Vec<Entity>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entity {
    #[serde(rename = "type")]
    kind: String,
    offset: usize,
    length: usize,
}

/// Text as it may leave the machine.
pub fn outgoing(text: &str) -> String {
    visible_lines(&mask(text))
}

/// A text's length in UTF-16 units, which is how Telegram measures it.
pub fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

/// As [`outgoing`], for text that is read and not run, in at most so many units.
pub fn prose(text: &str, max_units: usize) -> String {
    // In prose these two hide nothing, so they are not worth showing as escapes.
    let tidied = text.replace('\u{fe0f}', "").replace("\r\n", "\n");
    cut(&outgoing(&tidied), max_units)
}

fn cut(text: &str, max_units: usize) -> String {
    if units(text) <= max_units {
        return text.into();
    }
    if max_units == 0 {
        return String::new();
    }
    let mut kept = String::new();
    let mut used = 0;
    for character in text.chars() {
        used += character.len_utf16();
        // One unit is left for the ellipsis.
        if used >= max_units {
            break;
        }
        kept.push(character);
    }
    kept.push('…');
    kept
}

impl RichText {
    pub fn title(text: &str) -> Self {
        Self::default().append(&prose(text, MAX_TITLE_UNITS), Some("bold"), MAX_UNITS)
    }

    pub fn plain(text: &str) -> Self {
        Self::default().line(text, MAX_UNITS)
    }

    pub fn line(self, text: &str, max_units: usize) -> Self {
        self.append(&prose(text, max_units), None, MAX_UNITS)
    }

    /// In a fixed width, where Telegram makes no links or commands of it.
    pub fn block(self, text: &str, max_units: usize) -> Self {
        self.append(&cut(&outgoing(text), max_units), Some("pre"), MAX_UNITS)
    }

    pub fn with_footer(&self, footer: &str) -> Self {
        self.clone().append(&prose(footer, MAX_FOOTER_UNITS), Some("italic"), usize::MAX)
    }

    fn append(mut self, text: &str, style: Option<&str>, limit: usize) -> Self {
        let separator = if self.text.is_empty() { "" } else { "\n" };
        let offset = units(&self.text) + separator.len();
        let text = cut(text.trim_end(), limit.saturating_sub(offset));
        if text.is_empty() {
            return self;
        }
        if let Some(kind) = style {
            self.entities.push(Entity { kind: kind.into(), offset, length: units(&text) });
        }
        self.text.push_str(separator);
        self.text.push_str(&text);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entities_are_measured_in_utf16_and_markup_stays_text() {
        let rich = RichText::title("🦀 api").block("echo '<b>*x*</b>' \u{202e}", 100).with_footer("");
        assert_eq!(rich.text, "🦀 api\necho '<b>*x*</b>' ‹U+202E›");
        let spans: Vec<_> = rich.entities.iter().map(|entity| (entity.offset, entity.length)).collect();
        assert_eq!(spans, [(0, 6), (7, 26)]);
    }

    #[test]
    fn no_message_outgrows_the_limit_and_its_footer_is_kept() {
        let long = "🦀".repeat(5000);
        let rich = RichText::title(&long).block(&long, 9000).line(&long, 9000).with_footer(&format!("Denied: {long}"));
        assert!(units(&rich.text) <= 4096);
        assert!(rich.text.contains("…\nDenied: 🦀"));
    }
}
