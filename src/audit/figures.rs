//! Times, counts and amounts as people read and type them.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::civil::{DateTime, Time};
use jiff::{Span, Timestamp, ZonedDateTime};

/// A moment, as `90m`, `2h`, `7d`, `today`, `yesterday`, `14:30`, a local date with or without a time, or RFC 3339.
pub fn parse_time(text: &str) -> Result<Timestamp> {
    parse_time_at(text, &ZonedDateTime::now())
}

fn parse_time_at(text: &str, now: &ZonedDateTime) -> Result<Timestamp> {
    let text = text.trim().to_ascii_lowercase();
    let found = match text.as_str() {
        "now" => Some(now.timestamp()),
        "today" => in_local_zone(now.date().into(), now),
        "yesterday" => in_local_zone(now.date().yesterday()?.into(), now),
        _ => parse_numeric_time(&text, now),
    };
    found.with_context(|| format!("`{text}` is not a time; write 2h, 7d, today, 14:30, 2031-12-31 or 2031-12-31T14:30"))
}

/// Tries RFC 3339, a local date, a time of today, and last a span before now.
fn parse_numeric_time(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    if let Ok(timestamp) = text.parse::<Timestamp>() {
        return Some(timestamp);
    }
    if let Ok(date) = text.parse::<DateTime>()
        && let Some(timestamp) = in_local_zone(date, now)
    {
        return Some(timestamp);
    }
    // Without the colon, a bare number such as `12` would pass for an hour.
    if text.contains(':')
        && let Ok(time) = text.parse::<Time>()
        && let Some(timestamp) = in_local_zone(now.date().to_datetime(time), now)
    {
        return Some(timestamp);
    }
    let span = text.parse::<Span>().ok()?;
    let earlier = now.checked_sub(span.abs()).ok()?;
    Some(earlier.timestamp())
}

fn in_local_zone(time: DateTime, now: &ZonedDateTime) -> Option<Timestamp> {
    now.time_zone().to_timestamp(time).ok()
}

/// `1,234,567`.
pub fn grouped(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `$1,234.50`, or with four places below ten cents, where many API calls are.
pub fn dollars(usd: f64) -> String {
    let sign = if usd < 0.0 { "-" } else { "" };
    let cents = (usd.abs() * 100.0).round() as usize;
    if cents < 10 && usd != 0.0 {
        return format!("{sign}${:.4}", usd.abs());
    }
    format!("{sign}${}.{:02}", grouped(cents / 100), cents % 100)
}

/// `0.3 ms`, `4.2 s`, `3 min 05 s`.
pub fn elapsed(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{:.1} ms", duration.as_secs_f64() * 1000.0),
        1..60 => format!("{:.1} s", duration.as_secs_f64()),
        seconds @ 60..3600 => format!("{} min {:02} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {:02} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// At most 12 columns: the time of day for today, with the day for this year, and else only the date.
pub fn moment(time: Timestamp, now: &ZonedDateTime) -> String {
    let time = time.to_zoned_datetime(now.time_zone().clone());
    let format = if time.date() == now.date() {
        "%H:%M:%S"
    } else if time.year() == now.year() {
        "%b %d %H:%M"
    } else {
        "%Y-%m-%d"
    };
    time.strftime(format).to_string()
}

#[cfg(test)]
mod tests {
    use jiff::tz::{TimeZone, offset};

    use super::*;

    #[test]
    fn times_are_read_in_the_local_zone() {
        let now = "2031-03-10T12:00:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(TimeZone::fixed(offset(2)));
        for (text, expected) in [
            ("90m", "2031-03-10T10:30:00Z"),
            ("7d", "2031-03-03T12:00:00Z"),
            ("2 hours ago", "2031-03-10T10:00:00Z"),
            (" Today", "2031-03-09T22:00:00Z"),
            ("yesterday", "2031-03-08T22:00:00Z"),
            ("09:15", "2031-03-10T07:15:00Z"),
            ("2031-01-02", "2031-01-01T22:00:00Z"),
            ("2031-01-02 10:00", "2031-01-02T08:00:00Z"),
            ("2031-01-02T10:00:00Z", "2031-01-02T10:00:00Z"),
        ] {
            assert_eq!(parse_time_at(text, &now).unwrap().to_string(), expected, "{text}");
        }
        for text in ["", "12", "soon", "2031-13-01", "99999y"] {
            assert!(parse_time_at(text, &now).unwrap_err().to_string().contains("is not a time"), "{text}");
        }
    }

    #[test]
    fn figures_are_rounded_for_reading() {
        assert_eq!([0.0, 0.0066, 0.999, 1234.5].map(dollars), ["$0.00", "$0.0066", "$1.00", "$1,234.50"]);
        assert_eq!(grouped(1_002_003), "1,002,003");
        let times = [300, 4_200_000, 185_000_000].map(|time| elapsed(Duration::from_micros(time)));
        assert_eq!(times, ["0.3 ms", "4.2 s", "3 min 05 s"]);
    }
}
