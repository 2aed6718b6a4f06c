//! The server is killed at random moments while sessions ask. Whatever a shim heard must be in the audit.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use nix::sys::signal::Signal;
use rusqlite::Connection;

use crate::support::*;

const KILLS: u64 = 200;
const SESSIONS: usize = 20;

#[derive(Default)]
struct Witness {
    calls: AtomicUsize,
    /// Each command, with what its shim was told.
    heard: Mutex<BTreeMap<String, String>>,
    /// The commands that a person tried to approve.
    approved: Mutex<Vec<String>>,
}

impl Witness {
    fn answers_of_person(&self) -> usize {
        let heard = self.heard.lock().unwrap();
        let held = heard.iter().filter(|(command, _)| command.starts_with("touch"));
        held.filter(|(_, told)| matches!(told.as_str(), "allow" | "deny")).count()
    }
}

#[test]
fn no_answer_is_lost_and_none_is_made_up_over_200_kills() {
    // A server here dies too soon for twenty sessions to take snapshots. Undo has a test of this kind to itself.
    let sandbox = Sandbox::new().with_config("[undo]\nenabled = false\n");
    let witness = Witness::default();
    (0..KILLS).for_each(|seed| live_and_die(&sandbox, &witness, seed));

    let _server = sandbox.serve();
    let all_closed = |rows: &Vec<Value>| rows.iter().all(|row| row["decision"] != "waiting");
    let rows = eventually_some("what was left open is closed", || Some(sandbox.audit()).filter(all_closed));
    let recorded: BTreeMap<_, _> =
        rows.iter().map(|row| (row["command"].as_str().unwrap(), &row["decision"])).collect();
    assert_eq!(recorded.len(), rows.len(), "a call has two rows");
    let (heard, approved) = (witness.heard.into_inner().unwrap(), witness.approved.into_inner().unwrap());
    for (command, answer) in &heard {
        let decision = recorded.get(command.as_str()).and_then(|decision| decision.as_str());
        match answer.as_str() {
            "allow" => assert_eq!(decision, Some("approved"), "{command}"),
            "deny" => assert_eq!(decision, Some("denied"), "{command}"),
            "pass" => assert_eq!(decision, None, "{command} passed although it reached the server"),
            _ => assert_eq!(answer, "blocked", "{command}"),
        }
    }
    for (command, decision) in &recorded {
        match decision.as_str() {
            Some("approved") => {
                assert!(command.starts_with("ls") || approved.iter().any(|a| a == command), "{command}")
            }
            Some("denied" | "cancelled") => {}
            _ => panic!("{command} was left as {decision}"),
        }
    }
    assert!(sandbox.pending().is_empty());
    let database = Connection::open(sandbox.paths.data.join("audit.db")).unwrap();
    assert_eq!(database.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");

    // The kills met every kind of call.
    for (kind, answer) in
        [("ls", "allow"), ("touch", "allow"), ("touch", "deny"), ("git", "deny"), ("touch", "blocked")]
    {
        assert!(heard.iter().any(|(command, told)| command.starts_with(kind) && told == answer), "no {kind} {answer}");
    }
    assert!(recorded.values().any(|decision| *decision == "cancelled"));
}

fn live_and_die(sandbox: &Sandbox, witness: &Witness, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (delay, answers) = (Duration::from_micros(random.u64(..20_000)), random.usize(..30));
    let mut server = sandbox.spawn_cube(&["serve"]);
    // One kill in ten falls while the server starts, and mends what the last one left.
    if seed.is_multiple_of(10) {
        thread::sleep(delay);
        process::signal(server.pid(), Signal::SIGKILL);
        server.finish();
        return;
    }
    eventually("the server listens", || {
        assert!(server.is_running(), "seed {seed}: {}", server.stderr());
        sandbox.server_pid() == Some(server.pid())
    });
    // With somebody attached, the questions of outside sessions are held.
    let _terminal = sandbox.attach();
    let dead = AtomicBool::new(false);
    let target = witness.heard.lock().unwrap().len() + answers;
    let answers_of_person = witness.answers_of_person();
    thread::scope(|scope| {
        for index in 0..SESSIONS {
            let (random, dead) = (random.fork(), &dead);
            scope.spawn(move || ask_until_dead(sandbox, witness, index, random, dead));
        }
        let person = random.fork();
        scope.spawn(|| answer_until_dead(sandbox, witness, person, &dead));
        let _kill = KillOnDrop(server, &dead);
        eventually("calls are answered", || witness.heard.lock().unwrap().len() >= target);
        // On a busy machine the person would otherwise never be quicker than the kill.
        if seed % 10 == 5 {
            eventually("the person has answered", || witness.answers_of_person() > answers_of_person);
        }
        thread::sleep(delay);
    });
}

/// Also on a panic, so that the threads end.
struct KillOnDrop<'a>(Running, &'a AtomicBool);

impl Drop for KillOnDrop<'_> {
    fn drop(&mut self) {
        process::signal(self.0.pid(), Signal::SIGKILL);
        self.1.store(true, Ordering::Relaxed);
    }
}

fn ask_until_dead(sandbox: &Sandbox, witness: &Witness, index: usize, mut random: fastrand::Rng, dead: &AtomicBool) {
    let session = sandbox.outside_session(&format!("session-{index}"));
    while !dead.load(Ordering::Relaxed) {
        let call = witness.calls.fetch_add(1, Ordering::Relaxed);
        let command = match random.u8(..4) {
            0 => format!("touch f{call}"),
            1 => format!("git push --force remote{call} main"),
            _ => format!("ls f{call}"),
        };
        let answer = session.bash(&command).reply().decision().to_owned();
        witness.heard.lock().unwrap().insert(command, answer);
    }
}

fn answer_until_dead(sandbox: &Sandbox, witness: &Witness, mut random: fastrand::Rng, dead: &AtomicBool) {
    while !dead.load(Ordering::Relaxed) {
        let waiting: Vec<Value> =
            serde_json::from_str(&sandbox.cube(&["pending", "--json"]).stdout).unwrap_or_default();
        for request in waiting.iter().take_while(|_| !dead.load(Ordering::Relaxed)) {
            let answer = if random.bool() { "approve" } else { "deny" };
            if answer == "approve" {
                witness.approved.lock().unwrap().push(request["command"].as_str().unwrap().into());
            }
            sandbox.cube(&[answer, &request["id"].to_string()]);
        }
    }
}
