//! A real `sshd` on loopback, which lets one scratch key into one scratch home.

use std::env;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};

use super::{Running, Sandbox, eventually, process};

const USER: &str = "dev";
const USER_ID: &str = "1000";

pub struct Sshd {
    pub port: u16,
    folder: PathBuf,
    running: Running,
}

fn program() -> PathBuf {
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools/openssh/bin");
    let folders =
        env::split_paths(&env::var_os("PATH").unwrap()).chain(["/usr/sbin".into(), tools]).collect::<Vec<_>>();
    let found = folders.into_iter().map(|folder| folder.join("sshd")).find(|program| program.exists());
    found.expect("sshd is missing; `scripts/require.sh test` installs it")
}

impl Sshd {
    /// A login gets the sandbox's environment.
    pub fn start(host: &Sandbox) -> Self {
        let folder = host.root.join("sshd");
        let file = |name: &str, text: String| host.write(folder.join(name), text);
        // In a namespace with these accounts, it is an ordinary user's, and can find no real home.
        let users = file("passwd", format!("{USER}:x:{USER_ID}:{USER_ID}::{}:/bin/sh\n", host.home.display()));
        let groups = file("group", format!("{USER}:x:{USER_ID}:\n"));
        for key in ["host_key", "user_key"] {
            let mut keygen = host.command("ssh-keygen");
            keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(folder.join(key));
            Running::start(&mut keygen, "").finish().success();
        }
        let environment = host.command("true");
        let variables = environment.get_envs().filter(|(name, _)| *name != "TERM");
        let variables: Vec<_> =
            variables.map(|(name, value)| format!("\"{}={}\"", name.display(), value.unwrap().display())).collect();
        let settings = format!(
            "ListenAddress 127.0.0.1\nHostKey {0}/host_key\nAuthorizedKeysFile {0}/user_key.pub\nPidFile none\n\
             StrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPrintMotd no\nSetEnv {1}\n",
            folder.display(),
            variables.join(" ")
        );
        let settings = file("sshd_config", settings);

        loop {
            let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            let mut sshd = host.command("bwrap");
            sshd.args(["--dev-bind", "/", "/", "--unshare-user", "--uid", USER_ID, "--gid", USER_ID]);
            sshd.arg("--ro-bind").arg(&users).arg("/etc/passwd").arg("--ro-bind").arg(&groups).arg("/etc/group");
            sshd.arg(program()).args(["-D", "-e", "-p", &port.to_string(), "-f"]).arg(&settings);
            let mut running = Running::start(&mut sshd, "");
            eventually("sshd listens", || running.stderr().contains("listening") || !running.is_running());
            if running.is_running() && TcpStream::connect(("127.0.0.1", port)).is_ok() {
                return Self { port, folder, running };
            }
            assert!(running.stderr().contains("in use"), "{}", running.stderr());
        }
    }

    /// Writes a config for `ssh` in which `host` leads to this server by way of `port`, and no real file is named.
    pub fn client_config(&self, client: &Sandbox, port: u16) -> PathBuf {
        let host_key = std::fs::read_to_string(self.folder.join("host_key.pub")).unwrap();
        let known_hosts = client.write(format!("~/.ssh/known_hosts_{port}"), format!("host {host_key}"));
        let config = format!(
            "HostName 127.0.0.1\nPort {port}\nUser {USER}\nHostKeyAlias host\nIdentityFile {}/user_key\nIdentitiesOnly yes\n\
             IdentityAgent none\nUserKnownHostsFile {}\nGlobalKnownHostsFile none\nUpdateHostKeys no\n",
            self.folder.display(),
            known_hosts.display()
        );
        client.write(format!("~/.ssh/config_{port}"), config)
    }

    /// Adds this host to a cube.
    #[track_caller]
    pub fn add_to(&self, guest: &Sandbox, name: &str, port: u16) {
        let config = self.client_config(guest, port);
        guest.cube(&["host", "add", name, "host", "--", "-F", config.to_str().unwrap()]).success();
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        process::end_family(self.running.pid());
    }
}
