#!/usr/bin/env bash
# Fuzzes one of the targets in src/fuzz with libFuzzer. An input that fails goes to tests/fixtures/fuzz, and is a test.
#
#   fuzz.sh shell|rules|screen|keys|text|settings [SECONDS] [libFuzzer's flags]
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/require.sh build fuzz

name=${1:?name a target}
work=${CARGO_TARGET_DIR:-target}/fuzz
corpus=$work/corpus/$name
host=$(rustc --print host-tuple)

# Naming the host keeps the flags away from build scripts. A panic aborts, so that none is caught and hidden.
coverage=(level=4 inline-8bit-counters pc-table trace-compares)
RUSTFLAGS="--cfg fuzzing -Copt-level=1 -Cpanic=abort -Cpasses=sancov-module ${coverage[*]/#/-Cllvm-args=-sanitizer-coverage-}" \
    cargo rustc --locked --no-default-features --lib --crate-type staticlib --target "$host" --target-dir "$work"
clang -fsanitize=fuzzer "$work/$host/debug/libcube.a" -Wl,--gc-sections -o "$work/fuzzer"

if [[ ! -d $corpus ]]; then
    mkdir -p "$corpus"
    case $name in
        shell)
            sed 's/^ *- //; s/.*: \[//' rules/programs/* src/shell/tests/examples/* | tr , '\n' | split -a 4 -l 1 - "$corpus/"
            ;;
        rules) cp rules/default.yaml rules/packs/* "$corpus" ;;
        screen | keys) cat tests/fixtures/terminal/*.raw | split -a 4 -b 200 - "$corpus/" ;;
        text) split -a 4 -l 1 src/text/mask/tests.rs "$corpus/" ;;
        settings)
            cp themes/* tests/fixtures/costs/* "$corpus"
            grep -E '^(\[[a-z._]+\]|[a-z_]+ = )' docs/configuration.md | split -l 8 - "$corpus/"
            ;;
    esac
fi

# As much stack as the server's threads have.
ulimit -s 65520
CUBE_FUZZ=$name "$work/fuzzer" -max_total_time="${2:-300}" -max_len=2048 -timeout=10 \
    -exact_artifact_path="tests/fixtures/fuzz/new.$name" "${@:3}" "$corpus"
