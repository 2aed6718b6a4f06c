//! Finds out whether an agent that is launched is of a version that cube has been tried with.

use std::collections::HashMap;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use anyhow::Result;
use parking_lot::Mutex;

use crate::agent::Agent;
use crate::platform::process;
use crate::protocol::PaneId;
use crate::server::environment::Environment;
use crate::server::shared::Shared;
use crate::text::clip;

const PATIENCE: Duration = Duration::from_secs(60);
const MOST_OUTPUT_BYTES: u64 = 4096;
const VERSION_COLUMNS: usize = 20;

/// What each program printed, for as long as its file is the same. Asking can take seconds.
type Outputs = HashMap<(PathBuf, SystemTime), String>;
static OUTPUTS: LazyLock<Mutex<Outputs>> = LazyLock::new(Mutex::default);

pub fn check(shared: &Arc<Shared>, pane: PaneId, agent: &'static dyn Agent, program: &str, environment: &Environment) {
    let profile = agent.profile();
    let session = shared.read_broker(|broker| Some(broker.directory().session(pane)?.id.clone()));
    let (Some(tried), Some(session)) = (profile.tried_version, session) else { return };
    let (shared, program, environment) = (shared.clone(), program.to_owned(), environment.clone());
    // On a thread of its own, so that neither a restart nor other work waits for it.
    thread::spawn(move || {
        let output = version_output(&program, environment).unwrap_or_default();
        let Some(version) = profile.untried_version(&output) else { return };
        let version = clip(&version, VERSION_COLUMNS);
        shared.tell(format!("cube has been tried with {} {tried}, and not with this one, {version}.", profile.kind));
        shared.update_broker(|broker, _| broker.set_untried_version(&session, version));
    });
}

fn version_output(program: &str, environment: Environment) -> Result<String> {
    let file = fs::canonicalize(program)?;
    let changed = fs::metadata(&file)?.modified()?;
    let key = (file, changed);
    let mut outputs = OUTPUTS.lock();
    if let Some(known) = outputs.get(&key) {
        return Ok(known.clone());
    }
    let mut printed = tempfile::tempfile()?;
    let mut command = Command::new(program);
    command.arg("--version").env_clear().envs(environment).current_dir("/");
    let mut child = command.stdin(Stdio::null()).stdout(printed.try_clone()?).stderr(Stdio::null()).spawn()?;
    process::wait_within(&mut child, PATIENCE)?;

    let mut output = String::new();
    printed.rewind()?;
    printed.take(MOST_OUTPUT_BYTES).read_to_string(&mut output)?;
    outputs.insert(key, output.clone());
    Ok(output)
}
