//! `cube audit`: the history as a table, JSON lines, CSV or totals.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::audit::figures::{grouped, parse_time};
use crate::audit::{Audit, Filter, Row, Standing, Stats};
use crate::call::{Class, Responder, SHELL_TOOL};
use crate::config::{Config, Paths};
use crate::project::Project;
use crate::text::{Named, visible, visible_lines};

const EXAMPLES: &str = "Examples:
  cube audit --decision denied --since today
  cube audit --search 'git push' --project .
  cube audit --stats --since 7d
  cube audit --csv --limit 0 > history.csv";

/// Fields of the JSON form.
const CSV_COLUMNS: [&str; 18] = [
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
];

/// Show the history of tool calls and who decided them, newest first
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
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
    pub fn run(self, paths: &Paths) -> Result<()> {
        let audit = Audit::read_only(Config::load(paths)?.database(paths));
        let Filters { search, session, project, tool, class, decision, responder, since, until } = self.filters;
        let (search, project) = (search.unwrap_or_default(), project.map(project_root).transpose()?);
        let filter = Filter { search, session, project, tool, class, decision, responder, since, until };
        let limit = if self.limit == 0 { usize::MAX } else { self.limit };
        let mut out = BufWriter::new(io::stdout().lock());
        if self.stats && self.json {
            write_json(&mut out, &audit.stats(&filter)?)?;
        } else if self.stats {
            write_stats(&mut out, &audit.stats(&filter)?)?;
        } else if self.json {
            audit.stream(&filter, limit, |row| write_json(&mut out, &row))?;
        } else if self.csv {
            write_record(&mut out, CSV_COLUMNS.map(Into::into))?;
            audit.stream(&filter, limit, |row| {
                let fields = serde_json::to_value(row)?;
                write_record(&mut out, CSV_COLUMNS.map(|column| csv_cell(&fields[column])))
            })?;
        } else {
            write_table(&mut out, &audit, &filter, limit)?;
        }
        Ok(out.flush()?)
    }
}

/// A project that is gone from the disk is known by its path.
fn project_root(folder: PathBuf) -> Result<PathBuf> {
    Ok(match folder.canonicalize() {
        Ok(folder) => Project::of(&folder).root,
        Err(_) => std::path::absolute(folder)?.components().collect(),
    })
}

/// JSON leaves the controls above U+007E as they are, and a terminal acts on them.
pub fn write_json(out: &mut impl Write, value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string(value)?;
    for piece in json.split_inclusive(char::is_control) {
        match piece.chars().next_back().filter(|last| last.is_control()) {
            Some(last) => write!(out, "{}\\u{:04x}", piece.trim_end_matches(last), u32::from(last))?,
            None => out.write_all(piece.as_bytes())?,
        }
    }
    Ok(writeln!(out)?)
}

/// Through a buffer, as the CSV writer would hide a closed pipe inside an error of its own.
fn write_record(out: &mut impl Write, cells: [String; CSV_COLUMNS.len()]) -> Result<()> {
    // Quoted, so that a spreadsheet that also splits at semicolons finds no cell inside a command.
    let mut record = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    record.write_record(cells)?;
    Ok(out.write_all(&record.into_inner()?)?)
}

fn csv_cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => {
            let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
            format!("{}{}", if is_formula { "'" } else { "" }, visible_lines(text))
        }
        Value::Number(number) => number
            .as_f64()
            .filter(|_| number.is_f64())
            .map_or_else(|| number.to_string(), |number| format!("{number:.3}")),
        other => other.to_string(),
    }
}

fn write_table(out: &mut impl Write, audit: &Audit, filter: &Filter, limit: usize) -> Result<()> {
    let first = audit.page(filter, None, limit.min(100))?;
    let Some(id_width) = first.first().map(|row| row.id.to_string().len().max(2)) else {
        return Ok(writeln!(
            io::stderr(),
            "No calls{}.",
            if *filter == Filter::default() { " yet" } else { " match" }
        )?);
    };
    let session_width = first.iter().map(|row| row.session.chars().count()).max().unwrap_or(0).clamp(7, 24);
    let mut line = |[id, time, session, class, decision, responder, command]: [&str; 7]| {
        writeln!(
            out,
            "{id:>id_width$}  {time:19}  {session:session_width$}  {class:6}  {decision:9}  {responder:8}  {command}"
        )
    };
    line(["ID", "TIME", "SESSION", "CLASS", "DECISION", "BY", "COMMAND"])?;
    let zone = TimeZone::system();
    audit.stream(filter, limit, |row| {
        Ok(line([
            &row.id.to_string(),
            &row.time.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M:%S").to_string(),
            &visible(&row.session),
            row.class.name(),
            row.standing().name(),
            row.responder().map_or("-", Responder::name),
            &visible(&labelled_command(&row)),
        ])?)
    })
}

fn labelled_command(row: &Row) -> String {
    match row.call.tool.as_str() {
        SHELL_TOOL => row.call.summary(),
        tool => format!("{tool} {}", row.call.summary()),
    }
}

fn write_stats(out: &mut impl Write, stats: &Stats) -> Result<()> {
    writeln!(out, "Calls: {}", grouped(stats.total))?;
    if let Some(confidence) = stats.mean_confidence {
        writeln!(out, "Mean confidence: {confidence:.2}")?;
    }
    if let Some((mean, p95)) = stats.mean_answer_seconds.zip(stats.p95_answer_seconds) {
        writeln!(out, "People's time to answer: mean {mean:.1} s, p95 {p95:.1} s")?;
    }
    let groups: [(&str, &BTreeMap<String, usize>); 7] = [
        ("class", &stats.by_class),
        ("decision", &stats.by_decision),
        ("responder", &stats.by_responder),
        ("tool", &stats.by_tool),
        ("project", &stats.by_project),
        ("session", &stats.by_session),
        ("day", &stats.by_day),
    ];
    let width = grouped(stats.total).len();
    for (title, counts) in groups.into_iter().filter(|(_, counts)| !counts.is_empty()) {
        writeln!(out, "\nBy {title}")?;
        let mut counts: Vec<_> = counts.iter().collect();
        if title != "day" {
            counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        }
        for (name, count) in counts {
            let percent = *count as f64 * 100.0 / stats.total as f64;
            writeln!(out, "  {:>width$}  {percent:5.1}%  {}", grouped(*count), visible(name))?;
        }
    }
    Ok(())
}
