//! The audit at a million calls beside ten thousand: the browser's queries, the sidebar's, and recording a call.

use std::path::Path;
use std::time::Duration;

use cube::audit::{Anchor, Audit, BrowserQuery, Entry, Filter, Period, Standing};
use cube::call::{Action, Call, Class, Decision, Origin, Outcome, PartVerdict, PermissionMode, Responder, Verdict};
use jiff::{SignedDuration, Timestamp};

use crate::figures::{Samples, Scale, Table};

/// Five thousand calls a day, so that the longer history is older and not busier.
const INTERVAL: SignedDuration = SignedDuration::from_millis(17_280);
const CALLS_PER_SESSION: usize = 400;
/// How often the rare word occurs, in a history of any length.
const RARE: usize = 10;

/// Each with its share in a hundred. `#` becomes a number, so that most commands differ.
const COMMANDS: [(usize, &str, Class); 9] = [
    (30, "sed -n 1,80p src/module#/handler.rs", Class::Read),
    (25, "grep -rn 'symbol_#' src | head -20", Class::Read),
    (15, "git status --short && git diff --stat", Class::Read),
    (10, "cargo test --workspace case_#", Class::Exec),
    (5, "API_TOKEN=made-up-# python3 scripts/report.py", Class::Exec),
    (5, "git commit -am 'Handle case #'", Class::Update),
    (4, "sed -i s/old/new/ src/module#/mod.rs", Class::Update),
    (4, "mkdir -p out/run-#", Class::Create),
    (2, "rm -rf target/debug/build-#", Class::Delete),
];

pub fn run(scale: Scale) {
    let folder = tempfile::tempdir().unwrap();
    let histories = [10_000, 1_000_000].map(|rows| {
        let (rows, database) = (scale.of(rows), folder.path().join(format!("{rows}.db")));
        fill(&database, rows);
        println!("{rows} calls take {} MB.", database.metadata().unwrap().len() >> 20);
        (rows, Audit::new(database))
    });
    let table = Table::new(&["median", "short history, ms", "long history, ms", "ratio"]);
    // The two take turns, so that they meet the same noise.
    let compare = |name: &str, rounds: usize, measure: &dyn Fn(&Audit, usize, &mut Samples)| {
        let mut samples = [Samples::default(), Samples::default()];
        for _ in 0..scale.of(rounds) {
            histories.iter().zip(&mut samples).for_each(|((rows, audit), samples)| measure(audit, *rows, samples));
        }
        let [short, long] = samples.map(|samples| samples.median());
        table.row(name, &[short, long, long / short]);
    };
    compare("open the database and the browser", 50, &|audit, _, samples| {
        samples.time(|| Audit::read_only(audit.path()).browse(&BrowserQuery::default()).unwrap());
    });
    for (index, (name, _)) in queries(0).into_iter().enumerate() {
        compare(name, 50, &|audit, rows, samples| {
            let (_, query) = &queries(rows)[index];
            samples.time(|| audit.browse(query).unwrap());
        });
    }
    compare("the sidebar's figures", 50, &|audit, _, samples| _ = samples.time(|| audit.overview(5).unwrap()));
    compare("record 100 calls", 100, &|audit, rows, samples| {
        let calls: Vec<_> = (rows..rows + 100).map(MadeUp::new).collect();
        samples.time(|| calls.iter().for_each(|call| call.record(audit, Timestamp::now())));
        audit.tidy().unwrap();
    });
}

fn queries(rows: usize) -> Vec<(&'static str, BrowserQuery)> {
    let with = |change: &dyn Fn(&mut Filter)| {
        let mut query = BrowserQuery::default();
        change(&mut query.filter);
        query
    };
    let search = |text: &str| with(&|filter| filter.search = text.into());
    let middle = Anchor::Around(rows as i64 / 2);
    let denied = Some(Standing::Decided(Decision::Denied));
    vec![
        ("the newest page", BrowserQuery::default()),
        ("a page in the middle", BrowserQuery { anchor: middle, ..BrowserQuery::default() }),
        ("the oldest page", BrowserQuery { anchor: Anchor::Oldest, ..BrowserQuery::default() }),
        ("search for one letter", search("c")),
        ("search for a common word", search("cargo")),
        ("the same, in the middle", BrowserQuery { anchor: middle, ..search("cargo") }),
        ("search for a rare word", search("zeppelin")),
        ("search for a common and a rare word", search("bash zeppelin")),
        ("search for an absent word", search("cargoes")),
        ("search for an absent sign", search("%")),
        ("search for two common words that never meet", search("cargo grep")),
        ("filter by the oldest session", with(&|filter| filter.session = Some("session-0".into()))),
        ("filter by project", with(&|filter| filter.project = Some("/home/dev/project-0".into()))),
        ("filter by an absent tool", with(&|filter| filter.tool = Some("Write".into()))),
        ("filter by class", with(&|filter| filter.class = Some(Class::Delete))),
        ("filter by decision", with(&|filter| filter.decision = denied)),
        ("filter by responder", with(&|filter| filter.responder = Some(Responder::Overlay))),
        (
            "filter by two values that never meet",
            with(&|filter| (filter.class, filter.decision) = (Some(Class::Read), denied)),
        ),
        ("filter by the last 30 days", BrowserQuery { period: Some(Period::Month), ..BrowserQuery::default() }),
        (
            "filter by the first day",
            with(&|filter| filter.until = Some(Timestamp::now() - INTERVAL * (rows as i32 - 5000))),
        ),
    ]
}

/// Records a history of made-up calls that ends now.
pub fn fill(database: &Path, rows: usize) {
    let (audit, now) = (Audit::new(database), Timestamp::now());
    for number in 0..rows {
        let mut call = MadeUp::new(number);
        if number % rows.div_ceil(RARE) == 0 {
            call.call = Call::shell("cat zeppelin.txt", call.call.cwd);
        }
        call.record(&audit, now - INTERVAL * (rows - number) as i32);
        if number % 200 == 199 {
            audit.tidy().unwrap();
        }
    }
}

struct MadeUp {
    session: String,
    call: Call,
    verdict: Verdict,
    outcome: Outcome,
}

impl MadeUp {
    fn new(number: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(number as u64);
        let mut commands =
            COMMANDS.iter().flat_map(|(share, command, class)| std::iter::repeat_n((command, *class), *share));
        let (command, class) = commands.nth(random.usize(..100)).unwrap();
        let command = command.replace('#', &random.u32(..100_000).to_string());
        let (action, decision, responder, reason) = match (class, random.u8(..10)) {
            (Class::Read, _) => (Action::Allow, Decision::Approved, Responder::Analyser, "It only reads."),
            (_, 0) => (Action::Ask, Decision::Denied, Responder::Overlay, "No rule covers it."),
            (_, 1) => (Action::Ask, Decision::Approved, Responder::Overlay, "No rule covers it."),
            _ => (Action::Allow, Decision::Approved, Responder::Grant, "A grant for this project covers it."),
        };
        let part = |text: &str| PartVerdict {
            text: text.into(),
            class,
            action,
            reason: reason.into(),
            rule: None,
            source: None,
        };
        let verdict = Verdict {
            action,
            class,
            confidence: 1.0,
            reason: reason.into(),
            rule: None,
            responder,
            needs_person: false,
            advice_if_denied: None,
            stays_with_agent: false,
            confinement: None,
            effects: Vec::new(),
            parts: command.split(" && ").map(part).collect(),
        };
        let session = number / CALLS_PER_SESSION;
        let call = Call::shell(&command, format!("/home/dev/project-{}", session % 8));
        Self {
            session: format!("session-{session}"),
            call,
            verdict,
            outcome: Outcome::new(decision, responder, reason),
        }
    }

    fn record(&self, audit: &Audit, time: Timestamp) {
        let entry = Entry {
            session: &self.session,
            agent: Some(Default::default()),
            session_id: &self.session.as_str().into(),
            conversation: Some("7fcd11c6-b1f2-4b18-8c67-3cc16948b8ca"),
            tool_use_id: Some("toolu_0123456789abcdef01234567"),
            project: &self.call.cwd,
            origin: Origin::Interactive,
            mode: Some(PermissionMode::Manual),
            call: &self.call,
            verdict: &self.verdict,
            outcome: Some(&self.outcome),
            took: Duration::from_micros(150),
        };
        audit.record_at(&entry, time).unwrap();
    }
}
