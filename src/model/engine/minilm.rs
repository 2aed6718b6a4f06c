//! Keeps an intact copy of all-MiniLM-L6-v2 on disk, converted from its publisher's safetensors.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use safetensors::SafeTensors;

use super::download::{Download, has_checksum};
use super::{Gguf, ModelState, Report};
use crate::config::create_private_folder;

pub const WIDTH: usize = 384;
const LAYERS: u32 = 6;
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(100);

pub const TENSORS: Download = Download {
    repository: "sentence-transformers/all-MiniLM-L6-v2",
    revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    name: "model.safetensors",
    bytes: 90_868_376,
    sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
};
pub const VOCABULARY: Download = Download {
    name: "vocab.txt",
    bytes: 231_508,
    sha256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
    ..TENSORS
};
const CONVERTED_SHA256: &str = "972a46c22197b1b3160d3c6232af6cd6fe732d4b44d3a6391f353af5b76b62bf";

pub fn is_intact(file: &Path) -> bool {
    fs::read(file).is_ok_and(|contents| has_checksum(&contents, CONVERTED_SHA256))
}

/// Makes the file if it is missing or damaged, and says whether it had to.
pub fn fetch(file: &Path, report: Report) -> Result<bool> {
    if is_intact(file) {
        return Ok(false);
    }
    if file.exists() {
        make(file, report).context("damaged file: cannot fetch it again")?;
    } else {
        make(file, report)?;
    }
    Ok(true)
}

fn make(file: &Path, report: Report) -> Result<()> {
    let fetching = |percent| report(ModelState::Fetching { percent });
    let _lock = wait_for_lock(file, &|| fetching(0))?;
    // Whoever held the lock may have made the file meanwhile.
    if is_intact(file) {
        return report(ModelState::Loading);
    }
    let parts = file.with_extension("download");
    create_private_folder(&parts)?;
    let vocabulary = VOCABULARY.fetch(&parts, &|_| fetching(0))?;
    let tensors = TENSORS.fetch(&parts, &fetching)?;
    report(ModelState::Loading)?;
    let converted = convert(&tensors, str::from_utf8(&vocabulary)?)?;
    // The draft lies among the parts, so whatever an interruption leaves goes with them next time.
    let draft = parts.join("converted");
    fs::write(&draft, &converted).with_context(|| format!("cannot write {}", draft.display()))?;
    ensure!(is_intact(&draft), "bad conversion: the result does not match its checksum");
    fs::rename(&draft, file).with_context(|| format!("cannot write {}", file.display()))?;
    fs::remove_dir_all(&parts)?;
    Ok(())
}

/// A server and `cube model pull` may both want the file at once.
fn wait_for_lock(file: &Path, still_wanted: &dyn Fn() -> Result<()>) -> Result<File> {
    let folder = file.parent().context("a file needs a folder")?;
    create_private_folder(folder)?;
    let path = file.with_extension("lock");
    let lock = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::WouldBlock) => still_wanted()?,
            Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the model's folder"),
        }
        thread::sleep(LOCK_POLL_INTERVAL);
    }
}

fn convert(tensors: &[u8], vocabulary: &str) -> Result<Vec<u8>> {
    let mut gguf = Gguf::default();
    describe_model(&mut gguf);
    let tokens: Vec<String> = vocabulary.lines().map(respell_token).collect();
    gguf.vocabulary(&tokens, is_control_token);
    copy_tensors(&SafeTensors::deserialize(tensors)?, &mut gguf)?;
    Ok(gguf.finish())
}

fn describe_model(gguf: &mut Gguf) {
    gguf.text("general.architecture", "bert");
    gguf.integer("bert.context_length", 512);
    gguf.integer("bert.embedding_length", WIDTH as u32);
    gguf.integer("bert.feed_forward_length", 4 * WIDTH as u32);
    gguf.integer("bert.block_count", LAYERS);
    gguf.integer("bert.attention.head_count", 12);
    gguf.float("bert.attention.layer_norm_epsilon", 1e-12);
    gguf.switch("bert.attention.causal", false);
    gguf.text("tokenizer.ggml.model", "bert");
    gguf.integer("tokenizer.ggml.token_type_count", 2);
}

fn is_control_token(token: &str) -> bool {
    token.starts_with('[') && token.ends_with(']')
}

/// WordPiece marks the pieces that continue a word; llama.cpp marks those that start one.
fn respell_token(token: &str) -> String {
    match token.strip_prefix("##") {
        Some(rest) => rest.to_owned(),
        None if is_control_token(token) => token.to_owned(),
        None => format!("▁{token}"),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Precision {
    Full,
    QuantisedIfMatrix,
}

fn copy_tensors(tensors: &SafeTensors, gguf: &mut Gguf) -> Result<()> {
    let mut copy = |from: &str, to: &str, precision: Precision| -> Result<()> {
        let tensor = tensors.tensor(from)?;
        let (encoded_values, _) = tensor.data().as_chunks();
        let values: Vec<f32> = encoded_values.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        let is_matrix = tensor.shape().len() == 2;
        let quantise = is_matrix && precision == Precision::QuantisedIfMatrix;
        gguf.tensor(to, tensor.shape(), &values, quantise);
        Ok(())
    };
    copy("embeddings.word_embeddings.weight", "token_embd.weight", Precision::QuantisedIfMatrix)?;
    copy("embeddings.position_embeddings.weight", "position_embd.weight", Precision::Full)?;
    copy("embeddings.token_type_embeddings.weight", "token_types.weight", Precision::Full)?;
    for part in ["weight", "bias"] {
        copy(&format!("embeddings.LayerNorm.{part}"), &format!("token_embd_norm.{part}"), Precision::Full)?;
        for layer in 0..LAYERS {
            for (published_name, gguf_name) in LAYER_NAMES {
                let from = format!("encoder.layer.{layer}.{published_name}.{part}");
                let to = format!("blk.{layer}.{gguf_name}.{part}");
                copy(&from, &to, Precision::QuantisedIfMatrix)?;
            }
        }
    }
    Ok(())
}

/// What the publisher and llama.cpp call each tensor of a layer.
const LAYER_NAMES: [(&str, &str); 8] = [
    ("attention.self.query", "attn_q"),
    ("attention.self.key", "attn_k"),
    ("attention.self.value", "attn_v"),
    ("attention.output.dense", "attn_output"),
    ("attention.output.LayerNorm", "attn_output_norm"),
    ("intermediate.dense", "ffn_up"),
    ("output.dense", "ffn_down"),
    ("output.LayerNorm", "layer_output_norm"),
];
