//! Waits for signals, jobs, timers and I/O, and gives the server a turn whenever any of them is ready.

use std::future::{Future, poll_fn};
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::UnboundedReceiver;

use super::Server;
use super::lifetime::Phase;
use super::panes::LARGEST_READ;
use super::shared::Job;

const JOBS_A_TURN: usize = 64;

pub async fn run(server: &mut Server, mut jobs: UnboundedReceiver<Job>) -> Result<()> {
    let mut children = signal(SignalKind::child())?;
    let mut stops = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, signal(SignalKind::hangup())?];
    let mut alarm = pin!(tokio::time::sleep(Duration::ZERO));
    let mut scratch = vec![0; LARGEST_READ];
    // A pane's program may have ended during a restart, when nobody heard the signal.
    server.guarded(|server| server.reap(&mut scratch));
    poll_fn(|context| {
        // Whatever was ready must be polled again before it will wake the loop.
        let mut is_busy = false;
        if stops.iter_mut().any(|stop| stop.poll_recv(context).is_ready()) {
            server.stop_for_signal();
            is_busy = true;
        }
        if children.poll_recv(context).is_ready() {
            server.guarded(|server| server.reap(&mut scratch));
            server.route();
            is_busy = true;
        }
        for done in 1..=JOBS_A_TURN {
            let Poll::Ready(Some(job)) = jobs.poll_recv(context) else { break };
            server.guarded(job);
            server.route();
            is_busy |= done == JOBS_A_TURN;
        }
        server.guarded(|server| is_busy |= server.turn(context, &mut scratch));
        if server.phase == Phase::Finished {
            return Poll::Ready(Ok(()));
        }
        if let Some(next) = server.timers.next().map(tokio::time::Instant::from_std) {
            if alarm.deadline() != next {
                alarm.as_mut().reset(next);
            }
            is_busy |= alarm.as_mut().poll(context).is_ready();
        }
        if is_busy {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    })
    .await
}
