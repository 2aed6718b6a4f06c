//! The handle that the server holds: its queue, its time-out and its end.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use cube::call::{Class, Guess};
use cube::config::ModelSettings;
use cube::model::{Model, ModelState};

use super::{assert_says, fetched, model_file, offline};
use crate::support::Sandbox;

const PATIENCE: Duration = Duration::from_secs(120);

/// The model, and a message for each change of its status.
fn model(sandbox: &Sandbox, inference_timeout_ms: u64) -> (Model, Receiver<()>) {
    let (changed, changes) = mpsc::channel();
    let settings = ModelSettings { inference_timeout_ms, ..ModelSettings::default() };
    (Model::new(&sandbox.paths, &settings, Box::new(move || changed.send(()).unwrap_or_default())), changes)
}

fn ask(model: &Model, command: &str) -> Receiver<Option<Guess>> {
    let (answer, answered) = mpsc::channel();
    model.guess(command, Box::new(move |guess| answer.send(guess).unwrap_or_default()));
    answered
}

fn guess(model: &Model, command: &str) -> Option<Guess> {
    ask(model, command).recv_timeout(PATIENCE).expect("every request is answered")
}

#[test]
fn the_request_that_loads_it_gets_a_guess_and_dropping_it_ends_the_thread() {
    let sandbox = fetched();
    let (model, changes) = model(&sandbox, 60_000);
    assert_eq!((model.status().state, model.status().memory_bytes), (ModelState::Idle, 0));
    let guess = guess(&model, "zork orders purge").unwrap();
    assert_eq!((guess.classification, guess.sure), (Class::Delete, true));
    assert_says(&guess.model, "all-MiniLM-L6-v2+");
    let status = model.status();
    assert!(status.state == ModelState::Ready && status.memory_bytes > 0 && status.load_milliseconds.is_some());
    assert_eq!(changes.try_iter().count(), 2, "loading, then ready");
    drop(model);
    assert_eq!(changes.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected));
}

#[test]
fn a_late_guess_is_dropped_and_the_status_says_why() {
    let sandbox = fetched();
    let (model, _) = model(&sandbox, 0);
    assert_eq!(guess(&model, "zork orders purge"), None);
    assert_eq!(model.status().state.to_string(), "unavailable: too slow: a guess took over 0 ms");
}

#[test]
fn a_full_queue_refuses_at_once_and_dropping_it_answers_the_rest() {
    // Another process seems to be fetching, so the thread waits its turn.
    let sandbox = offline();
    let lock = std::fs::File::open(sandbox.write(model_file(&sandbox).with_extension("lock"), "")).unwrap();
    lock.lock().unwrap();
    let (model, changes) = model(&sandbox, 60_000);
    let answers: Vec<_> = (0..100).map(|_| ask(&model, "zork list")).collect();
    let waiting: Vec<_> = answers.into_iter().filter(|answer| answer.try_recv().is_err()).collect();
    assert!((32..=33).contains(&waiting.len()), "{} wait", waiting.len());
    drop(model);
    assert!(waiting.iter().all(|answer| answer.recv_timeout(PATIENCE) == Ok(None)));
    while changes.recv_timeout(PATIENCE).is_ok() {}
    assert_eq!(changes.try_recv(), Err(mpsc::TryRecvError::Disconnected));
}

#[test]
fn a_failed_fetch_is_not_tried_again_on_every_call() {
    let sandbox = offline();
    sandbox.write(model_file(&sandbox).parent().unwrap(), "a file where the folder should be");
    let (model, changes) = model(&sandbox, 60_000);
    assert!((0..5).all(|_| guess(&model, "zork list").is_none()));
    assert_says(&model.status().state.to_string(), "unavailable: cannot create");
    assert_eq!(changes.try_iter().count(), 2, "loading, then unavailable");
}
