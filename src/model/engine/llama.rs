//! Starts llama.cpp, once and only on a processor that can run it.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use llama_cpp_2::token::LlamaToken;

static BACKEND: LazyLock<LlamaBackend> = LazyLock::new(|| {
    let mut backend = LlamaBackend::init().expect("nothing else starts llama.cpp");
    backend.void_logs();
    backend
});

/// What a text is, which decides whether special tokens are added to it and whether they are read in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TextKind {
    /// Ordinary text in the middle of an input.
    Plain,
    /// Ordinary text that is an input by itself.
    WholeInput,
    /// The start of a prompt that a chat template made.
    TemplateStart,
    /// A later part of such a prompt.
    TemplateRest,
}

pub struct Weights {
    pub(super) model: LlamaModel,
}

impl Weights {
    /// The file must have passed its checksum or its trial: llama.cpp aborts on some faults.
    pub fn load(file: &Path) -> Result<Self> {
        check_processor()?;
        ensure!(file.is_file(), "no such file: {}", file.display());
        // A mapped file that is cut short later would end the server with SIGBUS.
        let settings = LlamaModelParams::default().with_use_mmap(false).with_n_gpu_layers(0);
        let loaded = LlamaModel::load_from_file(&BACKEND, file, &settings);
        let model = loaded.ok().context("it is damaged, or not a GGUF model that llama.cpp knows")?;
        Ok(Self { model })
    }

    pub(super) fn tokenize(&self, text: &str, kind: TextKind) -> Vec<LlamaToken> {
        let add_special = matches!(kind, TextKind::WholeInput | TextKind::TemplateStart);
        let parse_special = matches!(kind, TextKind::TemplateStart | TextKind::TemplateRest);
        self.model.vocab().tokenize(text.as_bytes(), add_special, parse_special)
    }

    pub(super) fn bytes(&self) -> u64 {
        self.model.size()
    }

    /// The context runs on one thread. With more, a guess waits for whichever of them a busy machine holds up.
    pub(super) fn context(&self, tokens: usize, settings: LlamaContextParams) -> Result<LlamaContext<'_>> {
        let settings = settings.with_n_ctx(NonZeroU32::new(tokens as u32)).with_n_threads(1).with_n_threads_batch(1);
        self.model.new_context(&BACKEND, settings).context("llama.cpp cannot run it")
    }
}

/// llama.cpp is compiled for these instructions, and would die on the first that is missing.
pub fn check_processor() -> Result<()> {
    #[cfg(target_arch = "x86_64")]
    {
        use std::is_x86_feature_detected as has;
        let has_all = has!("avx2") && has!("fma") && has!("f16c") && has!("bmi2");
        ensure!(has_all, "no AVX2: this processor cannot run it");
    }
    Ok(())
}

/// Lets the calling thread yield to the user's work, though not so far that a build starves it.
pub fn lower_priority() {
    #[cfg(target_os = "linux")]
    const NICENESS: libc::c_int = 5;
    // SAFETY: neither call takes a pointer, and each changes only the calling thread.
    unsafe {
        #[cfg(target_os = "linux")]
        libc::nice(NICENESS);
        #[cfg(target_os = "macos")]
        libc::pthread_set_qos_class_self_np(libc::qos_class_t::QOS_CLASS_UTILITY, 0);
    }
}
