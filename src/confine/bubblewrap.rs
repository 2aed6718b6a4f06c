//! Puts a policy's mounts up with the system's bubblewrap, and makes each session's network namespace.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use super::policy::{Exposure, Policy};
use crate::project::is_checkout;

/// Nothing that a confined call can write lies on the way to this.
pub const SHIM_INSIDE: &str = "/dev/.cube-hook";
const FLAGS: [&str; 15] = [
    "--unshare-user",
    "--unshare-pid",
    "--unshare-ipc",
    "--as-pid-1",
    "--die-with-parent",
    "--new-session",
    "--cap-drop",
    "ALL",
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--proc",
    "/proc",
];
const HOW_TO_INSTALL: &str = "bubblewrap is not installed; install your system's package `bubblewrap`";
const APPARMOR_SWITCH: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const HOW_TO_PASS_APPARMOR: &str = "AppArmor keeps bubblewrap from making namespaces, as on Ubuntu 24.04. Run `sudo apt \
    install apparmor-profiles && sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && \
    sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`";
const HOW_TO_ALLOW_NAMESPACES: &str =
    "it needs user namespaces, which a container's default profile, WSL 1 and some hardened kernels forbid";

/// The first on the PATH that is not in a project, where a confined call could have put it.
pub fn find(home: &Path) -> Result<PathBuf> {
    let is_in_a_project =
        |folder: &Path| folder.ancestors().any(|above| !home.starts_with(above) && is_checkout(above));
    let search_path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&search_path).filter(|folder| folder.is_absolute());
    let mut programs = folders.filter_map(|folder| folder.join("bwrap").canonicalize().ok());
    programs.find(|program| program.is_file() && !is_in_a_project(program)).context(HOW_TO_INSTALL)
}

/// The command that runs the shim inside the walls, in `folder`.
pub fn command(program: &Path, policy: &Policy, shim: &Path, folder: &Path) -> Vec<OsString> {
    let mut words: Vec<OsString> = vec![program.into()];
    words.extend(FLAGS.map(OsString::from));
    let mut add = |flag: &str, paths: &[&Path]| {
        words.push(flag.into());
        words.extend(paths.iter().map(OsString::from));
    };
    add("--ro-bind", &[shim, SHIM_INSIDE.as_ref()]);
    for (path, exposure) in &policy.exposures {
        match exposure {
            Exposure::ReadOnly => add("--ro-bind", &[path, path]),
            Exposure::Writable => add("--bind", &[path, path]),
            Exposure::Private(source) => add("--bind", &[source, path]),
            Exposure::StandIn(source) => add("--ro-bind", &[source, path]),
            Exposure::Hidden if path.is_dir() => {
                add("--tmpfs", &[path]);
                add("--remount-ro", &[path]);
            }
            // Here the device cannot be opened. Git refuses to add it, and most loaders of `.env` files pass it over.
            Exposure::Hidden => add("--ro-bind", &["/dev/null".as_ref(), path]),
        }
    }
    add("--chdir", &[folder]);
    add("--", &[SHIM_INSIDE.as_ref()]);
    words
}

/// A network with only loopback in it, which lasts for as long as the file is open or a process is in it.
pub fn new_network(program: &Path) -> Result<File> {
    let mut command = Command::new(program);
    command.args(["--unshare-user", "--unshare-net", "--die-with-parent", "--ro-bind", "/", "/"]);
    command.args(["/bin/sh", "-c", "echo $$; read _"]).env_clear().current_dir("/");
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.with_context(|| format!("cannot run {}", program.display()))?;

    let mut pid = String::new();
    BufReader::new(child.stdout.take().context("bubblewrap has no output")?).read_line(&mut pid)?;
    let namespace = pid.trim().parse::<u32>().ok().map(|pid| File::open(format!("/proc/{pid}/ns/net")));
    let complaint = child.wait_with_output()?.stderr;
    match namespace {
        Some(namespace) => namespace.context("cannot open the session's network"),
        None => bail!(with_cure(String::from_utf8_lossy(&complaint).trim())),
    }
}

/// Adds what to do about something that bubblewrap said as it failed.
pub fn with_cure(complaint: &str) -> String {
    let is_apparmors_doing = std::fs::read_to_string(APPARMOR_SWITCH).is_ok_and(|switch| switch.trim() == "1");
    let cure = if is_apparmors_doing { HOW_TO_PASS_APPARMOR } else { HOW_TO_ALLOW_NAMESPACES };
    format!("bubblewrap cannot start ({complaint}); {cure}")
}
