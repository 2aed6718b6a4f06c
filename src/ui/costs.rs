//! The cost view: totals, shares by project, model and day, and recent API calls.

use jiff::ZonedDateTime;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use terminput::{Event, KeyCode};
use unicode_width::UnicodeWidthStr;

use super::dialog::Progress;
use super::keys::Key;
use super::panel::{self, Scroll, cell};
use super::theme::Theme;
use crate::audit::figures::{dollars, grouped, moment};
use crate::audit::{ApiCall, CostReport, Share};
use crate::call::Tokens;
use crate::text::clip_start;

/// The width of a column of dollars or of tokens.
const AMOUNT_COLUMNS: usize = 10;
const GUTTER: usize = 4;
/// A list of shares has at most this many rows. The smaller ones are summed up in the last.
const MOST_SHARES: usize = 8;
const MOST_DAYS: usize = 14;
const MOST_COLUMNS_PER_TOTAL: usize = 18;
const FEWEST_MODEL_COLUMNS: usize = 5;
const FEWEST_SESSION_COLUMNS: usize = 7;

// The width of the view from which each of these has room.
const FOUR_TOTALS_ACROSS_FROM: usize = 48;
const MODEL_COLUMN_FROM: usize = 50;
const SIDE_BY_SIDE_FROM: usize = 76;
const INPUT_AND_OUTPUT_FROM: usize = 76;
const CACHE_COLUMNS_FROM: usize = 110;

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

    pub fn handle(&mut self, event: &Event) -> Progress {
        self.scroll.handle(event);
        let is_closing_key = matches!(Key::plain(event), Some(KeyCode::Char('q' | '$')));
        if Key::cancels(event) || is_closing_key { Progress::Cancelled } else { Progress::Open }
    }

    pub fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme, now: &ZonedDateTime) {
        let [title, body, hints] = panel::prepare(area, buffer, theme);
        Line::styled("As the agents reckon them.", theme.muted()).render(title, buffer);
        panel::hints(&[("↑↓", "scroll"), ("q", "close")], hints.width, theme).render(hints, buffer);
        match &self.report {
            None => panel::notice("Adding up…", theme.muted(), body, buffer),
            Some(Err(error)) => panel::notice(error, theme.bad(), body, buffer),
            Some(Ok(report)) if report.recent.is_empty() => {
                let text = "Nothing spent yet. Costs appear after an agent's first reply.";
                panel::notice(text, theme.muted(), body, buffer);
            }
            Some(Ok(report)) => {
                let lines = lines(report, body.width.into(), theme, now);
                self.scroll.render(&lines, body, buffer, theme);
            }
        }
    }
}

fn lines(report: &CostReport, width: usize, theme: &Theme, now: &ZonedDateTime) -> Vec<Line<'static>> {
    let is_side_by_side = width >= SIDE_BY_SIDE_FROM;
    let chart_width = if is_side_by_side { (width - GUTTER) / 2 } else { width };
    let mut shares = bars("By project", &largest(&report.by_project), chart_width, theme);
    shares.extend(bars("By model", &largest(&report.by_model), chart_width, theme));
    let day_count = report.by_day.len().min(MOST_DAYS);
    let days = bars("By day", &report.by_day[..day_count], chart_width, theme);

    let mut lines = totals(report, width, theme);
    if is_side_by_side {
        lines.extend(side_by_side(&shares, &days, chart_width + GUTTER));
    } else {
        lines.extend(shares);
        lines.extend(days);
    }
    lines.extend(recent(&report.recent, width, theme, now));
    lines
}

fn side_by_side(left: &[Line<'static>], right: &[Line<'static>], left_width: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for index in 0..left.len().max(right.len()) {
        let mut line = left.get(index).cloned().unwrap_or_default();
        line.push_span(" ".repeat(left_width.saturating_sub(line.width())));
        line.extend(right.get(index).cloned().unwrap_or_default());
        lines.push(line);
    }
    lines
}

fn totals(report: &CostReport, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let across = if width >= FOUR_TOTALS_ACROSS_FROM { 4 } else { 2 };
    let room = (width / across).min(MOST_COLUMNS_PER_TOTAL);
    let bold = Style::new().add_modifier(Modifier::BOLD);
    let mut lines = vec![Line::default()];
    for row in report.totals().chunks(across) {
        lines.push(row.iter().map(|(name, _)| Span::styled(cell(name, room), theme.muted())).collect());
        lines.push(row.iter().map(|(_, usd)| Span::styled(cell(&dollars(*usd), room), bold)).collect());
    }
    lines
}

fn largest(shares: &[Share]) -> Vec<Share> {
    if shares.len() <= MOST_SHARES {
        return shares.to_vec();
    }
    let (named, others) = shares.split_at(MOST_SHARES - 1);
    let usd = others.iter().map(|share| share.usd).sum();
    let mut largest = named.to_vec();
    largest.push(Share { name: format!("{} others", others.len()), usd });
    largest
}

fn bars(title: &'static str, shares: &[Share], width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let room = width.saturating_sub(AMOUNT_COLUMNS + 1);
    let widest_name = shares.iter().map(|share| share.name.width()).max().unwrap_or(0);
    // The bars keep at least a quarter of the room.
    let name_width = widest_name.min(room - room / 4);
    let bar_width = room - name_width;
    let highest = shares.iter().map(|share| share.usd).fold(0.0, f64::max);

    let mut lines = heading(title, theme);
    for share in shares {
        let name = cell(&clip_start(&share.name, name_width), name_width);
        let label = format!("{name}{:>AMOUNT_COLUMNS$} ", dollars(share.usd));
        let cells = share.usd / highest * bar_width as f64;
        let halves = (cells * 2.0).round().max(1.0) as usize;
        let bar = "━".repeat(halves / 2) + &"╸".repeat(halves % 2);
        lines.push(Line::from(vec![Span::raw(label), Span::styled(bar, theme.accent())]));
    }
    lines
}

fn recent(calls: &[ApiCall], width: usize, theme: &Theme, now: &ZonedDateTime) -> Vec<Line<'static>> {
    let columns = CallColumns::fit(calls, width, now);
    let token_titles = ["INPUT", "OUTPUT", "CACHED", "TO CACHE"].map(String::from);
    let header = columns.row("TIME", "SESSION", "MODEL", "COST", &token_titles);

    let mut lines = heading("Recent API calls", theme);
    lines.push(Line::styled(header, theme.muted()));
    for call in calls {
        let time = moment(call.time, now);
        let tokens = call.tokens.map(token_counts).unwrap_or_default();
        lines.push(Line::raw(columns.row(&time, &call.session, &call.model, &dollars(call.usd), &tokens)));
    }
    lines
}

fn token_counts(tokens: Tokens) -> [String; 4] {
    [tokens.input, tokens.output, tokens.cache_read, tokens.cache_write].map(|count| grouped(count as usize))
}

/// The widths in the table of recent API calls.
struct CallColumns {
    time: usize,
    session: usize,
    model: usize,
    /// How many of the four counts of tokens are shown.
    token_counts: usize,
}

impl CallColumns {
    fn fit(calls: &[ApiCall], width: usize, now: &ZonedDateTime) -> Self {
        let time = calls.iter().map(|call| moment(call.time, now).len()).max().unwrap_or(0);
        let widest_model = calls.iter().map(|call| call.model.width()).max().unwrap_or(0);
        let widest_session = calls.iter().map(|call| call.session.width()).max().unwrap_or(0);
        let token_counts = match width {
            CACHE_COLUMNS_FROM.. => 4,
            INPUT_AND_OUTPUT_FROM.. => 2,
            _ => 0,
        };
        let amounts = (1 + token_counts) * AMOUNT_COLUMNS;
        let gaps = 2;
        let room = width.saturating_sub(time + amounts + gaps);
        let model = if width >= MODEL_COLUMN_FROM { widest_model.clamp(FEWEST_MODEL_COLUMNS, room * 3 / 5) } else { 0 };
        let session = widest_session.max(FEWEST_SESSION_COLUMNS).min(room - model);
        Self { time, session, model, token_counts }
    }

    fn row(&self, time: &str, session: &str, model: &str, cost: &str, tokens: &[String; 4]) -> String {
        let time = cell(time, self.time);
        let session = cell(session, self.session);
        let model = cell(model, self.model);
        let mut row = format!("{time} {session} {model}{cost:>AMOUNT_COLUMNS$}");
        for count in &tokens[..self.token_counts] {
            row += &format!("{count:>AMOUNT_COLUMNS$}");
        }
        row
    }
}

fn heading(title: &'static str, theme: &Theme) -> Vec<Line<'static>> {
    vec![Line::default(), Span::styled(title, theme.heading()).into()]
}
