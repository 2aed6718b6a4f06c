//! Draws the overlay's key hints as buttons, and says where each can be clicked.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use crate::ui::actions::OverlayCommand;
use crate::ui::keys::Keymap;
use crate::ui::panel::{HINT_GAP, hint};
use crate::ui::theme::Theme;

pub struct Button {
    /// This is empty if no key is bound, and the button is then left out.
    pub key: String,
    pub meaning: &'static str,
    /// A click on a button with no command only enters the overlay.
    pub command: Option<OverlayCommand>,
}

impl Button {
    pub fn new(command: OverlayCommand, meaning: &'static str, keymap: &Keymap) -> Self {
        Self { key: keymap.overlay_commands.label(command), meaning, command: Some(command) }
    }
}

pub struct ClickTarget {
    pub area: Rect,
    pub command: Option<OverlayCommand>,
}

/// Lays the buttons out along the area's rows.
pub fn render(area: Rect, buffer: &mut Buffer, theme: &Theme, buttons: &[Button]) -> Vec<ClickTarget> {
    let mut targets = Vec::new();
    let mut place = Rect { width: 0, height: 1, ..area };
    for button in buttons.iter().filter(|button| !button.key.is_empty()) {
        let line = Line::from_iter(hint(theme, &button.key, button.meaning));
        let width = line.width() as u16;
        let text_width = width - HINT_GAP;
        let fits_in_row = place.right() + text_width <= area.right();
        place = if fits_in_row {
            Rect { x: place.right(), width, ..place }
        } else {
            Rect { x: area.x, y: place.y + 1, width, height: 1 }
        };
        line.render(place.intersection(area), buffer);
        let clickable = Rect { width: text_width, ..place }.intersection(area);
        targets.push(ClickTarget { area: clickable, command: button.command });
    }
    targets
}
