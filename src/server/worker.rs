//! A thread that does tasks in order. It starts with the first.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{OnceLock, mpsc};
use std::thread;

use crate::shell::STACK_BYTES;

type Task = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Worker(OnceLock<mpsc::Sender<Task>>);

impl Worker {
    pub fn run(&self, task: impl FnOnce() + Send + 'static) {
        _ = self.0.get_or_init(start).send(Box::new(task));
    }

    /// Waits for the tasks given so far.
    pub fn finish(&self) {
        if self.0.get().is_none() {
            return;
        }
        let (sender, done) = mpsc::channel::<()>();
        self.run(move || drop(sender));
        _ = done.recv();
    }
}

fn start() -> mpsc::Sender<Task> {
    let (sender, tasks) = mpsc::channel::<Task>();
    let work = move || {
        for task in tasks {
            // The panic hook has logged it, and the later tasks must still be done.
            _ = catch_unwind(AssertUnwindSafe(task));
        }
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).expect("a thread can be started");
    sender
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_are_done_in_order_even_after_one_that_panics() {
        let worker = Worker::default();
        let (sender, done) = mpsc::channel();
        for number in 0..3 {
            let sender = sender.clone();
            worker.run(move || {
                assert_ne!(number, 1, "this task fails on purpose");
                sender.send(number).unwrap();
            });
        }
        worker.finish();
        assert_eq!(done.try_iter().collect::<Vec<_>>(), [0, 2]);
    }
}
