#!/bin/sh
# A pane's shell finds this first on its PATH, under an agent's name. It starts that agent with cube's hooks.
shim=%SHIM%
socket=%SOCKET%
# Inside the walls both are out of sight, and the call that runs this has been judged as a whole.
if [ ! -e "$shim" ] && [ ! -e "$socket" ]; then
    PATH=$(printf '%s\n' "$PATH" | tr : '\n' | grep -v '/%FOLDER%/*$' | paste -s -d : -)
    exec %AGENT% "$@"
fi
exec "$shim" --socket "$socket" --pane "$CUBE_PANE" --agent %AGENT% --launch "$@"
