#!/bin/sh
# `cube install` makes this Claude Code's shell prefix, and `cube uninstall` removes it. $1 is Claude Code's script.
shim=%SHIM%
socket=%SOCKET%
[ -x "$shim" ] && exec "$shim" --wrap "$socket" "" "$1"
# With cube gone, the script runs as it is. A command that was to be confined then stops at its ticket.
case $1 in
    *'pwd -P >| '*) exec "${SHELL:-/bin/sh}" -c "$1" ;;
    *) exec /bin/sh -c "$1" ;;
esac
