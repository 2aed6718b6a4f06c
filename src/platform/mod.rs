//! Provides what cube needs of the operating system and of other programs on it.

pub mod clipboard;
pub mod folders;
pub mod git;
pub mod handover;
pub mod listening;
pub mod process;
pub mod proxy;
pub mod pty;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod system;
pub mod tmux;

/// Sixteen hexadecimal digits that cannot be guessed.
pub fn random_key() -> String {
    format!("{:016x}", getrandom::u64().expect("the system gives random numbers"))
}

/// When this program's file was written.
pub fn installed_at() -> Option<jiff::Timestamp> {
    let program = std::env::current_exe().and_then(std::fs::metadata).ok()?;
    program.modified().ok()?.try_into().ok()
}
