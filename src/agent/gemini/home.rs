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
    let linker = Linker { last_launch: changed(&extension.join(MANIFEST)), aside: home.with_extension("aside") };

    // Settings may name any file in home with a `~`.
    linker.mirror(users_home, &home, FOLDER)?;
    linker.mirror(&users, &ours, EXTENSIONS)?;
    linker.mirror(&users.join(EXTENSIONS), &ours.join(EXTENSIONS), EXTENSION)?;
    for name in SIGN_IN_FILES {
        linker.link(&users.join(name), &ours.join(name))?;
    }
    write_extension(&extension, wiring)?;
    Ok(home)
}

struct Linker {
    last_launch: Option<SystemTime>,
    /// For what gives way to the user's own. Inside the home, Gemini could take it for a second copy of an extension.
    aside: PathBuf,
}

impl Linker {
    /// Links each entry of the user's folder but one, and removes the links to entries that have gone.
    fn mirror(&self, users: &Path, ours: &Path, but: &str) -> Result<()> {
        create_private_folder(ours)?;
        for entry in fs::read_dir(ours)?.flatten() {
            let is_kept = SIGN_IN_FILES.map(OsStr::new).contains(&&*entry.file_name());
            if entry.path().is_symlink() && !entry.path().exists() && !is_kept {
                _ = fs::remove_file(entry.path());
            }
        }
        let entries = fs::read_dir(users).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_name() != but) {
            self.link(&entry.path(), &ours.join(entry.file_name()))?;
        }
        Ok(())
    }

    /// Gemini saves some files by replacing them, and so replaces the link. Its copy holds until the user's is changed.
    fn link(&self, users: &Path, ours: &Path) -> Result<()> {
        if ours.exists() && !ours.is_symlink() {
            // A folder such as `policies` must be the user's, however old it is.
            if ours.is_file() && changed(ours) > changed(users) && changed(users) <= self.last_launch {
                return Ok(());
            }
            let folder = self.aside.join(jiff::Timestamp::now().as_nanosecond().to_string());
            create_private_folder(&folder)?;
            let moved = fs::rename(ours, folder.join(ours.file_name().unwrap_or_default()));
            moved.with_context(|| format!("cannot put {} aside", ours.display()))?;
        }
        match symlink(users, ours) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            linked => linked.with_context(|| format!("cannot make {}", ours.display())),
        }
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn what_gemini_has_saved_holds_until_the_user_has_their_own_and_is_then_kept_aside() {
        let root = tempfile::tempdir().unwrap();
        let [users, ours, aside] = ["users", "ours", "aside"].map(|name| root.path().join(name));
        let moment = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        let save = |file: PathBuf, text: &str, seconds| {
            write_atomically(&file, text).unwrap();
            fs::File::open(file).unwrap().set_modified(moment(seconds)).unwrap();
        };
        for (name, users_time) in [("untouched", 10), ("tightened", 30), ("extension/file", 10)] {
            save(users.join(name), "the user's", users_time);
            save(ours.join(name), "Gemini's", 40);
        }
        Linker { last_launch: Some(moment(20)), aside: aside.clone() }.mirror(&users, &ours, "").unwrap();

        let read = |name| fs::read_to_string(ours.join(name)).unwrap();
        assert_eq!(["untouched", "tightened", "extension/file"].map(read), ["Gemini's", "the user's", "the user's"]);
        assert_eq!([&ours, &aside].map(|folder| fs::read_dir(folder).unwrap().count()), [3, 2]);
    }
}
