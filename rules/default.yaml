# The rules that are always on, unless a user's own file names them under `disabled` or `exceptions`.
# A denial's reason is read by the agent, so it says what to do instead.
rules:
  - name: wipe
    action: deny
    guard: wipe
    reason: >-
      This would wipe {subject}, or change the owner or mode of all that is in it.
      Name only the files or folders that you mean, inside the project. If it really must be done, ask your user to do it.

  - name: main-branch
    action: deny
    guard: main-branch
    reason: >-
      This would overwrite or delete the branch {subject}, and with it other people's work.
      Push to another branch and open a pull request, or undo a commit with `git revert`.

  - name: run-download
    action: deny
    guard: run-download
    reason: >-
      This would run a download that nobody has read ({subject}).
      Save it to a file, read the file, and then run it as a command of its own; or use a package manager.

  - name: drive-cube
    action: deny
    guard: drive-cube
    reason: >-
      Only a person may answer cube's requests, change its rules or type into its sessions.
      Tell your user what you need and why, and wait for their answer.

  - name: secrets
    action: ask
    guard: secrets
    reason: "may expose a secret: {subject}"

  - name: settings
    action: ask
    guard: settings
    reason: "changes settings or hooks that decide what runs: {subject}"

  - name: loss
    action: ask
    guard: loss
    reason: "would destroy what cannot be brought back: {subject}"

  - name: promptcode-expert
    action: ask
    tool: Bash
    command:
      - promptcode expert
      - npx promptcode* expert
      - bunx promptcode* expert
    cost:
      models: [o3-pro, "*opus-4*", "*-pro", "*-pro-*"]
    reason: a person approves what costs money
