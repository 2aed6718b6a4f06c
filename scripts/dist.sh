#!/usr/bin/env bash
# Builds an archive for this machine's platform in dist/, with a checksum beside it. See docs/install.md.
set -euo pipefail
cd "$(dirname "$0")/.."

# Not through cargo.sh, since an archive must never fall back to a build without the model.
scripts/require.sh build model dist

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The builder's own flags could tie the programs to this processor. The empty value overrides cargo's configuration too.
export CARGO_ENCODED_RUSTFLAGS=
unset CFLAGS CXXFLAGS LDFLAGS "${!GGML_@}"
# Otherwise the C and C++ code would need a macOS as new as the builder's.
[[ $(uname) != Darwin ]] || export MACOSX_DEPLOYMENT_TARGET=13.0

# Prints the shared libraries of a program that a plain system may lack.
unusual_libraries() {
    if [[ $(uname) == Darwin ]]; then
        otool -L "$1" | awk 'NR > 1 && $1 !~ "^/(usr/lib|System)/" { print $1 }'
    else
        objdump -p "$1" | awk '$1 == "NEEDED" && $2 !~ /^(lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+)\.so|ld-linux)/ { print $2 }'
    fi
}

# Runs the packed cube, away from the builder's own settings.
cube() {
    env -i HOME="$work" "$root/bin/cube" "$@"
}

# Saves standard input at a path in the archive.
save() {
    mkdir -p "$(dirname "$root/$1")"
    cat >"$root/$1"
}

# Most licences ask that their text go with a binary. The search is deep, to find those of bundled C libraries too.
third_party_licences() {
    echo "cube is built from these crates, each under its own licence."
    jq -r --slurpfile built "$work/built.json" '
        ($built | map(.package_id) | unique) as $used
        | .packages[] | select(.source and (.id | IN($used[])))
        | [(.manifest_path | rtrimstr("/Cargo.toml")), "\(.name) \(.version) (\(.license)) \(.repository // "")"] | @tsv
    ' "$work/metadata.json" | while IFS=$'\t' read -r folder title; do
        printf '\n======== %s\n' "$title"
        find "$folder" -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'copyright*' -o -iname 'notice*' \) \
            ! -name '*.rs' ! -name '*.cmake' | sort | while read -r file; do
            printf '\n-------- %s\n\n' "${file#"$folder"/}"
            cat "$file"
        done
    done
}

host=$(rustc --print host-tuple)
cargo build --locked --release --message-format json-render-diagnostics >"$work/built.json"
cargo metadata --locked --format-version 1 --filter-platform "$host" >"$work/metadata.json"
version=$(jq -r '.resolve.root as $root | .packages[] | select(.id == $root) | .version' "$work/metadata.json")

# The metadata for `cargo binstall` in Cargo.toml expects this name and layout.
name=cube-$version-$host
root=$work/$name
mkdir -p "$root/bin" "$root/share/doc/cube" dist
for program in cube cube-hook; do
    built=$(jq -r --arg name "$program" 'select(.target.name == $name) | .executable // empty' "$work/built.json")
    unusual=$(unusual_libraries "$built")
    if [[ -n $unusual ]]; then
        echo "$program needs libraries that other machines may lack: $unusual" >&2
        exit 1
    fi
    cp "$built" "$root/bin"
done

cube man | save share/man/man1/cube.1
cube completions bash | save share/bash-completion/completions/cube
cube completions zsh | save share/zsh/site-functions/_cube
cube completions fish | save share/fish/vendor_completions.d/cube.fish
third_party_licences | save share/doc/cube/THIRD-PARTY-LICENSES
cp -R README.md CHANGELOG.md LICENSE docs screenshots "$root/share/doc/cube"

# Neither the builder's account nor its umask should reach the machine that unpacks this.
chmod -R u=rwX,go=rX "$root"
anonymous=(--owner 0 --group 0)
[[ $(tar --version) != bsdtar* ]] || anonymous=(--uid 0 --gid 0 --no-xattrs)
COPYFILE_DISABLE=1 tar -czf "dist/$name.tar.gz" "${anonymous[@]}" --numeric-owner -C "$work" "$name"
(
    cd dist
    if command -v sha256sum >/dev/null; then sha256sum "$name.tar.gz"; else shasum -a 256 "$name.tar.gz"; fi
) >"dist/$name.tar.gz.sha256"

echo "Made dist/$name.tar.gz"
if [[ $host == *-linux-gnu ]]; then
    echo "It needs $(objdump -p "$root"/bin/* | grep -o 'GLIBC_[0-9][0-9.]*' | sort -V | tail -n 1 | sed 's/GLIBC_/glibc /') or later."
fi
