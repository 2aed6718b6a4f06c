//! Replays the totals that Claude Code 2.1.358 reports as conversations are cleared, resumed and forked.

use super::*;
use crate::audit::Share;
use crate::call::Usage;

fn opened(conversation: &str, total_cost_usd: f64) -> Usage {
    Usage { just_opened: true, ..used(conversation, total_cost_usd) }
}

fn used(conversation: &str, total_cost_usd: f64) -> Usage {
    Usage {
        conversation: conversation.into(),
        model: "opus".into(),
        total_cost_usd: Some(total_cost_usd),
        ..Usage::default()
    }
}

fn saved(conversation: &str, by_model: &[(&str, f64)]) -> Usage {
    let total = by_model.iter().map(|(_, usd)| usd).sum();
    let by_model = by_model.iter().map(|(model, usd)| (model.to_string(), *usd)).collect();
    Usage { lineage: Some(1), by_model, ..used(conversation, total) }
}

/// Each step is a session, what it reports, and what it has then spent.
#[track_caller]
fn replay(audit: &Audit, steps: &[(&str, Usage, f64)]) {
    for (index, (session, usage, spent)) in steps.iter().enumerate() {
        let total =
            audit.record_cost_at(usage, session, &(*session).into(), Path::new("/a"), now().timestamp()).unwrap();
        assert_eq!(total, *spent, "step {index}");
    }
}

fn named(shares: &[Share]) -> Vec<(&str, f64)> {
    shares.iter().map(|share| (share.name.as_str(), share.usd)).collect()
}

#[test]
fn each_dollar_is_counted_once() {
    let (_folder, audit) = scratch();
    replay(
        &audit,
        &[
            ("one", opened("a", 0.0), 0.0),
            ("one", used("a", 2.0), 2.0),
            ("one", used("a", 1.0), 2.0),
            ("one", used("a", 2.0), 2.0),
            // `/clear`, then `/resume`.
            ("one", opened("b", 0.0), 2.0),
            ("one", used("b", 1.0), 3.0),
            ("one", opened("a", 2.0), 3.0),
            ("one", used("a", 3.0), 4.0),
            // `--fork-session`.
            ("fork", opened("c", 3.0), 0.0),
            ("fork", used("c", 4.0), 1.0),
            // `--resume` with a prompt; killed; resumed from the last saved total.
            ("two", used("a", 5.0), 2.0),
            ("two", opened("a", 3.0), 2.0),
            ("two", used("a", 6.0), 5.0),
            // Back in the first session, which finds that the total has moved on.
            ("one", opened("a", 6.0), 4.0),
            ("one", used("a", 7.0), 5.0),
        ],
    );
    assert_eq!(audit.cost_report_at(&now()).unwrap().total_usd, 11.0);
}

#[test]
fn a_transcript_gives_subagents_their_model_and_counts_runs_without_a_status_line() {
    let (_folder, audit) = scratch();
    replay(
        &audit,
        &[
            ("one", used("a", 3.0), 3.0),
            ("one", saved("a", &[("opus", 3.0), ("haiku", 1.0)]), 4.0),
            ("one", saved("a", &[("opus", 3.0), ("haiku", 1.0)]), 4.0),
            ("printed fork", saved("b", &[("opus", 5.0), ("haiku", 1.0)]), 2.0),
        ],
    );
    let report = audit.cost_report_at(&now()).unwrap();
    assert_eq!((named(&report.by_model), report.recent.len()), (vec![("opus", 5.0), ("haiku", 1.0)], 3));
}

#[test]
fn days_are_local_and_junk_is_refused() {
    let (_folder, audit) = scratch();
    for (total, minutes) in [(1.0, 40 * 1440), (3.0, 7 * 1440), (7.0, 916), (15.0, 914)] {
        audit.record_cost_at(&used("a", total), "one", &"one".into(), Path::new("/a"), minutes_ago(minutes)).unwrap();
    }
    for junk in [f64::NAN, f64::INFINITY, -1.0] {
        assert!(audit.record_cost(&used("a", junk), "one", &"one".into(), Path::new("/a")).is_err());
    }
    let report = audit.cost_report_at(&now()).unwrap();
    assert_eq!(report.totals().map(|(_, usd)| usd), [8.0, 12.0, 14.0, 15.0]);
    assert_eq!(named(&report.by_day)[..2], [("2031-03-10", 8.0), ("2031-03-09", 4.0)]);
}

#[test]
fn the_judge_has_a_share_of_its_own() {
    let (_folder, audit) = scratch();
    let id = Recording::waiting("make").record(&audit);
    audit.set_judge(id, "It builds.", Some(0.25)).unwrap();
    audit.add_judge_cost(0.5).unwrap();
    let report = audit.cost_report().unwrap();
    assert_eq!(named(&report.by_model), [("judge", 0.75)]);
    assert_eq!(named(&report.by_project), [("(none)", 0.5), ("/home/dev/app", 0.25)]);
}
