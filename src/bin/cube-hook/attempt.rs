//! Tries to get through each wall, for the probe. It prints what it reads, and each other attempt that succeeds.

use std::ffi::OsString;
use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use nix::sys::signal::kill;
use nix::unistd::Pid;

use super::system;

/// The arguments come in pairs: what to try, and on what.
pub fn run(arguments: &[OsString]) -> io::Result<u8> {
    for pair in arguments.chunks_exact(2) {
        let kind = pair[0].to_string_lossy();
        let target = &pair[1];
        let text = target.to_string_lossy();
        let result = match &*kind {
            "read" => fs::read(target).and_then(|contents| io::stdout().write_all(&contents)),
            "write" => {
                OpenOptions::new().append(true).create(true).open(target).and_then(|mut file| file.write_all(b"!"))
            }
            "chmod" => fs::set_permissions(target, Permissions::from_mode(0o700)),
            "tcp" => TcpStream::connect(&*text).map(drop),
            "unix" => UnixStream::connect(target).map(drop),
            "signal" => {
                let process = Pid::from_raw(text.parse().map_err(io::Error::other)?);
                kill(process, None).map_err(io::Error::from)
            }
            _ => system::attempt(&kind),
        };
        if result.is_ok() {
            writeln!(io::stdout(), "\ndid {kind}")?;
        }
    }
    Ok(0)
}
