//! `cube cost` shows what the sessions and the judge have spent.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use jiff::{Timestamp, ZonedDateTime};

use super::output::write_json;
use crate::audit::figures::{dollars, moment, parse_time};
use crate::audit::{Audit, CostReport};
use crate::config::{Config, Paths};
use crate::text::visible;

/// How many of the recent API calls the text shows.
const RECENT: usize = 10;

/// Show what was spent, by project, session, model and day, from Claude Code's own figures
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cube cost\n  cube cost --since 7d\n  cube cost --json | jq .today_usd")]
pub struct Args {
    /// Print one JSON object, with amounts in US dollars
    #[arg(long)]
    json: bool,
    /// Count only from this time on: 2h, 7d, today, yesterday, 14:30, 2031-12-31 or 2031-12-31T14:30
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
}

impl Args {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let config = Config::load(paths)?;
        let audit = Audit::read_only(config.database(paths));
        let report = audit.cost_report_since(self.since.unwrap_or(Timestamp::MIN))?;
        let mut out = BufWriter::new(io::stdout().lock());
        if self.json {
            write_json(&mut out, &report)?;
        } else {
            write_text(&mut out, &report)?;
        }
        out.flush()?;
        Ok(())
    }
}

fn write_text(out: &mut impl Write, report: &CostReport) -> io::Result<()> {
    writeln!(out, "Totals")?;
    for (name, usd) in report.totals() {
        write_amount(out, usd, name)?;
    }

    let groups = [
        ("project", &report.by_project),
        ("session", &report.by_session),
        ("model", &report.by_model),
        ("day", &report.by_day),
    ];
    for (title, shares) in groups {
        if !shares.is_empty() {
            writeln!(out, "\nBy {title}")?;
        }
        for share in shares {
            write_amount(out, share.usd, &share.name)?;
        }
    }

    if !report.recent.is_empty() {
        writeln!(out, "\nRecent API calls")?;
    }
    let now = ZonedDateTime::now();
    for call in report.recent.iter().take(RECENT) {
        let label = format!("{}  {}  {}", moment(call.time, &now), call.model, call.session);
        write_amount(out, call.usd, &label)?;
    }
    Ok(())
}

fn write_amount(out: &mut impl Write, usd: f64, label: &str) -> io::Result<()> {
    writeln!(out, "{:>12}  {}", dollars(usd), visible(label))
}
