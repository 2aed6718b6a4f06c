//! `cube audit` prints the history as a table, JSON lines, CSV or totals.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde_json::Value;

use super::common::row_limit;
use super::host::{self, relayed};
use super::output::write_json;
use crate::audit::figures::{grouped, parse_time};
use crate::audit::{Audit, Filter, Row, Standing, Stats};
use crate::call::{Class, RequestName, Responder, SHELL_TOOL};
use crate::config::{Config, Paths};
use crate::project::Project;
use crate::text::{Named, visible, visible_lines};
use crate::ui::browser::call_in_full;
use crate::ui::theme::Theme;

const EXAMPLES: &str = "Examples:
  cube audit --decision denied --since today
  cube audit --search 'git push' --project .
  cube audit 412
  cube audit --stats --since 7d
  cube audit --csv --limit 0 > history.csv";

/// The table's columns are made wide enough for this many of its first rows.
const MEASURED_ROWS: usize = 100;
const MAX_SESSION_WIDTH: usize = 24;
/// The widths of a call in full: in a pipe, where no line should be broken, and in the narrowest terminal.
const UNWRAPPED_COLUMNS: usize = 1 << 20;
const FEWEST_COLUMNS: usize = 40;

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// The fields of a call's JSON form that the CSV form has.
const CSV_COLUMNS: [&str; 21] = [
    "id",
    "time",
    "session",
    "mode",
    "tool",
    "command",
    "classification",
    "decision",
    "responder",
    "reason",
    "rule",
    "confidence",
    "milliseconds",
    "succeeded",
    "user",
    "project",
    "cwd",
    "permission_mode",
    "confined",
    "agent",
    "answered_from",
];

/// Show the history of tool calls and who decided them, newest first
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Show this one call in full, with the prompt that led to it
    #[arg(conflicts_with_all = ["csv", "stats", "limit", "Filters"])]
    id: Option<RequestName>,
    /// Read the history of this other host
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// Print a JSON object for each call, one a line
    #[arg(long)]
    json: bool,
    /// Print CSV that a spreadsheet can open safely
    #[arg(long, conflicts_with_all = ["json", "stats"])]
    csv: bool,
    /// Print totals for all the calls that match, in place of the calls
    #[arg(long, conflicts_with = "limit")]
    stats: bool,
    /// Print at most this many calls; 0 prints them all
    #[arg(long, short = 'n', value_name = "N", default_value_t = 100)]
    limit: usize,
    #[command(flatten)]
    filters: Filters,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
struct Filters {
    /// Words, or starts of words, in the command, tool, session, rule or reason
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    search: Option<String>,
    /// A session's name
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    /// A folder of the project
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
    /// Bash, Write, Edit and so on
    #[arg(long)]
    tool: Option<String>,
    /// READ, CREATE, UPDATE, EXEC or DELETE
    #[arg(long, alias = "classification")]
    class: Option<Class>,
    /// approved, denied, skipped, timeout, cancelled or waiting
    #[arg(long)]
    decision: Option<Standing>,
    /// analyser, rule, grant, claude, waiver, judge, system, overlay, cli, telegram, http or dialog
    #[arg(long, value_name = "WHO")]
    responder: Option<Responder>,
    /// From this time on: 2h, 7d, today, yesterday, 14:30, 2031-12-31 or 2031-12-31T14:30
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Timestamp>,
}

impl Args {
    pub fn run(mut self, paths: &Paths) -> Result<()> {
        if let Some(host) = self.take_host(paths)? {
            return self.relay(paths, &host);
        }
        let config = Config::load(paths)?;
        let audit = Audit::read_only(config.database(paths));
        let filter = self.filters.into_filter()?;
        let limit = row_limit(self.limit);

        let mut out = BufWriter::new(io::stdout().lock());
        if let Some(RequestName { id, .. }) = self.id {
            let row = audit.get(id)?.with_context(|| format!("call {id} is not in the audit"))?;
            if self.json { write_json(&mut out, &row)? } else { write_in_full(&mut out, &row)? }
        } else if self.stats && self.json {
            write_json(&mut out, &audit.stats(&filter)?)?;
        } else if self.stats {
            write_stats(&mut out, &audit.stats(&filter)?)?;
        } else if self.json {
            audit.stream(&filter, limit, |row| write_json(&mut out, &row))?;
        } else if self.csv {
            write_csv(&mut out, &audit, &filter, limit)?;
        } else {
            write_table(&mut out, &audit, &filter, limit)?;
        }
        out.flush()?;
        Ok(())
    }

    /// The host is named by its flag, or in the call's id, or in the session's name.
    fn take_host(&mut self, paths: &Paths) -> Result<Option<String>> {
        let mut hosts = vec![self.host.take(), self.id.as_mut().and_then(|id| id.host.take())];
        if let Some(session) = &mut self.filters.session {
            let (host, name) = host::split(paths, session)?;
            *session = name;
            hosts.push(host);
        }
        let hosts: BTreeSet<_> = hosts.into_iter().flatten().collect();
        ensure!(hosts.len() <= 1, "that names two hosts, and each has a history of its own");
        Ok(hosts.into_iter().next())
    }

    /// JSON and CSV are written anew here, so that they are as safe to open as this host's own.
    fn relay(self, paths: &Paths, host: &str) -> Result<()> {
        let mut arguments = vec!["audit".to_owned()];
        arguments.extend((self.json || self.csv).then(|| "--json".into()));
        arguments.push(match self.id {
            Some(id) => id.to_string(),
            None if self.stats => "--stats".into(),
            None => format!("--limit={}", self.limit),
        });
        arguments.extend(self.filters.into_arguments());
        let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
        if !self.json && !self.csv {
            relayed::print(paths, host, &arguments)?;
            return Ok(writeln!(io::stderr(), "cube: these ids are {host}'s, so write them as {host}:ID here.")?);
        }

        let mut out = BufWriter::new(io::stdout().lock());
        if self.csv {
            write_record(&mut out, CSV_COLUMNS.map(String::from))?;
        }
        relayed::each_line(paths, host, &arguments, |line| {
            // A start-up file there may print other lines.
            let Ok(fields @ Value::Object(_)) = serde_json::from_str(line) else { return Ok(()) };
            if self.csv {
                write_record(&mut out, CSV_COLUMNS.map(|column| csv_cell(&fields[column])))
            } else {
                write_json(&mut out, &fields)
            }
        })?;
        Ok(out.flush()?)
    }
}

impl Filters {
    fn into_arguments(self) -> impl Iterator<Item = String> {
        let Self { search, session, project, tool, class, decision, responder, since, until } = self;
        let flags = [
            ("search", search),
            ("session", session),
            ("project", project.map(|folder| folder.display().to_string())),
            ("tool", tool),
            ("class", class.map(|class| class.name().into())),
            ("decision", decision.map(|decision| decision.name().into())),
            ("responder", responder.map(|responder| responder.name().into())),
            ("since", since.map(|time| time.to_string())),
            ("until", until.map(|time| time.to_string())),
        ];
        flags.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)))
    }

    fn into_filter(self) -> Result<Filter> {
        Ok(Filter {
            search: self.search.unwrap_or_default(),
            session: self.session,
            project: self.project.map(project_root).transpose()?,
            tool: self.tool,
            class: self.class,
            decision: self.decision,
            responder: self.responder,
            since: self.since,
            until: self.until,
        })
    }
}

/// A project that is gone from the disk is known by its path.
fn project_root(folder: PathBuf) -> Result<PathBuf> {
    if let Ok(existing) = folder.canonicalize() {
        return Ok(Project::of(&existing).root);
    }
    let absolute = std::path::absolute(folder)?;
    Ok(absolute.components().collect())
}

fn write_csv(out: &mut impl Write, audit: &Audit, filter: &Filter, limit: usize) -> Result<()> {
    write_record(out, CSV_COLUMNS.map(String::from))?;
    audit.stream(filter, limit, |row| {
        let fields = serde_json::to_value(row)?;
        let cells = CSV_COLUMNS.map(|column| csv_cell(&fields[column]));
        write_record(out, cells)
    })
}

/// The record goes through a buffer, as the CSV writer would hide a closed pipe inside an error of its own.
fn write_record(out: &mut impl Write, cells: [String; CSV_COLUMNS.len()]) -> Result<()> {
    // Text is quoted, so that a spreadsheet that also splits at semicolons finds no cell inside a command.
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    writer.write_record(cells)?;
    let record = writer.into_inner()?;
    out.write_all(&record)?;
    Ok(())
}

fn csv_cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if text.trim_start().starts_with(FORMULA_SIGNS) => format!("'{}", visible_lines(text)),
        Value::String(text) => visible_lines(text),
        Value::Number(number) => match number.as_f64() {
            Some(fraction) if number.is_f64() => format!("{fraction:.3}"),
            _ => number.to_string(),
        },
        other => other.to_string(),
    }
}

/// The widths of those columns of the table that depend on its rows.
struct Columns {
    id_width: usize,
    session_width: usize,
}

impl Columns {
    /// Returns `None` if there are no rows. The first row is the newest, so it has the longest id.
    fn fitting(rows: &[Row]) -> Option<Self> {
        let longest_id = rows.first()?.id.to_string().len();
        let longest_session = rows.iter().map(|row| row.session.chars().count()).max()?;
        Some(Self {
            id_width: longest_id.max("ID".len()),
            session_width: longest_session.clamp("SESSION".len(), MAX_SESSION_WIDTH),
        })
    }

    fn write_line(&self, out: &mut impl Write, cells: [&str; 7]) -> Result<()> {
        let Self { id_width, session_width } = *self;
        let [id, time, session, class, decision, responder, command] = cells;
        writeln!(
            out,
            "{id:>id_width$}  {time:19}  {session:session_width$}  {class:6}  {decision:9}  {responder:8}  {command}"
        )?;
        Ok(())
    }
}

fn write_table(out: &mut impl Write, audit: &Audit, filter: &Filter, limit: usize) -> Result<()> {
    let first_rows = audit.page(filter, None, limit.min(MEASURED_ROWS))?;
    let Some(columns) = Columns::fitting(&first_rows) else {
        let is_filtered = *filter != Filter::default();
        let notice = if is_filtered { "No calls match." } else { "No calls yet." };
        writeln!(io::stderr(), "{notice}")?;
        return Ok(());
    };

    columns.write_line(out, ["ID", "TIME", "SESSION", "CLASS", "DECISION", "BY", "COMMAND"])?;
    let zone = TimeZone::system();
    audit.stream(filter, limit, |row| {
        let id = row.id.to_string();
        let time = row.time.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M:%S").to_string();
        let session = visible(&row.session);
        let decision = row.standing().name();
        let responder = row.responder().map_or("-", Responder::name);
        let command = labelled_command(&row);
        columns.write_line(out, [&id, &time, &session, row.class.name(), decision, responder, &visible(&command)])
    })
}

fn labelled_command(row: &Row) -> String {
    match row.call.tool.as_str() {
        SHELL_TOOL => row.call.summary(),
        tool => format!("{tool} {}", row.call.summary()),
    }
}

/// The same page that the audit browser shows.
fn write_in_full(out: &mut impl Write, row: &Row) -> Result<()> {
    let terminal = crossterm::terminal::size().ok().filter(|_| io::stdout().is_terminal());
    let width = terminal.map_or(UNWRAPPED_COLUMNS, |(columns, _)| usize::from(columns).max(FEWEST_COLUMNS));
    for line in call_in_full(row, "", width, &Theme::default(), &ZonedDateTime::now()) {
        writeln!(out, "{}", line.to_string().trim_end())?;
    }
    Ok(())
}

/// How the lines under one heading of the totals are sorted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    LargestFirst,
    ByName,
}

fn write_stats(out: &mut impl Write, stats: &Stats) -> Result<()> {
    writeln!(out, "Calls: {}", grouped(stats.total))?;
    if let Some(confidence) = stats.mean_confidence {
        writeln!(out, "Mean confidence: {confidence:.2}")?;
    }
    if let Some(mean) = stats.mean_answer_seconds
        && let Some(p95) = stats.p95_answer_seconds
    {
        writeln!(out, "People's time to answer: mean {mean:.1} s, p95 {p95:.1} s")?;
    }

    let groups = [
        ("class", &stats.by_class, Order::LargestFirst),
        ("decision", &stats.by_decision, Order::LargestFirst),
        ("responder", &stats.by_responder, Order::LargestFirst),
        ("tool", &stats.by_tool, Order::LargestFirst),
        ("project", &stats.by_project, Order::LargestFirst),
        ("session", &stats.by_session, Order::LargestFirst),
        ("day", &stats.by_day, Order::ByName),
    ];
    for (title, counts, order) in groups {
        if !counts.is_empty() {
            writeln!(out, "\nBy {title}")?;
            write_counts(out, counts, order, stats.total)?;
        }
    }
    Ok(())
}

fn write_counts(out: &mut impl Write, counts: &BTreeMap<String, usize>, order: Order, total: usize) -> Result<()> {
    let mut counts: Vec<_> = counts.iter().collect();
    if order == Order::LargestFirst {
        counts.sort_by_key(|(_, count)| Reverse(**count));
    }
    let width = grouped(total).len();
    for (name, &count) in counts {
        let percent = count as f64 * 100.0 / total as f64;
        writeln!(out, "  {:>width$}  {percent:5.1}%  {}", grouped(count), visible(name))?;
    }
    Ok(())
}
