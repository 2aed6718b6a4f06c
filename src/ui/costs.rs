//! The cost view: totals, shares by project, model and day, and recent API calls.

use jiff::ZonedDateTime;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use terminput::{Event, KeyCode};
use unicode_width::UnicodeWidthStr;

use super::panel::{self, Scroll, cell};
use super::theme::Theme;

use crate::audit::figures::{dollars, grouped, moment};
use crate::audit::{ApiCall, CostReport, Share};
use crate::call::Tokens;
use crate::text::clip_start;
use crate::ui::keys::Key;

const AMOUNT: usize = 10;
const GUTTER: usize = 4;
/// Smaller shares than the first so many are summed up.
const SHARES: usize = 8;
const DAYS: usize = 14;

#[derive(Debug, Clone, Default)]
pub struct CostView {
    report: Option<Result<CostReport, String>>,
    scroll: Scroll,
}

impl CostView {
    pub fn show(&mut self, report: CostReport) {
        self.report = Some(Ok(report));
    }

    /// Says why there is no report.
    pub fn fail(&mut self, error: String) {
        self.report = Some(Err(error));
    }

    /// Says whether the view should close.
    pub fn handle(&mut self, event: &Event) -> bool {
        self.scroll.handle(event);
        Key::cancels(event) || matches!(Key::plain(event), Some(KeyCode::Char('q' | '$')))
    }

    pub fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme, now: &ZonedDateTime) {
        let [title, body, hints] = panel::prepare(area, buffer, theme);
        Line::styled("As Claude Code reckons them.", theme.muted()).render(title, buffer);
        panel::hints(&[("↑↓", "scroll"), ("q", "close")], hints.width, theme).render(hints, buffer);
        match &self.report {
            None => panel::notice("Adding up…", theme.muted(), body, buffer),
            Some(Err(error)) => panel::notice(error, theme.bad(), body, buffer),
            Some(Ok(report)) if report.recent.is_empty() => {
                panel::notice(
                    "Nothing spent yet. Costs appear after Claude's first reply.",
                    theme.muted(),
                    body,
                    buffer,
                );
            }
            Some(Ok(report)) => self.scroll.render(&lines(report, body.width.into(), theme, now), body, buffer, theme),
        }
    }
}

fn lines(report: &CostReport, width: usize, theme: &Theme, now: &ZonedDateTime) -> Vec<Line<'static>> {
    let two_columns = width >= 76;
    let column = if two_columns { (width - GUTTER) / 2 } else { width };
    let mut shares = bars("By project", &largest(&report.by_project), column, theme);
    shares.extend(bars("By model", &largest(&report.by_model), column, theme));
    let days = bars("By day", &report.by_day[..report.by_day.len().min(DAYS)], column, theme);

    let mut lines = totals(report, width, theme);
    if two_columns {
        for index in 0..shares.len().max(days.len()) {
            let mut line = shares.get(index).cloned().unwrap_or_default();
            line.push_span(" ".repeat((column + GUTTER).saturating_sub(line.width())));
            line.extend(days.get(index).cloned().unwrap_or_default());
            lines.push(line);
        }
    } else {
        lines.extend(shares.into_iter().chain(days));
    }
    lines.extend(recent(&report.recent, width, theme, now));
    lines
}

fn totals(report: &CostReport, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let across = if width >= 48 { 4 } else { 2 };
    let (room, bold) = ((width / across).min(18), Style::new().add_modifier(Modifier::BOLD));
    let mut lines = vec![Line::default()];
    for row in report.totals().chunks(across) {
        lines.push(row.iter().map(|(name, _)| Span::styled(cell(name, room), theme.muted())).collect());
        lines.push(row.iter().map(|(_, usd)| Span::styled(cell(&dollars(*usd), room), bold)).collect());
    }
    lines
}

fn largest(shares: &[Share]) -> Vec<Share> {
    if shares.len() <= SHARES {
        return shares.to_vec();
    }
    let (named, others) = shares.split_at(SHARES - 1);
    let others = Share { name: format!("{} others", others.len()), usd: others.iter().map(|share| share.usd).sum() };
    [named, &[others]].concat()
}

fn bars(title: &'static str, shares: &[Share], width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let room = width.saturating_sub(AMOUNT + 1);
    let name_width = shares.iter().map(|share| share.name.width()).max().unwrap_or(0).min(room - room / 4);
    let highest = shares.iter().map(|share| share.usd).fold(0.0, f64::max);
    let line = |share: &Share| {
        let halves = (share.usd / highest * (room - name_width) as f64 * 2.0).round().max(1.0) as usize;
        Line::from(vec![
            Span::raw(format!(
                "{}{:>AMOUNT$} ",
                cell(&clip_start(&share.name, name_width), name_width),
                dollars(share.usd)
            )),
            Span::styled("━".repeat(halves / 2) + &"╸".repeat(halves % 2), theme.accent()),
        ])
    };
    heading(title, theme).into_iter().chain(shares.iter().map(line)).collect()
}

fn recent(calls: &[ApiCall], width: usize, theme: &Theme, now: &ZonedDateTime) -> Vec<Line<'static>> {
    let widest = |length: &dyn Fn(&ApiCall) -> usize| calls.iter().map(length).max().unwrap_or(0);
    let time = widest(&|call| moment(call.time, now).len());
    let counts = [(110, 4), (76, 2)].into_iter().find(|(least, _)| width >= *least).map_or(0, |(_, counts)| counts);
    let room = width.saturating_sub(time + AMOUNT + counts * AMOUNT + 2);
    let model = if width >= 50 { widest(&|call| call.model.width()).clamp(5, room * 3 / 5) } else { 0 };
    let session = widest(&|call| call.session.width()).max(7).min(room - model);
    let line = |texts: [&str; 4], tokens: [String; 4]| {
        let tokens: String = tokens[..counts].iter().map(|count| format!("{count:>AMOUNT$}")).collect();
        format!(
            "{} {} {}{:>AMOUNT$}{tokens}",
            cell(texts[0], time),
            cell(texts[1], session),
            cell(texts[2], model),
            texts[3]
        )
    };
    let header = line(["TIME", "SESSION", "MODEL", "COST"], ["INPUT", "OUTPUT", "CACHED", "TO CACHE"].map(Into::into));
    let rows = calls.iter().map(|call| {
        let tokens = call.tokens.map(|Tokens { input, output, cache_read, cache_write }| {
            [input, output, cache_read, cache_write].map(|count| grouped(count as usize))
        });
        Line::raw(line(
            [&moment(call.time, now), &call.session, &call.model, &dollars(call.usd)],
            tokens.unwrap_or_default(),
        ))
    });
    heading("Recent API calls", theme).into_iter().chain([Line::styled(header, theme.muted())]).chain(rows).collect()
}

fn heading(title: &'static str, theme: &Theme) -> [Line<'static>; 2] {
    [Line::default(), Span::styled(title, theme.heading()).into()]
}
