//! The shim carries a hook's JSON to the server, and the answer back. It is also the wrapper that an agent's shell calls
//! run through. It does not link cube's library, so that it starts at once.
//!
//!     cube-hook [--socket PATH] [--pane KEY] [--agent NAME]       a hook
//!     cube-hook [...] --call                                      a hook that blocks after any error
//!     cube-hook [...] --status-line [--then COMMAND]              reports cost, then runs the user's status line
//!     cube-hook [...] --launch [ARGUMENT...]                      starts the agent with cube's hooks
//!     cube-hook --wrap SOCKET KEY SCRIPT                          runs a script as the server orders
//!     cube-wrap SCRIPT                                            the same, by way of a link with this name
//!     cube-hook --shell SOCKET KEY SHELL SCRIPT COMMAND           the same, for the command that a script holds
//!     cube-hook --inside DESCRIPTOR COMMAND...                    the first process inside the walls
//!     cube-hook --attempt TRIAL...                                tries the walls, for the probe

mod attempt;
mod inside;
mod keeper;
#[cfg(target_os = "linux")]
#[path = "../../platform/listening.rs"]
mod listening;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod system;
mod wrap;

// The shim is one end of what these describe, and the server is the other.
#[allow(dead_code)]
#[path = "../../protocol/wrapper.rs"]
mod protocol;
#[allow(dead_code)]
#[path = "../../agent/claude/script.rs"]
mod script;
#[path = "../../protocol/wire.rs"]
mod wire;

use std::env;
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
/// How long the user's status line may be held up by the server.
const STATUS_LINE_TIMEOUT: Duration = Duration::from_millis(500);
/// Gemini CLI runs a call whose hook has timed out, and its longest time-out is 24 days.
const LONGEST_WAIT_FOR_CALL: Duration = Duration::from_secs(20 * 86_400);
const HELP: &str = "An agent runs cube-hook with a hook's JSON on standard input. See `cube --help`.";

fn main() -> ExitCode {
    let words: Vec<_> = env::args_os().skip(1).collect();
    let (result, code_of_failure) = match words.first().and_then(|word| word.to_str()) {
        _ if wrap::was_started_as_prefix() => (wrap::run_as_prefix(&words), protocol::NOT_RUN),
        Some("--wrap") => (wrap::run(&words[1..]), protocol::NOT_RUN),
        Some("--shell") => (wrap::run_as_shell(&words[1..]), protocol::NOT_RUN),
        Some("--inside") => (inside::run(&words[1..]), protocol::NOT_RUN),
        Some("--attempt") => (attempt::run(&words[1..]), FAILURE),
        _ => {
            let arguments = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
            (Shim { arguments }.run(), FAILURE)
        }
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        print_error(&format!("cube: {error}"));
        code_of_failure
    }))
}

struct Shim {
    arguments: Vec<String>,
}

/// What the server answers.
struct Reply {
    /// The code that the shim is to exit with.
    code: u8,
    output: Vec<u8>,
}

impl Shim {
    /// Returns the exit code.
    fn run(&self) -> io::Result<u8> {
        // This comes first, as the words after `--launch` are the agent's and may include `--version` or `--help`.
        if self.has("--launch") {
            return self.launch();
        }
        if self.has("--version") {
            writeln!(io::stdout(), "cube-hook {}", env!("CARGO_PKG_VERSION"))?;
            return Ok(SUCCESS);
        }
        if self.has("--help") || io::stdin().is_terminal() {
            writeln!(io::stdout(), "{HELP}")?;
            return Ok(SUCCESS);
        }
        if self.has("--status-line") {
            return self.status_line();
        }
        Ok(self.hook())
    }

    fn has(&self, flag: &str) -> bool {
        self.arguments.iter().any(|word| word == flag)
    }

    fn value(&self, flag: &str) -> Option<&str> {
        let position = self.arguments.iter().position(|word| word == flag)?;
        self.arguments.get(position + 1).map(String::as_str)
    }

    fn connect(&self) -> io::Result<UnixStream> {
        let socket = match self.value("--socket") {
            Some(given) => PathBuf::from(given),
            None => default_socket().ok_or(io::ErrorKind::NotFound)?,
        };
        UnixStream::connect(socket)
    }

    fn exchange(&self, mut server: UnixStream, payload: &[u8]) -> io::Result<Reply> {
        if payload.len() > wire::MAX_FRAME_BYTES {
            return Err(wire::too_large());
        }
        let mut message = wire::SHIM_GREETING.to_vec();
        wire::put_frame(&mut message, &[self.arguments.join("\0").as_bytes()]);
        wire::put_frame(&mut message, &[payload]);
        server.write_all(&message)?;

        let frame = wire::read_frame(&mut server)?;
        let (code, output) = frame.split_first().ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(Reply { code: *code, output: output.to_vec() })
    }

    /// Fails closed: any error blocks a tool call. Other events are let go, as nothing is gated by them.
    fn hook(&self) -> u8 {
        // After a failed read this holds what did arrive, which may still show that the event is a tool call.
        let mut payload = Vec::new();
        let relayed = read_input(&mut payload).and_then(|()| self.relay(&payload));
        match relayed {
            Ok(code) => code,
            Err(error) if wire::is_call(&self.arguments, &payload) => block_call(&error),
            Err(_) => SUCCESS,
        }
    }

    /// Gives the event to the server, prints the answer, and returns the exit code.
    fn relay(&self, payload: &[u8]) -> io::Result<u8> {
        let server = match self.connect() {
            Ok(server) => server,
            Err(error) if self.has("--pane") => return Err(error),
            // A session that cube did not start carries on under its own prompts while no server runs.
            Err(_) => return Ok(SUCCESS),
        };
        if self.has(wire::CALL_FLAG) {
            server.set_read_timeout(Some(LONGEST_WAIT_FOR_CALL))?;
        }
        let reply = self.exchange(server, payload)?;
        if reply.code == SUCCESS {
            io::stdout().write_all(&reply.output)?;
            io::stdout().flush()?;
        } else {
            print_error(&String::from_utf8_lossy(&reply.output));
        }
        Ok(reply.code)
    }

    fn status_line(&self) -> io::Result<u8> {
        let mut payload = Vec::new();
        read_input(&mut payload)?;
        // The user's status line is shown whatever becomes of the server.
        _ = self.report_usage(&payload);
        match self.value("--then") {
            Some(command) => run_users_status_line(command, &payload),
            None => Ok(SUCCESS),
        }
    }

    fn report_usage(&self, payload: &[u8]) -> io::Result<()> {
        let server = self.connect()?;
        server.set_read_timeout(Some(STATUS_LINE_TIMEOUT))?;
        self.exchange(server, payload)?;
        Ok(())
    }

    /// Replaces this process with the command that the server names. Its variables come first, and then an empty word.
    fn launch(&self) -> io::Result<u8> {
        let server = self.connect()?;
        let search_path = env::var("PATH").unwrap_or_default();
        let reply = self.exchange(server, search_path.as_bytes())?;
        let output = String::from_utf8_lossy(&reply.output);
        if reply.code != SUCCESS {
            print_error(&output);
            return Ok(reply.code);
        }
        let mut words = output.split('\0');
        let variables: Vec<_> = words.by_ref().map_while(|assignment| assignment.split_once('=')).collect();
        let program = words.next().unwrap_or_default();
        Err(Command::new(program).args(words).envs(variables).exec())
    }
}

fn default_socket() -> Option<PathBuf> {
    if let Some(socket) = absolute_path_in("CUBE_SOCKET") {
        return Some(socket);
    }
    let state_folder = match absolute_path_in("XDG_STATE_HOME") {
        Some(folder) => folder,
        None => env::home_dir()?.join(".local/state"),
    };
    Some(state_folder.join("cube/socket"))
}

fn absolute_path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Reads at most one byte past the limit, which is enough to tell that the input is too large.
fn read_input(payload: &mut Vec<u8>) -> io::Result<()> {
    io::stdin().take(wire::MAX_FRAME_BYTES as u64 + 1).read_to_end(payload)?;
    Ok(())
}

/// Tells the agent why, and returns the exit code that blocks the call.
fn block_call(error: &io::Error) -> u8 {
    let cause = match error.kind() {
        io::ErrorKind::InvalidData => error.to_string(),
        _ => format!("its server was lost ({error})"),
    };
    print_error(&format!("cube blocked this call, because {cause}. Stop, and tell the user."));
    wire::BLOCK
}

fn run_users_status_line(command: &str, payload: &[u8]) -> io::Result<u8> {
    let mut child = Command::new("/bin/sh").args(["-c", command]).stdin(Stdio::piped()).spawn()?;
    if let Some(mut input) = child.stdin.take() {
        // Many status lines never read their input.
        _ = input.write_all(payload);
    }
    let status = child.wait()?;
    Ok(status.code().map_or(FAILURE, |code| code as u8))
}

/// Unlike `eprintln!`, this cannot panic, which would change the exit code.
fn print_error(message: &str) {
    _ = writeln!(io::stderr(), "{message}");
}
