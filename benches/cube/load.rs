//! Many sessions calling at once: the rate, the delays, what is lost and what memory does.

use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::Connection;

use crate::figures::{Samples, Scale, Table};
use crate::hook::approved_read;
use crate::support::{Sandbox, Session};
use crate::usage;

const STAGES: usize = 10;
/// The longest of the random pauses before a call, which stand for an agent's thinking.
const PAUSE: Duration = Duration::from_millis(500);

pub fn run(scale: Scale) {
    let table = Table::new(&[
        "load",
        "calls/s",
        "answer p50, ms",
        "answer p99, ms",
        "audit row p99, ms",
        "lost",
        "MB after a tenth",
        "MB at half",
        "MB at the end",
    ]);
    for (sessions, calls, pause) in [(10, 20_000, Duration::ZERO), (100, 100_000, Duration::ZERO), (100, 10_000, PAUSE)]
    {
        let (calls, pace) = (scale.of(calls), if pause.is_zero() { "" } else { ", with pauses" });
        table.row(
            &format!("{sessions} sessions, {calls} calls{pace}"),
            &measure(sessions, calls / sessions / STAGES, pause),
        );
    }
}

fn measure(sessions: usize, calls_a_stage: usize, pause: Duration) -> [f64; 8] {
    let sandbox = Sandbox::new();
    let sessions: Vec<_> = (0..sessions).map(|index| sandbox.pane_session(&format!("s{index}"))).collect();
    // The first call makes the database.
    approved_read(&sessions[0], "pwd", &mut Samples::default());
    let server = [sandbox.server_pid().unwrap()];
    let (mut answers, mut rows, mut memory) = (Samples::default(), Samples::default(), Vec::new());

    let started = Instant::now();
    for stage in 0..STAGES {
        thread::scope(|scope| {
            let work = |session| call_in_turn(&sandbox, session, stage, calls_a_stage, pause);
            let threads: Vec<_> = sessions.iter().map(|session| scope.spawn(move || work(session))).collect();
            for (answered, readable) in threads.into_iter().map(|thread| thread.join().unwrap()) {
                answers.merge(answered);
                rows.merge(readable);
            }
        });
        memory.push(usage::megabytes(&server, usage::Memory::Proportional));
    }
    let calls = sessions.len() * STAGES * calls_a_stage;
    let rate = calls as f64 / started.elapsed().as_secs_f64();

    let recorded: BTreeSet<_> = sandbox.audit().iter().map(|row| row["command"].to_string()).collect();
    let lost = (calls + 1 - recorded.len()) as f64;
    let [early, half, end] = [0, STAGES / 2 - 1, STAGES - 1].map(|stage| memory[stage]);
    [rate, answers.median(), answers.percentile(99), rows.percentile(99), lost, early, half, end]
}

/// The time to each answer; and for one call in twenty, the time until another connection has read its row.
fn call_in_turn(
    sandbox: &Sandbox,
    session: &Session,
    stage: usize,
    calls: usize,
    pause: Duration,
) -> (Samples, Samples) {
    let audit = Connection::open(sandbox.paths.data.join("audit.db")).unwrap();
    let (mut answers, mut rows) = (Samples::default(), Samples::default());
    for call in 0..calls {
        thread::sleep(pause.mul_f64(fastrand::f64()));
        let command = format!("ls {}/{stage}/{call}", session.id);
        if call % 20 != 1 {
            approved_read(session, &command, &mut answers);
            continue;
        }
        rows.time(|| {
            approved_read(session, &command, &mut answers);
            let newest = "SELECT 1 FROM calls WHERE command = ?1 ORDER BY id DESC LIMIT 1";
            audit.query_row(newest, [&command], |_| Ok(())).expect("the row is there before the answer");
        });
    }
    (answers, rows)
}
