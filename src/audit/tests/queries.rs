//! Searches and filters, checked against a plain reading of every call.

use super::*;
use crate::audit::{Anchor, BrowserQuery, Row, Standing};
use crate::text::Named;

#[test]
fn terms_match_from_the_start_of_a_word_indexed_or_not() {
    let (_folder, audit) = scratch();
    let id =
        Recording::bash("git push --force ÉCOLE/main.rs | tee 日本語.txt internationalisation's a\0b").record(&audit);
    let found = [
        "GIT",
        "pu gi",
        "--force",
        "forc",
        "école/MAIN.r",
        "|",
        "本語",
        "internationalisat",
        "'s",
        "bash",
        "app",
        "reads",
    ];
    let missed =
        ["ush", "git pull", "main.py", "internationalization", "\"", "git OR x", "git*", "NEAR(a b)", "語本", "%"];
    for _ in 0..2 {
        let finds = |search: &&str| {
            let filter = Filter { search: search.to_string(), ..Filter::default() };
            audit.page(&filter, None, 100).unwrap().iter().any(|row| row.id == id)
        };
        assert_eq!(found.into_iter().chain(missed).filter(finds).collect::<Vec<_>>(), found);
        for _ in 0..40 {
            Recording::bash("ls").record(&audit);
        }
        audit.tidy().unwrap();
    }
}

fn meets(row: &Row, filter: &Filter) -> bool {
    let text = format!(" {} {}", row.call.summary(), row.reason()).to_lowercase();
    text.contains(&format!(" {}", filter.search))
        && filter.session.as_ref().is_none_or(|session| *session == row.session)
        && filter.project.as_ref().is_none_or(|project| *project == row.project)
        && filter.class.is_none_or(|class| class == row.class)
        && filter.decision.is_none_or(|standing| standing == row.standing())
        && filter.responder.is_none_or(|responder| Some(responder) == row.responder())
        && filter.since.is_none_or(|since| row.time >= since)
        && filter.until.is_none_or(|until| row.time < until)
}

#[test]
fn pages_match_a_plain_reading_while_calls_change_and_the_clock_jumps() {
    let (_folder, audit) = scratch();
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..8 {
        for step in 0..random.i64(10..150) {
            let command = random.choice(["cargo test", "cargo build", "git status"]).unwrap();
            let id = Recording {
                session: random.choice(["one", "one-2"]).unwrap(),
                project: random.choice(["/a", "/a/b"]).unwrap(),
                class: *random.choice(Class::ALL).unwrap(),
                time: minutes_ago(if random.u8(..20) == 0 { random.i64(-999..999) } else { 800 - round * 100 - step }),
                ..if random.bool() { Recording::bash(command) } else { Recording::waiting(command) }
            }
            .record(&audit);
            if random.u8(..3) == 0 {
                audit.revise(random.i64(1..=id), &denial()).unwrap();
            }
        }
        if round % 3 != 2 {
            audit.tidy().unwrap();
        }
        let all = audit.page(&Filter::default(), None, 9999).unwrap();
        for _ in 0..25 {
            let mut sometimes = [(); 7].map(|()| random.u8(..4) == 0).into_iter();
            let mut set = || sometimes.next().unwrap();
            let filter = Filter {
                search: random.choice(["", "", "cargo", "bui", "now", "harmless", "absent"]).unwrap().into(),
                session: set().then(|| "one".into()),
                project: set().then(|| "/a".into()),
                tool: None,
                class: set().then_some(Class::Exec),
                decision: set()
                    .then(|| random.choice([Standing::Waiting, Standing::Decided(Decision::Denied)]).unwrap()),
                responder: set().then_some(Responder::Analyser),
                since: set().then(|| minutes_ago(random.i64(0..900))),
                until: set().then(|| minutes_ago(random.i64(0..900))),
            };
            let expected: Vec<_> = all.iter().filter(|row| meets(row, &filter)).map(|row| row.id).collect();
            let mut streamed = Vec::new();
            let collect = |row: Row| {
                streamed.push(row.id);
                Ok(())
            };
            audit.stream(&filter, usize::MAX, collect).unwrap();
            assert_eq!(streamed, expected, "{filter:?}");

            let query = BrowserQuery { filter, anchor: Anchor::Oldest, ..BrowserQuery::default() };
            let oldest: Vec<_> = audit.browse(&query).unwrap().rows.iter().map(|row| row.id).collect();
            assert_eq!(oldest, expected[expected.len().saturating_sub(150)..], "{query:?}");
        }
    }
}
