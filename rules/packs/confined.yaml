# Runs every command inside the project's walls, unasked. Switching it on switches on the pack `edits` too.
#
# A command still asks if its text shows that it reaches outside the walls, or if it has git throw work away.
rules:
  - name: Confined commands
    action: confine
    tool: Bash
    reason: runs confined
