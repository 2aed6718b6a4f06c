//! Coverage-guided fuzzing of the parsers, through `scripts/fuzz.sh`. What it has found runs as a test.

mod commands;
mod screens;
mod texts;

/// Panics if the input shows a fault.
type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 6] = [
    ("shell", commands::shell),
    ("rules", commands::rules),
    ("screen", screens::screen),
    ("keys", screens::keys),
    ("text", texts::text),
    ("settings", texts::settings),
];

/// libFuzzer's entry. `CUBE_FUZZ` names the target.
///
/// # Safety
/// `data` points to `size` bytes.
#[cfg_attr(fuzzing, unsafe(export_name = "LLVMFuzzerTestOneInput"))]
#[cfg_attr(not(fuzzing), expect(dead_code))]
unsafe extern "C" fn fuzz_one(data: *const u8, size: usize) -> i32 {
    static TARGET: std::sync::LazyLock<Target> = std::sync::LazyLock::new(|| {
        let wanted = std::env::var("CUBE_FUZZ").unwrap_or_default();
        TARGETS.into_iter().find(|(name, _)| *name == wanted).expect("CUBE_FUZZ names a target").1
    });
    // SAFETY: the caller vouches for it.
    TARGET(unsafe { std::slice::from_raw_parts(data, size) });
    0
}

#[test]
fn what_fuzzing_found_stays_mended() {
    let found = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/fuzz");
    let files: Vec<_> = std::fs::read_dir(found).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    for file in files {
        println!("{}", file.display());
        let (_, target) = TARGETS.into_iter().find(|(name, _)| file.extension().is_some_and(|it| it == *name)).unwrap();
        crate::rulebook::on_large_stack(|| target(&std::fs::read(&file).unwrap()));
    }
}
