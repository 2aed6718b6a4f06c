//! Writes a policy as a Seatbelt profile, for macOS. In a profile, the last rule that matches decides.
//!
//! Seatbelt cannot put one folder in another's place. So the real one is closed, and variables lead to the private one.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;

use super::policy::{Exposure, Policy};
use crate::protocol::wrapper::PROXY_PORT;

pub const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// What any program needs. No service that can start a program, reach the network or open the keychain is among it.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* file-ioctl pseudo-tty ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd"))
(allow file-write* (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd"))
"#;

pub fn command(policy: &Policy, has_network: bool, shim: &Path) -> Vec<OsString> {
    vec![PROGRAM.into(), "-p".into(), profile(policy, has_network, shim).into(), shim.into()]
}

fn profile(policy: &Policy, has_network: bool, shim: &Path) -> String {
    // A deeper path must come later, and where two are as deep, the one that closes.
    let mut rules: Vec<(&Path, &str)> = Vec::new();
    rules.extend(policy.reopened.iter().map(|path| (&**path, "allow file-read-data")));
    for (path, exposure) in &policy.exposures {
        match exposure {
            Exposure::ReadOnly => rules.extend([(&**path, "allow file-read-data"), (path, "deny file-write*")]),
            Exposure::Writable => rules.push((path, "allow file-read-data file-write*")),
            Exposure::Private(source) => {
                rules.extend([
                    (&**path, "deny file-read-data file-write*"),
                    (source, "allow file-read-data file-write*"),
                ]);
            }
            Exposure::StandIn(_) | Exposure::Hidden => rules.push((path, "deny file-read-data file-write*")),
        }
    }
    rules.extend(
        policy
            .closed
            .iter()
            .filter(|path| !policy.reopened.contains(*path))
            .map(|path| (&**path, "deny file-read-data")),
    );
    rules.push((shim, "allow file-read-data"));
    rules.sort_by_key(|(path, _)| path.iter().count());

    let mut profile = BASE.to_owned();
    for (path, rule) in rules {
        _ = writeln!(profile, "({rule} (subpath {}))", quoted(path));
    }
    // Closed folders can still be listed, as on Linux. A rule goes by path, so no folder above one may be renamed.
    profile.push_str("(allow file-read-data (vnode-type DIRECTORY))\n");
    let guarded = policy.exposures.keys().flat_map(|path| path.ancestors());
    for folder in guarded.collect::<std::collections::BTreeSet<_>>() {
        _ = writeln!(profile, "(deny file-write-unlink (literal {}))", quoted(folder));
    }
    for path in &policy.sockets {
        let reached = if let Exposure::Private(source) = policy.exposure(path) { source } else { path.clone() };
        _ = writeln!(profile, "(allow network-bind network-outbound (subpath {}))", quoted(&reached));
    }
    if has_network {
        profile.push_str("(allow network-bind network-inbound (local ip \"localhost:*\"))\n");
        _ = writeln!(profile, "(allow network-outbound (remote ip \"localhost:{PROXY_PORT}\"))");
    }
    profile
}

fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deeper_rules_come_later_and_a_name_stays_text() {
        let mut policy = Policy::default();
        policy.set(Path::new("/Users/me"), Exposure::Private("/Users/me/.local/homes/app".into()));
        policy.set(Path::new("/Users/me/a \")(allow default"), Exposure::Writable);
        policy.set(Path::new("/Users/me/app/.env"), Exposure::Hidden);
        policy.set(Path::new("/Users/me/app"), Exposure::Writable);
        let profile = profile(&policy, true, Path::new("/opt/cube-hook"));

        let place = |rule: &str| profile.find(rule).unwrap_or_else(|| panic!("{rule} is not in {profile}"));
        let home = place(r#"(deny file-read-data file-write* (subpath "/Users/me"))"#);
        let project = place(r#"(allow file-read-data file-write* (subpath "/Users/me/app"))"#);
        let secret = place(r#"(deny file-read-data file-write* (subpath "/Users/me/app/.env"))"#);
        assert!(home < project && project < secret);
        place(r#"(subpath "/Users/me/a \")(allow default"))"#);
        assert_eq!(profile.matches("network-outbound").count(), 1);
    }
}
