//! Signed answers: the key never travels, and each signature works once.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use axum::http::{HeaderMap, StatusCode};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::guard::header_text;
use super::refusal::Refusal;
use crate::config::{Paths, write_atomically};

pub const SIGNATURE_HEADER: &str = "X-Cube-Signature";
pub const TIMESTAMP_HEADER: &str = "X-Cube-Timestamp";
/// How far a signature's timestamp may be from the server's clock.
const WINDOW_SECONDS: u64 = 60;
/// It is twice the window, so that no signature is forgotten between the check of its age and the check of its reuse.
const REMEMBER_SECONDS: i64 = 2 * WINDOW_SECONDS as i64;
const STORED_VERSION: u32 = 1;

pub struct Signature {
    /// Unix time.
    seconds: i64,
    digest: Vec<u8>,
}

impl Signature {
    pub fn parse(headers: &HeaderMap) -> Result<Self, Refusal> {
        let seconds = header_text(headers, TIMESTAMP_HEADER).and_then(|value| value.parse().ok());
        let digest = header_text(headers, SIGNATURE_HEADER).and_then(|value| hex::decode(value).ok());
        let (Some(seconds), Some(digest)) = (seconds, digest) else {
            let why = format!("an answer needs {TIMESTAMP_HEADER} in Unix seconds, and {SIGNATURE_HEADER} in hex");
            return Err(Refusal::unauthorized(why));
        };
        Ok(Self { seconds, digest })
    }

    pub fn verify(&self, key: &str, body: &[u8], now: Timestamp) -> Result<(), Refusal> {
        let mut mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).map_err(anyhow::Error::from)?;
        mac.update(format!("{}.", self.seconds).as_bytes());
        mac.update(body);
        if mac.verify_slice(&self.digest).is_err() {
            return Err(Refusal::unauthorized("sign `TIMESTAMP.BODY` with the key of `cube http token answer`"));
        }
        if self.seconds.abs_diff(now.as_second()) > WINDOW_SECONDS {
            return Err(Refusal::unauthorized(format!("the timestamp is more than {WINDOW_SECONDS} s from now")));
        }
        Ok(())
    }
}

/// The signatures that were used and are still fresh. They are on disk, so that a restart revives none.
pub struct SpentSignatures {
    file: Mutex<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// Each digest with its timestamp.
    spent: BTreeMap<String, i64>,
}

impl SpentSignatures {
    pub fn new(paths: &Paths) -> Self {
        Self { file: Mutex::new(paths.state.join("http-signatures.json")) }
    }

    /// Records that the signature has been used. Fails if it had been already.
    pub fn spend(&self, signature: &Signature, now: Timestamp) -> Result<(), Refusal> {
        let file = self.file.lock();
        let stored = fs::read(&*file).ok().and_then(|bytes| serde_json::from_slice::<Stored>(&bytes).ok());
        let mut spent = stored.unwrap_or_default().spent;
        let earlier_use = spent.insert(hex::encode(&signature.digest), signature.seconds);
        if earlier_use.is_some() {
            return Err(Refusal::new(StatusCode::CONFLICT, "this signature has been used before"));
        }
        spent.retain(|_, seconds| now.as_second() - *seconds <= REMEMBER_SECONDS);
        let stored = serde_json::to_vec(&Stored { version: STORED_VERSION, spent }).map_err(anyhow::Error::from)?;
        Ok(write_atomically(&file, stored)?)
    }
}
