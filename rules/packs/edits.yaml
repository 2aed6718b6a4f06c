# Edits inside the project. Deleting still asks, and so do secrets, settings and hooks.
rules:
  - name: Project edits
    action: allow
    tool: Write|Edit|Bash
    class: CREATE|UPDATE
    changes: ./

  - name: Project edits by command
    action: allow
    tool: Bash
    command: [mkdir, touch, cp, mv, tee, sed]
    class: CREATE|UPDATE
    changes: ./

  - name: Settings of package managers
    action: ask
    changes: ["**/.cargo/config*", "**/rust-toolchain*", "**/.yarnrc*", "**/.npmrc", "**/.pnpmfile.*"]
    reason: a package manager runs what this file names, even for a command that only reads
