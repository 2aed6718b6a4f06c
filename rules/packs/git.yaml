# Git inside the project that talks to no remote and deletes nothing.
# The classes leave out `git checkout -- .`, `git stash drop`, `git branch -D` and the like.
rules:
  - name: Local git
    action: allow
    tool: Bash
    class: READ|CREATE|UPDATE
    folder: ./
    unless: [-f, --force*, -C, -M, -B, --abort, --skip, --strategy]
    command:
      - git {,--no-pager} {add,commit,mv,branch,switch,stash,tag,cherry-pick,revert}
      - git {,--no-pager} {checkout -b,restore --staged}

  # Only here does `-s` name a strategy, which is a program.
  - name: Local merges
    action: allow
    tool: Bash
    class: READ|CREATE|UPDATE
    folder: ./
    unless: [-s, --strategy, --abort]
    command: git merge
