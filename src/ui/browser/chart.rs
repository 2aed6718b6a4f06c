//! Draws calls over time as bars, stacked by class with the worst on top.

use jiff::ZonedDateTime;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use crate::audit::figures::grouped;
use crate::audit::{Activity, ClassCounts};
use crate::call::Class;
use crate::text::Named;
use crate::ui::panel;
use crate::ui::theme::Theme;

const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
/// The rows that are not bars: the legend above them, and the times below.
const MARGINS: u16 = 2;

pub fn render(activity: &Activity, area: Rect, buffer: &mut Buffer, theme: &Theme, now: &ZonedDateTime) {
    let width = usize::from(area.width);
    if area.height <= MARGINS || width == 0 || activity.buckets.is_empty() {
        return;
    }
    legend(activity, Rect { height: 1, ..area }, buffer, theme);
    let bars = Rect { y: area.y + 1, height: area.height - MARGINS, ..area };
    let columns = columns(&activity.buckets, width);
    let highest = columns.iter().copied().map(|column| column.iter().sum::<f64>()).fold(0.0, f64::max);
    for (column, x) in columns.iter().zip(bars.x..) {
        let total: f64 = column.iter().sum();
        if total == 0.0 {
            buffer[(x, bars.bottom() - 1)].set_symbol("·").set_style(theme.muted());
            continue;
        }
        let eighths = (total / highest * f64::from(bars.height) * 8.0).round().max(1.0) as usize;
        for (level, y) in (bars.y..bars.bottom()).rev().enumerate() {
            let filled = eighths.saturating_sub(level * 8).min(8);
            let mut below_middle =
                (level * 8) as f64 / eighths as f64 * total + filled as f64 / 2.0 / eighths as f64 * total;
            let class = Class::ALL.iter().zip(column).find(|(_, calls)| {
                below_middle -= **calls;
                below_middle < 0.0
            });
            buffer[(x, y)]
                .set_symbol(EIGHTHS[filled])
                .set_style(theme.class(class.map_or(Class::Read, |(class, _)| *class)));
        }
    }
    axis(activity, Rect { y: bars.bottom(), height: 1, ..area }, buffer, theme, now);
}

/// The mean calls of each class in the buckets that each column covers, since not all cover as many.
fn columns(buckets: &[ClassCounts], width: usize) -> Vec<[f64; Class::ALL.len()]> {
    let column = |index: usize| {
        let start = index * buckets.len() / width;
        let covered = &buckets[start..((index + 1) * buckets.len() / width).max(start + 1)];
        std::array::from_fn(|class| sum(covered, Class::ALL[class]) as f64 / covered.len() as f64)
    };
    (0..width).map(column).collect()
}

fn sum(buckets: &[ClassCounts], class: Class) -> usize {
    buckets.iter().map(|counts| counts[class]).sum()
}

fn legend(activity: &Activity, area: Rect, buffer: &mut Buffer, theme: &Theme) {
    let span = match activity.bucket.as_secs() * activity.buckets.len() as u64 / 3600 {
        1 => "hour".into(),
        hours => format!("{hours} h"),
    };
    let total = grouped(activity.buckets.iter().map(ClassCounts::total).sum());
    let title = Line::styled(format!("All calls, last {span}: {total}"), theme.muted());
    let key = |with_names: bool| -> Line {
        let entry = |class: &Class| {
            let name = if with_names { format!("{class} ") } else { String::new() };
            let calls = grouped(sum(&activity.buckets, *class));
            Span::styled(format!("  {} {name}{calls}", class.sign()), theme.class(*class))
        };
        Class::ALL.iter().map(entry).collect()
    };
    let has_room = title.width() + key(true).width() < area.width.into();
    panel::spread(title, key(has_room), area, buffer);
}

fn axis(activity: &Activity, area: Rect, buffer: &mut Buffer, theme: &Theme, now: &ZonedDateTime) {
    let span = activity.bucket * activity.buckets.len() as u32;
    let marks = [6, 4, 2].into_iter().find(|marks| area.width >= marks * 14).unwrap_or(1);
    for mark in 0..marks {
        let Ok(time) = now.checked_sub(span * u32::from(marks - mark) / u32::from(marks)) else { continue };
        let offset = area.width / marks * mark + area.width % marks * mark / marks;
        let place = Rect { x: area.x + offset, width: area.width - offset, ..area };
        Line::styled(time.strftime("%H:%M").to_string(), theme.muted()).render(place, buffer);
    }
    Line::styled("now", theme.muted()).right_aligned().render(area, buffer);
}
