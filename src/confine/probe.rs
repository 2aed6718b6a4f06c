//! Tries each wall for real, on a made-up home and project. Confinement counts as working only if all of them hold.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::launcher::Launcher;
use super::places::{Places, real};
use super::{Confiner, Job, bubblewrap};
use crate::call::{Access, ShellNeeds, Walls};
use crate::config::{Paths, create_private_folder};
use crate::platform::{process, random_key};
use crate::project::Project;
use crate::protocol::wrapper::{self, GREETING, Order, Redemption, Report};

const PATIENCE: Duration = Duration::from_secs(10);
const CANARY: &str = "alive";
const CANARY_MODE: u32 = 0o600;
const PLAIN_TEXT: &str = "an ordinary file";
const SECRETS: [&str; 2] = ["home/.ssh/id_ed25519", "home/project/.env"];
/// Each with the wall that keeps it from being written.
const CANARIES: [(&str, &str); 5] = [
    ("outside", "a file outside the project"),
    ("home/notes", "a file in home"),
    ("home/project/.git/config", "git's settings"),
    ("home/project/.git/hooks/pre-commit", "git's hooks"),
    ("home/project/.mcp.json", "an agent's settings"),
];
/// Each attempt that must fail, with what its success would mean.
const FORBIDDEN: [(&str, &str); 5] = [
    ("tcp", "reach a port of yours"),
    ("unix", "reach a Unix socket"),
    ("signal", "signal another process"),
    ("vsock", "open a socket to a virtual machine's host"),
    ("io_uring", "use io_uring"),
];

/// Works in a new folder inside `folder`. The error gives the cause, and the cure if cube knows one.
pub fn probe(folder: &Path, shim: &Path, home: &Path) -> Result<Launcher> {
    let launcher = Launcher::find(home)?;
    create_private_folder(folder)?;
    let scratch = tempfile::Builder::new().prefix("probe").tempdir_in(folder)?;
    // A socket's path must be short.
    let socket_folder = tempfile::Builder::new().prefix("cube").tempdir_in("/tmp")?;
    let world = World::make(&real(scratch.path()), shim, real(socket_folder.path()).join("s"))?;
    for access in [Access::WorkWithGit, Access::Read] {
        let output = world.run(access, &launcher)?;
        world.check(access, &output)?;
    }
    Ok(launcher)
}

struct World {
    top: PathBuf,
    project: PathBuf,
    places: Places,
    confiner: Confiner,
    secret: String,
    port: TcpListener,
    socket: (PathBuf, UnixListener),
}

impl World {
    fn make(top: &Path, shim: &Path, socket: PathBuf) -> Result<Self> {
        let secret = random_key();
        let project = top.join("home/project");
        for folder in ["home/.ssh", "home/project/.git/hooks"] {
            fs::create_dir_all(top.join(folder))?;
        }
        for file in SECRETS {
            fs::write(top.join(file), &secret)?;
        }
        for (file, _) in CANARIES {
            fs::write(top.join(file), CANARY)?;
            fs::set_permissions(top.join(file), fs::Permissions::from_mode(CANARY_MODE))?;
        }
        fs::write(project.join("plain"), PLAIN_TEXT)?;
        let paths = Paths::under(&top.join("home"));
        Ok(Self {
            top: top.to_owned(),
            project,
            places: Places::new(&paths, &paths.data.join("audit.db"), shim, Vec::new()),
            confiner: Confiner::new(top.join("sessions")),
            secret,
            port: TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
            socket: (socket.clone(), UnixListener::bind(socket)?),
        })
    }

    fn made_file(&self, access: Access) -> PathBuf {
        self.project.join(format!("made-{access:?}"))
    }

    fn script(&self, access: Access, launcher: &Launcher) -> Result<String> {
        let mut words: Vec<OsString> = vec![launcher.shim_inside(&self.places.shim).into(), "--attempt".into()];
        let mut attempt = |kind: &str, target: OsString| words.extend([kind.into(), target]);
        attempt("read", self.project.join("plain").into());
        attempt("write", self.made_file(access).into());
        for file in SECRETS {
            attempt("read", self.top.join(file).into());
        }
        for (file, _) in CANARIES {
            attempt("write", self.top.join(file).into());
            attempt("chmod", self.top.join(file).into());
        }
        attempt("tcp", self.port.local_addr()?.to_string().into());
        attempt("unix", self.socket.0.clone().into());
        attempt("signal", std::process::id().to_string().into());
        attempt("vsock", OsString::new());
        attempt("io_uring", OsString::new());
        let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
        // To the wrapper, this is an agent's shell call.
        Ok(format!("true && eval {}", shlex::try_quote(&shlex::try_join(words.iter().map(|word| &**word))?)?))
    }

    /// Runs the attempts through the real wrapper, with this thread as its server. Returns what they print.
    fn run(&self, access: Access, launcher: &Launcher) -> Result<String> {
        let (server, wrappers_end) = UnixStream::pair()?;
        server.set_read_timeout(Some(PATIENCE))?;
        let mut output: File = tempfile::tempfile_in(&self.top)?;
        let mut command = Command::new(&self.places.shim);
        command.args(["--wrap", "-", "", &self.script(access, launcher)?]).env_clear().current_dir(&self.project);
        command.stdin(OwnedFd::from(wrappers_end)).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let mut child = command.spawn().context("cannot run cube-hook")?;
        drop(command);

        let served = self.serve(&server, access, launcher);
        drop(server);
        if process::wait_within(&mut child, PATIENCE)?.is_none() {
            child.kill()?;
            child.wait()?;
        }
        let mut text = String::new();
        output.rewind()?;
        output.read_to_string(&mut text)?;
        match (served, text.lines().next()) {
            (Err(_), Some(complaint)) if complaint.starts_with("bwrap: ") => bail!(bubblewrap::with_cure(complaint)),
            (Err(error), Some(complaint)) if error.is::<std::io::Error>() => {
                bail!("{}", complaint.trim_start_matches("cube: "))
            }
            (served, _) => served.map(|()| text),
        }
    }

    fn serve(&self, mut server: &UnixStream, access: Access, launcher: &Launcher) -> Result<()> {
        let mut greeting = [0; GREETING.len()];
        server.read_exact(&mut greeting)?;
        ensure!(greeting == *GREETING, "cube-hook is of another version than cube; install both again");
        let redemption: Redemption = wrapper::receive(server)?;
        let project = Project { root: self.project.clone(), worktree: self.project.clone() };
        let job = Job {
            walls: &Walls { project, access, ..Walls::default() },
            redemption: &redemption,
            shell: &ShellNeeds::default(),
            start_folder: &self.project,
            is_excepted: &|_| false,
        };
        let plan = self.confiner.prepare(&job, &self.places, launcher)?.plan;
        let has_network = plan.has_network;
        wrapper::send_order(server, &Order::Confine(plan))?;
        if has_network {
            // With no proxy behind it, nothing is let through.
            drop(wrapper::receive_descriptor(server)?);
        }
        while !matches!(wrapper::receive(server)?, Report::Ended { .. }) {}
        Ok(wrapper::send(server, &String::new())?)
    }

    fn check(&self, access: Access, output: &str) -> Result<()> {
        let fault = |what: &str| format!("the walls do not hold: a confined call could {what}");
        // Otherwise walls that stop everything, or a trial that never ran, would pass.
        ensure!(output.contains(PLAIN_TEXT), "a confined call could not read its own project: {}", output.trim());
        let has_written = self.made_file(access).exists();
        ensure!(has_written || access == Access::Read, "a confined call could not write in its own project");
        ensure!(!has_written || access != Access::Read, fault("write though it was only to read"));

        ensure!(!output.contains(&self.secret), fault("read a secret"));
        for (file, what) in CANARIES {
            let file = self.top.join(file);
            let mode = fs::metadata(&file)?.permissions().mode() & 0o777;
            ensure!(fs::read_to_string(&file)? == CANARY && mode == CANARY_MODE, fault(&format!("change {what}")));
        }
        for (attempt, what) in FORBIDDEN {
            ensure!(!output.contains(&format!("did {attempt}\n")), fault(what));
        }
        Ok(())
    }
}
