//! How an agent's shell calls come to run through cube's wrapper, which confines them.

use std::path::PathBuf;

use crate::call::{Call, ShellNeeds};
use crate::protocol::HookReply;

/// Looks up a variable in the environment of one of the agent's hooks, or of one of its shell calls.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

pub trait Wrapping {
    /// Fails, with the cause, unless the agent that runs this hook has the wrapper of the server on this socket.
    fn check_wrapper(&self, variable: Lookup, socket: &str) -> Result<(), String>;

    /// The folder whose settings the agent that runs this hook obeys.
    fn start_folder(&self, variable: Lookup) -> Option<PathBuf>;

    fn shell_needs(&self, script: &str, variable: Lookup) -> ShellNeeds;

    /// A sentence that tells the model how to ask for a call to run unconfined.
    fn way_out(&self) -> &'static str;

    /// Changes the reply that allows a read of a file, so that another file is read in its place.
    fn redirect_read(&self, reply: HookReply, call: &Call, file: &str) -> HookReply;
}
