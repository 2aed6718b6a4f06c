#!/usr/bin/env bash
# Runs the tests of the walls again: as an ordinary user if this is root, and as root if it is not.
set -euo pipefail
cd "$(dirname "$0")/.."

built=$(cargo test --locked --test blackbox --no-run --message-format json)
program() {
    jq -r --arg name "$1" 'select(.target.name == $name and .executable) | .executable' <<<"$built"
}

# The other user may not be able to reach the checkout.
copies=$(mktemp -d /var/tmp/cube-walls.XXXXXX)
trap 'rm -rf "$copies"' EXIT
for name in blackbox cube cube-hook; do
    cp "$(program "$name")" "$copies/$name"
done
chmod -R a+rX "$copies"

if ((EUID == 0)); then
    as_other=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
elif sudo -n true 2>/dev/null; then
    as_other=(sudo -n)
else
    echo "sudo needs a password, so this is root only in a user namespace." >&2
    as_other=(unshare --map-root-user)
fi
cd "$copies"
# The tests with Claude Code are left out, since it is installed in the checkout.
"${as_other[@]}" env -i PATH=/usr/bin:/bin CUBE_UNDER_TEST="$copies/cube" ./blackbox confine:: --skip confine::claude::
