//! What the judge and Telegram share in reaching an outside service: its credential's file, and an HTTP client.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use crate::config::{Paths, parse, write_atomically};
use crate::platform::proxy;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// A file under [`Paths::tokens`].
pub struct TokenFile(pub &'static str);

impl TokenFile {
    pub fn path(&self, paths: &Paths) -> PathBuf {
        paths.tokens().join(self.0)
    }

    pub fn read(&self, paths: &Paths) -> Result<Option<String>> {
        let Some(text) = parse::read(&self.path(paths))? else { return Ok(None) };
        let token = text.trim_start_matches(BYTE_ORDER_MARK).trim();
        if token.is_empty() {
            return Ok(None);
        }
        Ok(Some(token.to_owned()))
    }

    pub fn write(&self, paths: &Paths, contents: &str) -> Result<()> {
        write_atomically(&self.path(paths), format!("{contents}\n"))
    }

    /// Returns whether there was one.
    pub fn remove(&self, paths: &Paths) -> Result<bool> {
        let file = self.path(paths);
        match fs::remove_file(&file) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error).with_context(|| format!("cannot remove {}", file.display())),
        }
    }
}

/// A client that carries a credential to the address in `setting`: never in the clear, and never on to another host.
pub fn client(setting: &str, url: &str, timeout: Duration) -> Result<Agent> {
    let address: Uri = url.parse().with_context(|| format!("`{setting}` is not an address"))?;
    let host = address.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
    let is_encrypted = address.scheme_str() == Some("https");
    let is_local_http = is_local && address.scheme_str() == Some("http");
    ensure!(is_encrypted || is_local_http, "`{setting}` must start with https://, unless it is on this machine");

    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let proxy = if is_local { None } else { proxy::for_address(url) };
    let config = Agent::config_builder()
        .tls_config(tls)
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("cube/", env!("CARGO_PKG_VERSION")))
        .proxy(proxy)
        .timeout_global(Some(timeout));
    Ok(config.build().new_agent())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_leaves_the_machine_only_over_tls() {
        let accepted = |url| client("api_url", url, Duration::ZERO).is_ok();
        assert!(
            ["https://api.example", "http://127.0.0.1:81", "http://[::1]:81", "http://localhost"].map(accepted)
                == [true; 4]
        );
        assert!(["http://api.example", "http://127.0.0.1.example", "api.example", ""].map(accepted) == [false; 4]);
    }
}
