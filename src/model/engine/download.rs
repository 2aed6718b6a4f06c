//! Fetches one pinned file from Hugging Face, and carries on where an interrupted fetch stopped.

use std::env;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use crate::platform::proxy;

const PATIENCE: Option<Duration> = Some(Duration::from_secs(30));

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
        let cannot_write = || format!("cannot write {}", path.display());
        let mut file = File::options().create(true).append(true).open(&path).with_context(cannot_write)?;
        let mut held = file.metadata()?.len();
        if held < self.bytes {
            let response = self.request(held)?;
            if response.status() != 206 {
                file.set_len(0).with_context(cannot_write)?;
                held = 0;
            }
            let mut body = response.into_body().into_reader().take(self.bytes - held);
            let mut buffer = vec![0; 1 << 16];
            while held < self.bytes {
                on_percent((held * 100 / self.bytes) as u8)?;
                let count = body.read(&mut buffer).context("download interrupted")?;
                if count == 0 {
                    break;
                }
                file.write_all(&buffer[..count]).with_context(cannot_write)?;
                held += count as u64;
            }
        }
        let contents = fs::read(&path)?;
        if !has_checksum(&contents, self.sha256) {
            fs::remove_file(&path)?;
            bail!("bad download: {} does not match its checksum", self.name);
        }
        Ok(contents)
    }

    fn request(&self, from: u64) -> Result<ureq::http::Response<ureq::Body>> {
        let endpoint = env::var("HF_ENDPOINT").ok().filter(|endpoint| !endpoint.is_empty());
        let endpoint = endpoint.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
        let agent = ureq::Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .proxy(proxy::for_address(endpoint))
            .http_status_as_error(false)
            .timeout_resolve(PATIENCE)
            .timeout_connect(PATIENCE)
            .timeout_per_read(PATIENCE)
            .build()
            .new_agent();
        let mut request = agent.get(format!("{endpoint}/{}/resolve/{}/{}", self.repository, self.revision, self.name));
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

pub fn has_checksum(contents: &[u8], sha256: &str) -> bool {
    hex::encode(Sha256::digest(contents)) == sha256
}
