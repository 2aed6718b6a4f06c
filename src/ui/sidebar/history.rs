//! The sidebar's lists and figures of past calls.

use std::time::Duration;

use jiff::tz::TimeZone;
use ratatui::text::Span;

use super::column::{Column, Size};
use crate::audit::{Brief, Overview};
use crate::call::{Class, SHELL_TOOL};
use crate::text::Named;
use crate::ui::browser::standing_mark;
use crate::ui::frame::CONFINED_MARK;

/// The length of the bar of a class that all the last hour's calls are in.
const BAR_COLUMNS: f64 = 14.0;
/// A recent call of one of these tools is shown with the name of its file, and not the whole path.
const FILE_TOOLS: [&str; 3] = ["Read", "Write", "Edit"];

pub fn add_recent(column: &mut Column, overview: &Overview, zone: &TimeZone) {
    let theme = column.theme;
    column.heading("Recent");
    for call in &overview.recent {
        let mut lead = Vec::new();
        if column.size != Size::Minimal {
            let time = zone.to_datetime(call.time).strftime("%H:%M ").to_string();
            lead.push(Span::styled(time, theme.muted()));
        }
        let class = call.class;
        let class_text = match column.size {
            Size::Full => format!("{} {class:6} ", class.sign()),
            Size::Compact | Size::Minimal => format!("{} ", class.sign()),
        };
        lead.push(Span::styled(class_text, theme.class(class)));
        let (mark, style) = standing_mark(call.decision.into(), theme);
        let walls = if call.confined { CONFINED_MARK } else { "" };
        column.row(lead, Span::raw(short_description(call)), Span::styled(format!("{walls}{mark}"), style));
    }
}

pub fn add_last_hour(column: &mut Column, overview: &Overview) {
    column.heading("Last hour");
    let counts = &overview.last_hour;
    for &class in Class::ALL {
        let share = counts[class] as f64 / counts.total().max(1) as f64;
        let mut label = format!("{} {class:6} ", class.sign());
        if column.size == Size::Full {
            label += &"▇".repeat((share * BAR_COLUMNS).ceil() as usize);
        }
        let mut figures = counts[class].to_string();
        if column.size != Size::Minimal {
            figures += &format!(" {:3.0}%", share * 100.0);
        }
        column.row(Vec::new(), Span::styled(label.trim_end(), column.theme.class(class)), Span::raw(figures));
    }
}

pub fn add_today(column: &mut Column, overview: &Overview) {
    column.heading("Today");
    column.figure("calls", overview.today);
    column.figure("approved", overview.approved);
    column.figure("denied", overview.denied);
    if column.size == Size::Minimal {
        return;
    }
    column.figure("timed out", overview.timeouts);
    column.figure("not asked", overview.automatic);
    column.figure("mean confidence", overview.mean_confidence.map_or("-".into(), |mean| format!("{mean:.2}")));
    column.figure("mean answer", seconds(overview.mean_answer));
    column.figure("p95 answer", seconds(overview.p95_answer));
}

fn short_description(call: &Brief) -> String {
    let Brief { tool, command, .. } = call;
    if tool == SHELL_TOOL {
        return command.clone();
    }
    match command.rsplit_once('/') {
        Some((_, file_name)) if FILE_TOOLS.contains(&tool.as_str()) => format!("{tool} {file_name}"),
        _ => format!("{tool} {command}"),
    }
}

fn seconds(time: Option<Duration>) -> String {
    match time {
        Some(time) => format!("{:.1} s", time.as_secs_f64()),
        None => "-".into(),
    }
}
