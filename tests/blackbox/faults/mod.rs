//! The five promises, under random input and under faults. Every random choice is seeded.

mod bad_input;
mod commits;
mod crashes;
mod neighbours;
mod promises;
mod socket;
mod subscription;
mod time;

use crate::support::Sandbox;

/// The gate still decides both ways, and the pane `idle` still echoes.
#[track_caller]
fn assert_healthy(sandbox: &Sandbox) {
    let agent = sandbox.pane_session("healthy");
    assert_eq!(agent.bash("ls").reply().decision(), "allow");
    let hook = agent.bash("touch healthy");
    sandbox.deny(&sandbox.wait_for_request("touch healthy"));
    assert_eq!(hook.reply().decision(), "deny");
    sandbox.send("idle", "still here");
    sandbox.wait_in_pane("idle", "still here");
}

fn random_bytes(random: &mut fastrand::Rng, count: usize) -> Vec<u8> {
    (0..count).map(|_| random.u8(..)).collect()
}
