//! Lets `scripts/fuzz.sh` fuzz the parsers, guided by coverage. The inputs that once showed a fault run as a test.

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

fn target_named(wanted: &str) -> Option<Target> {
    let (_, target) = TARGETS.into_iter().find(|(name, _)| *name == wanted)?;
    Some(target)
}

/// libFuzzer calls this with each input. `CUBE_FUZZ` names the target.
///
/// # Safety
/// `data` points to `size` bytes.
#[cfg_attr(fuzzing, unsafe(export_name = "LLVMFuzzerTestOneInput"))]
#[cfg_attr(not(fuzzing), expect(dead_code))]
unsafe extern "C" fn fuzz_one(data: *const u8, size: usize) -> i32 {
    static TARGET: std::sync::LazyLock<Target> = std::sync::LazyLock::new(|| {
        let wanted = std::env::var("CUBE_FUZZ").unwrap_or_default();
        target_named(&wanted).expect("CUBE_FUZZ names a target")
    });
    // SAFETY: the caller promises that `data` points to `size` bytes.
    let input = unsafe { std::slice::from_raw_parts(data, size) };
    TARGET(input);
    0
}

#[test]
fn what_fuzzing_found_stays_mended() {
    let found = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/fuzz");
    let files: Vec<_> = std::fs::read_dir(found).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    for file in files {
        println!("{}", file.display());
        let extension = file.extension().unwrap().to_str().unwrap();
        let target = target_named(extension).unwrap();
        let input = std::fs::read(&file).unwrap();
        crate::rulebook::on_large_stack(|| target(&input));
    }
}
