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
/// A narrower area has no chart.
const FEWEST_COLUMNS: u16 = 30;
/// The room that each time on the axis needs.
const COLUMNS_PER_MARK: u16 = 14;
const SECONDS_PER_HOUR: u64 = 3600;

/// The calls of each class in one bar, in the order of `Class::ALL`.
type Bar = [f64; Class::ALL.len()];

/// How many of the area's rows the chart gets.
pub fn height_within(area: Rect) -> u16 {
    if area.width < FEWEST_COLUMNS {
        return 0;
    }
    match area.height {
        ..16 => 0,
        16..30 => 5,
        30.. => 7,
    }
}

pub fn render(activity: &Activity, area: Rect, buffer: &mut Buffer, theme: &Theme, now: &ZonedDateTime) {
    if area.height <= MARGINS || area.width == 0 || activity.buckets.is_empty() {
        return;
    }
    render_legend(activity, Rect { height: 1, ..area }, buffer, theme);
    let plot = Rect { y: area.y + 1, height: area.height - MARGINS, ..area };
    let bars = bars(&activity.buckets, area.width.into());
    let highest = bars.iter().map(|bar| bar.iter().sum::<f64>()).fold(0.0, f64::max);
    for (bar, column) in bars.iter().zip(plot.columns()) {
        render_bar(bar, highest, column, buffer, theme);
    }
    render_axis(activity, Rect { y: plot.bottom(), height: 1, ..area }, buffer, theme, now);
}

fn render_bar(bar: &Bar, highest: f64, column: Rect, buffer: &mut Buffer, theme: &Theme) {
    let total: f64 = bar.iter().sum();
    if total == 0.0 {
        buffer[(column.x, column.bottom() - 1)].set_symbol("·").set_style(theme.muted());
        return;
    }
    let rows = total / highest * f64::from(column.height);
    let eighths = (rows * 8.0).round().max(1.0) as usize;
    let calls_in = |part: f64| part / eighths as f64 * total;
    for (level, y) in (column.y..column.bottom()).rev().enumerate() {
        let eighths_below = level * 8;
        let filled = eighths.saturating_sub(eighths_below).min(8);
        // A cell has one colour, which is that of the class at the middle of its filled part.
        let calls_below_middle = calls_in(eighths_below as f64) + calls_in(filled as f64 / 2.0);
        let class = class_above(bar, calls_below_middle);
        buffer[(column.x, y)].set_symbol(EIGHTHS[filled]).set_style(theme.class(class));
    }
}

/// The class that a bar has just above so many of its calls.
fn class_above(bar: &Bar, mut calls_below: f64) -> Class {
    for (class, calls) in Class::ALL.iter().zip(bar) {
        calls_below -= calls;
        if calls_below < 0.0 {
            return *class;
        }
    }
    Class::Read
}

/// One bar for each column. It holds the mean of the buckets that it covers, since not all bars cover as many.
fn bars(buckets: &[ClassCounts], width: usize) -> Vec<Bar> {
    let mut bars = Vec::new();
    for column in 0..width {
        let start = column * buckets.len() / width;
        let end = (column + 1) * buckets.len() / width;
        let covered = &buckets[start..end.max(start + 1)];
        bars.push(std::array::from_fn(|class| sum(covered, Class::ALL[class]) as f64 / covered.len() as f64));
    }
    bars
}

fn sum(buckets: &[ClassCounts], class: Class) -> usize {
    buckets.iter().map(|counts| counts[class]).sum()
}

fn render_legend(activity: &Activity, area: Rect, buffer: &mut Buffer, theme: &Theme) {
    let hours = activity.bucket.as_secs() * activity.buckets.len() as u64 / SECONDS_PER_HOUR;
    let period = if hours == 1 { "hour".into() } else { format!("{hours} h") };
    let total = grouped(activity.buckets.iter().map(ClassCounts::total).sum());
    let title = Line::styled(format!("All calls, last {period}: {total}"), theme.muted());

    let mut with_names = Line::default();
    let mut signs_only = Line::default();
    for &class in Class::ALL {
        let calls = grouped(sum(&activity.buckets, class));
        with_names.push_span(Span::styled(format!("  {} {class} {calls}", class.sign()), theme.class(class)));
        signs_only.push_span(Span::styled(format!("  {} {calls}", class.sign()), theme.class(class)));
    }
    let has_room_for_names = title.width() + with_names.width() < area.width.into();
    let counts = if has_room_for_names { with_names } else { signs_only };
    panel::spread(title, counts, area, buffer);
}

fn render_axis(activity: &Activity, area: Rect, buffer: &mut Buffer, theme: &Theme, now: &ZonedDateTime) {
    let period = activity.bucket * activity.buckets.len() as u32;
    let marks = [6, 4, 2].into_iter().find(|marks| area.width >= marks * COLUMNS_PER_MARK).unwrap_or(1);
    for mark in 0..marks {
        let age = period * u32::from(marks - mark) / u32::from(marks);
        let Ok(time) = now.checked_sub(age) else { continue };
        let offset = (u32::from(area.width) * u32::from(mark) / u32::from(marks)) as u16;
        let place = Rect { x: area.x + offset, width: area.width - offset, ..area };
        Line::styled(time.strftime("%H:%M").to_string(), theme.muted()).render(place, buffer);
    }
    Line::styled("now", theme.muted()).right_aligned().render(area, buffer);
}
