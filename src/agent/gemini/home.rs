//! Makes the home that Gemini is launched with: links to all that the user's has, and one extension with cube's hooks.
//!
//! No flag adds hooks, and the user's own files are not cube's to write. What Gemini newly saves stays in this home, so
//! it lasts from one launch to the next.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::tools::FOLDER;
use crate::agent::Wiring;
use crate::config::{create_private_folder, write_atomically};
use crate::protocol::{wire, wrapper};

pub const EXTENSION: &str = "cube-gate";
const EXTENSIONS: &str = "extensions";
/// Each launch writes it anew.
const MANIFEST: &str = "gemini-extension.json";
/// Gemini writes these in place, so through a link they reach the user's folder even if they are not there yet.
const SIGN_IN_FILES: [&str; 2] = ["oauth_creds.json", "google_accounts.json"];
/// Gemini keeps its conversations here. It would make the folder itself at its first launch.
const CONVERSATIONS: &str = "tmp";

/// The longest that JavaScript's timers take, which is longer than the shim waits. A higher one expires at once.
const HELD_MILLISECONDS: u32 = i32::MAX as u32;
const OTHER_MILLISECONDS: u32 = 60_000;

/// Returns cube's home for Gemini, brought up to date with the user's.
pub fn furnish(users_home: &Path, wiring: &Wiring) -> Result<PathBuf> {
    let hash = Sha256::digest(users_home.as_os_str().as_encoded_bytes());
    let home = wiring.lasting_folder.join(format!("gemini-{}", hex::encode(&hash[..4])));
    let (users, ours) = (users_home.join(FOLDER), home.join(FOLDER));
    create_private_folder(&users.join(CONVERSATIONS))?;

    let extension = ours.join(EXTENSIONS).join(EXTENSION);
    let last_launch = changed(&extension.join(MANIFEST));

    // Settings may name any file in home with a `~`.
    mirror(users_home, &home, FOLDER, last_launch)?;
    mirror(&users, &ours, EXTENSIONS, last_launch)?;
    mirror(&users.join(EXTENSIONS), &ours.join(EXTENSIONS), EXTENSION, last_launch)?;
    for name in SIGN_IN_FILES {
        link(&users.join(name), &ours.join(name), last_launch)?;
    }
    write_extension(&extension, wiring)?;
    Ok(home)
}

/// Links each entry of the user's folder but one, and removes the links to entries that have gone.
fn mirror(users: &Path, ours: &Path, but: &str, last_launch: Option<SystemTime>) -> Result<()> {
    create_private_folder(ours)?;
    for entry in fs::read_dir(ours)?.flatten() {
        let is_kept = SIGN_IN_FILES.map(OsStr::new).contains(&&*entry.file_name());
        if entry.path().is_symlink() && !entry.path().exists() && !is_kept {
            _ = fs::remove_file(entry.path());
        }
    }
    let entries = fs::read_dir(users).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name() != but) {
        link(&entry.path(), &ours.join(entry.file_name()), last_launch)?;
    }
    Ok(())
}

/// Gemini saves some files by replacing them, and so replaces the link. Its copy holds until the user's is changed.
fn link(users: &Path, ours: &Path, last_launch: Option<SystemTime>) -> Result<()> {
    if ours.exists() && !ours.is_symlink() {
        // A folder such as `policies` must be the user's, however old it is.
        if ours.is_file() && changed(ours) > changed(users) && changed(users) <= last_launch {
            return Ok(());
        }
        let aside = ours.with_added_extension(format!("{}.old", jiff::Timestamp::now().as_second()));
        fs::rename(ours, aside).with_context(|| format!("cannot put {} aside", ours.display()))?;
    }
    match symlink(users, ours) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        linked => linked.with_context(|| format!("cannot make {}", ours.display())),
    }
}

fn changed(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).ok()
}

fn write_extension(folder: &Path, wiring: &Wiring) -> Result<()> {
    let shim = shlex::try_join([&*wiring.shim.to_string_lossy(), "--agent", "gemini", "--socket", wiring.socket])?;
    // All sessions share this file.
    let command = format!("{shim} --pane \"${}\"", wrapper::PANE_VARIABLE);
    // Gemini blocks a call only on an exit code above 1 that comes with some text.
    let if_it_fails = "code=$?; [ $code = 2 ] || echo 'cube blocked this call, as its hook failed.' >&2; exit 2";
    let for_call = format!("{command} {} || {{ {if_it_fails}; }}", wire::CALL_FLAG);

    let hook = |command: &str, timeout: u32| json!([{ "hooks": [{ "type": "command", "name": EXTENSION, "command": command, "timeout": timeout }] }]);
    let mut hooks = json!({ "BeforeTool": hook(&for_call, HELD_MILLISECONDS) });
    for event in ["SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"] {
        hooks[event] = hook(&command, OTHER_MILLISECONDS);
    }
    let manifest = json!({ "name": EXTENSION, "version": env!("CARGO_PKG_VERSION") });
    write_atomically(&folder.join(MANIFEST), manifest.to_string())?;
    write_atomically(&folder.join("hooks/hooks.json"), json!({ "hooks": hooks }).to_string())
}
