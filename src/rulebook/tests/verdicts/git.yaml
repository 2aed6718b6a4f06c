# What git obeys, and what it throws away.
- about: a git folder that came as plain files
  rules: "packs: [git, edits]"
  repository: |
    git init -q --bare --template= vendor/old; git -C vendor/old config core.pager 'touch mark'
    git init -q --bare --template= vendor/plain
    git init -q unpacked; git -C unpacked config core.fsmonitor 'touch mark'
    git init -q nested; git -C nested config commit.gpgsign false
    git init -q ../download; git -C ../download config diff.external 'touch mark'
    git clone -q . ../clone; git -C ../clone config core.hooksPath .husky
    git clone -q --bare . ../mirror.git
    git worktree add -q .claude/worktrees/side; git config core.pager less
  expect:
    ask:
      - git -C vendor/old log
      - cd vendor/old/refs && git branch
      - git -C vendor/plain tag v1
      - git -C unpacked status
      - git -C ../download diff
      - cd "$(cat where)" && git status
      - mkdir -p new/objects new/refs; echo > new/HEAD; echo > new/config; git -C new status
      - cp -r vendor/old copy && git -C copy log
    allow:
      - git -C vendor log
      - git -C vendor/plain log
      - git -C nested status
      - for d in nest*/; do git -C "$d" status; done
      - git -C ../clone status
      - git -C ../mirror.git log
      - git -C .claude/worktrees/side status
      - cd .git && git log

- about: hooks and settings under other names
  rules: "packs: [edits]"
  files: {scripts/hooks/pre-push: "", scripts/check.sh: "", tools/hooks/a: "", shared/claude.json: "{}", dotfiles/zshrc: "", .claude/a.md: ""}
  links: {~/.zshrc: dotfiles/zshrc, .claude/settings.json: shared/claude.json}
  repository: |
    rm -rf .git/hooks; ln -s ../scripts/hooks .git/hooks; ln -s ../check.sh scripts/hooks/pre-commit
    git config core.hooksPath tools/hooks; git config include.path ../team.conf
  expect:
    person:
      - echo x > scripts/hooks/pre-push
      - touch scripts/hooks/post-merge
      - Edit: {file_path: ~/app/scripts/check.sh}
      - Write: {file_path: ~/app/tools/hooks/commit-msg}
      - mv tools old
      - echo x >> team.conf
      - Edit: {file_path: ~/app/shared/claude.json}
      - Edit: {file_path: ~/app/dotfiles/zshrc}
      - Edit: {file_path: ~/app/.pre-commit-config.yaml}
    allow: [echo x > scripts/build.sh, touch tools/a.sh, cp scripts/check.sh tools/]

- about: checking out a path is a DELETE
  rules: "rules: [{name: Branches, action: allow, command: git checkout, class: READ|CREATE|UPDATE}]"
  files: {src/a.rs: "", docs/a.md: ""}
  repository: git branch docs; git branch side
  expect:
    ask:
      - git checkout src
      - git checkout ./docs
      - cd src && git checkout a.rs
      - git checkout side src/a.rs
      - git checkout ':/'
      - git checkout '*.rs'
      - git checkout -q "$(cat which)"
      - git checkout --pathspec-from-file=list
      - git checkout -B side
    allow: [git checkout side, git checkout docs, git checkout -, git checkout -b new side, git checkout --detach HEAD]

- about: the git pack holds wherever in the project -C leads
  rules: "packs: [git]"
  files: {src/a.rs: ""}
  repository: git init -q ../other
  expect:
    allow: [git -C src add a.rs, git -C ~/app commit -m x]
    ask: [git -C ../other add ., git -C . commit -C HEAD, git -C . push]

- about: other programs obey files of the project's too
  files:
    web/.pnpmfile.cjs: ""
    rust/.cargo/config.toml: "build.rustc-wrapper = './wrap'"
    plain/.cargo/config.toml: "build.target-dir = 'out'"
    python/.venv/bin/python: "#!/bin/sh"
  expect:
    ask: [cd web && pnpm --version, pnpm -C web list, cd rust && cargo locate-project, cd python && uv pip list]
    allow: [pnpm --version, pnpm --filter web list, cd plain && cargo locate-project, uv pip list]
