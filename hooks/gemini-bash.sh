#!/bin/sh
# Gemini CLI finds this first on its PATH, as `bash`. It hands the shell tool's commands to cube, and all else to bash.
# shellcheck disable=SC2288 # cube fills this line in.
%RESTORE%
shell=%SHELL%
socket=%SOCKET%
case $GEMINI_CLI_IN_SHELL:$2 in
    1:* | *:'shopt -u promptvars'*) ;;
    # The variable shows cube's hook that this script is in use.
    *) CUBE_WRAP_SOCKET=$socket exec "$shell" "$@" ;;
esac
# Gemini runs a command in a subshell, after a line that sets a trap.
newline='
'
command=${2#*"' EXIT$newline"}
command=${command%"$newline)${newline}__code="*}
exec %SHIM% --shell "$socket" %PANE% "$shell" "$2" "$command"
