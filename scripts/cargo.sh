#!/usr/bin/env bash
# Runs a cargo subcommand once the build has its tools; without the local model if its tools cannot be installed.
set -euo pipefail
require=$(dirname "$0")/require.sh

if ! command -v cargo >/dev/null; then
    echo "cube is built with Rust, and cargo is not on the PATH. Get it from https://rustup.rs" >&2
    exit 1
fi
"$require" build
if ! "$require" walls; then
    echo "Until bubblewrap is installed, cube confines no calls and asks about them instead." >&2
fi
flags=(--locked)
if ! "$require" model; then
    echo "Building without the local model. The gate decides the same; requests only lack the model's guess." >&2
    flags+=(--no-default-features)
fi
exec cargo "$1" "${flags[@]}" "${@:2}"
