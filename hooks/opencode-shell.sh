#!/bin/sh
# cube's plugin makes this OpenCode's shell. It hands the commands of the bash tool to cube.
# shellcheck disable=SC2288 # cube fills this line in.
%RESTORE%
shell=%SHELL%
# A command that the user types after a `!` comes with more flags.
if [ $# != 2 ] || [ "$1" != -c ]; then exec "$shell" "$@"; fi
exec %SHIM% --shell %SOCKET% %PANE% "$shell" "$2" "$2"
