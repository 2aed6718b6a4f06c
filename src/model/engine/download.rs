//! Fetches one pinned file from Hugging Face, and carries on where an interrupted fetch stopped.

use std::env;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};
use ureq::http::StatusCode;
use ureq::tls::{RootCerts, TlsConfig};

use crate::platform::proxy;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
/// How long resolving, connecting and each read may take.
const TIMEOUT: Duration = Duration::from_secs(30);
const BUFFER_BYTES: usize = 64 << 10;

pub struct Download {
    pub repository: &'static str,
    pub revision: &'static str,
    pub name: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

impl Download {
    /// The file's checked contents. They are also kept in `folder`, which the caller must have to itself.
    pub fn fetch(&self, folder: &Path, on_percent: &dyn Fn(u8) -> Result<()>) -> Result<Vec<u8>> {
        let path = folder.join(self.name);
        self.complete(&path, on_percent)?;
        let contents = fs::read(&path)?;
        if !has_checksum(&contents, self.sha256) {
            fs::remove_file(&path)?;
            bail!("bad download: {} does not match its checksum", self.name);
        }
        Ok(contents)
    }

    /// Appends to the file at `path` whatever it still lacks.
    fn complete(&self, path: &Path, on_percent: &dyn Fn(u8) -> Result<()>) -> Result<()> {
        let cannot_write = || format!("cannot write {}", path.display());
        let mut file = File::options().create(true).append(true).open(path).with_context(cannot_write)?;
        let mut saved_bytes = file.metadata()?.len();
        if saved_bytes >= self.bytes {
            return Ok(());
        }
        let response = self.request(saved_bytes)?;
        let starts_from_beginning = response.status() != StatusCode::PARTIAL_CONTENT;
        if starts_from_beginning {
            file.set_len(0).with_context(cannot_write)?;
            saved_bytes = 0;
        }
        let mut body = response.into_body().into_reader().take(self.bytes - saved_bytes);
        let mut buffer = vec![0; BUFFER_BYTES];
        while saved_bytes < self.bytes {
            let percent = saved_bytes * 100 / self.bytes;
            on_percent(percent as u8)?;
            let count = body.read(&mut buffer).context("download interrupted")?;
            if count == 0 {
                break;
            }
            file.write_all(&buffer[..count]).with_context(cannot_write)?;
            saved_bytes += count as u64;
        }
        Ok(())
    }

    /// Asks for the file from the byte at `from`.
    fn request(&self, from: u64) -> Result<ureq::http::Response<ureq::Body>> {
        let mirror = env::var("HF_ENDPOINT").unwrap_or_default();
        let endpoint = if mirror.is_empty() { DEFAULT_ENDPOINT } else { mirror.trim_end_matches('/') };
        let address = format!("{endpoint}/{}/resolve/{}/{}", self.repository, self.revision, self.name);
        let mut request = http_client(endpoint).get(address);
        if from > 0 {
            request = request.header("Range", format!("bytes={from}-"));
        }
        // A mirror's address may hold a password, and errors reach the sidebar and the log.
        let host = endpoint.rsplit('@').next().unwrap_or_default();
        let response = request.call().with_context(|| format!("offline: cannot reach {host}"))?;
        ensure!(response.status().is_success(), "download refused: {host} answered {}", response.status());
        Ok(response)
    }
}

fn http_client(endpoint: &str) -> ureq::Agent {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    ureq::Agent::config_builder()
        .tls_config(tls)
        .proxy(proxy::for_address(endpoint))
        .http_status_as_error(false)
        .timeout_resolve(Some(TIMEOUT))
        .timeout_connect(Some(TIMEOUT))
        .timeout_per_read(Some(TIMEOUT))
        .build()
        .new_agent()
}

pub fn has_checksum(contents: &[u8], sha256: &str) -> bool {
    hex::encode(Sha256::digest(contents)) == sha256
}
