//! The benchmarks: `cargo bench --bench cube -- [--quick] [NAME...]`. `docs/performance.md` gives their methods.

mod audit;
mod confine;
mod crowd;
mod figures;
mod hook;
#[cfg(target_os = "linux")]
mod hosts;
mod load;
mod multiplexer;
mod stopwatch;
#[allow(dead_code, unused_imports, reason = "the black-box tests use the rest")]
#[path = "../../tests/blackbox/support/mod.rs"]
mod support;
mod undo;
mod usage;

use std::process::ExitCode;

pub use figures::Scale;

type Benchmark = (&'static str, fn(Scale));

const BENCHMARKS: &[Benchmark] = &[
    ("multiplexer", multiplexer::run),
    ("crowd", crowd::run),
    #[cfg(target_os = "linux")]
    ("hosts", hosts::run),
    ("hook", hook::run),
    ("limits", hook::limits),
    ("undo", undo::run),
    ("confine", confine::run),
    ("load", load::run),
    ("audit", audit::run),
];

fn main() -> ExitCode {
    let (flags, wanted): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with('-'));
    let names: Vec<_> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("No benchmark is named {unknown}. There are: {}", names.join(", "));
        return ExitCode::FAILURE;
    }
    let scale = Scale { quick: cfg!(debug_assertions) || flags.iter().any(|flag| flag == "--quick") };
    if scale.quick {
        println!("Small sizes: this shows that the benchmarks work, and its figures mean little.");
    }
    for (name, run) in BENCHMARKS {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("\n## {name}");
            run(scale);
        }
    }
    ExitCode::SUCCESS
}
