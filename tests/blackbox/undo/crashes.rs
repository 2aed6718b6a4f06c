//! The server is killed at random moments, while it takes snapshots and while it restores.

use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::*;

const KILLS: usize = 100;
const FILES: usize = 120;
/// It deletes, rewrites and creates, and turns a folder into a file.
const CALL: &str =
    "rm -r data/0 data/1; echo file > data/1; for file in data/2/*; do echo agent > $file; done; cp -R data/3 copy";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Moment {
    FirstSnapshot,
    SecondSnapshot,
    Restore,
}

/// New contents each time, so that no earlier snapshot can stand in for this one.
fn fill(sandbox: &Sandbox, round: usize) {
    for number in 0..FILES {
        sandbox.write(format!("data/{}/{number}.txt", number % 4), format!("{round} {number}\n"));
    }
}

#[test]
fn a_hundred_kills_lose_no_file() {
    let sandbox = Sandbox::new();
    fs::remove_dir_all(sandbox.path(".git")).unwrap();
    let mut random = Rng::with_seed(14);
    let mut server = sandbox.serve();
    let agent = Agent::outside(&sandbox);
    // The kills are spread over the time that an undo has last taken.
    let mut window = Duration::from_millis(100);
    let mut kill_within = |window: Duration| {
        thread::sleep(window.mul_f64(random.f64()));
        sandbox.crash_server();
        server = sandbox.serve();
    };

    let mut cut_short = 0;
    for round in 0..KILLS {
        let moment = [Moment::FirstSnapshot, Moment::Restore, Moment::SecondSnapshot, Moment::Restore][round % 4];
        let when = format!("round {round}, killed in the {moment:?}");
        fill(&sandbox, round);
        let before = state(&sandbox);

        if moment == Moment::FirstSnapshot {
            let hook = agent.session.bash("make");
            kill_within(window);
            hook.reply();
        }
        let call = agent.start("make");
        sandbox.shell(CALL);
        let after = state(&sandbox);
        if moment == Moment::SecondSnapshot {
            agent.report_end(&call);
            kill_within(window / 2);
        }
        let id = agent.end(call);

        if moment == Moment::Restore {
            let undo = sandbox.spawn_cube(&["undo", &id]);
            eventually("the undo has its row", || newest_id(&sandbox) != id);
            kill_within(window / 2);
            undo.finish();
            let found = state(&sandbox);
            let is_half_done = found != before && found != after;
            cut_short += usize::from(is_half_done);
            if is_half_done && round % 4 == 1 {
                sandbox.cube(&["undo", &newest_id(&sandbox)]).success();
                expect(&sandbox, &after, &format!("{when}, and reversed"));
            }
        }
        // Only a call that was not looked at in time may need force.
        let force: &[&str] = if moment == Moment::SecondSnapshot { &["--force"] } else { &[] };
        let started = Instant::now();
        sandbox.cube(&[&["undo", &id], force].concat()).success();
        expect(&sandbox, &before, &when);
        if moment != Moment::Restore {
            window = started.elapsed();
        }
    }
    eprintln!("{cut_short} restores were cut short");
}

#[test]
fn a_call_that_ends_under_another_server_is_undone() {
    let sandbox = project("");
    let before = state(&sandbox);
    let agent = Agent::outside(&sandbox);
    let call = agent.start("rm -r src");
    sandbox.crash_server();
    sandbox.shell("rm -r src");
    let _server = sandbox.serve();

    assert!(refusal(&sandbox, &call.id).contains("cube did not hear the call end"));
    sandbox.cube(&["undo", &agent.end(call)]).success();
    expect(&sandbox, &before, "after the undo");
}
