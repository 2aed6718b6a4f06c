# Test runners, linters, formatters and other tools of a project. Those that load its code or plugins are `exec`.

pytest py.test mocha rspec flask rails:
  does: exec no-help
  info: --version
  examples: {harmless: [pytest --version], exec: [pytest -q, pytest --collect-only, pytest --help, flask --help]}

jest vitest playwright cypress phpunit coverage tsc vite next webpack esbuild turbo nx nodemon pm2 uvicorn gunicorn jupyter:
  does: exec
  examples: {harmless: [tsc --version], exec: [jest, tsc --noEmit]}

eslint stylelint mypy pyright pylint flake8 rubocop golangci-lint clang-tidy semgrep biome markdownlint swiftlint:
  does: exec
  examples: {exec: [eslint src, mypy .]}

prettier:
  does: exec
  examples: {exec: [prettier --check .]}

ruff:
  commands:
    check: {does: private, flags: any, when: {--fix --fix-only --unsafe-fixes --add-noqa: update}}
    format: {does: update, flags: any, when: {--check --diff: private}}
    rule version linter: {operands: text}
    clean: delete
  examples: {read: [ruff check .], update: [ruff check --fix ., ruff format]}

black isort autopep8 yapf clang-format stylua:
  does: update
  flags: any
  examples: {update: [black .]}

shellcheck:
  flags: -xa -sSefo= --shell= --severity= --exclude= --format= --external-sources --color
  operands: read
  examples: {harmless: [shellcheck -x run.sh]}

yamllint hadolint:
  flags: -s -f= --strict --format=
  operands: read
  examples: {harmless: [yamllint a.yaml]}

ctags:
  does: create
  examples: {create: [ctags -R .]}

direnv:
  commands: {status version: read, export dump: secret, exec: {does: exec, operands: name command}}
  examples: {exec: [direnv allow], secrets: [direnv export bash]}

ollama:
  commands: {list ls ps show: read, pull: create, rm: delete}
  examples: {harmless: [ollama list], exec: [ollama run a]}

promptcode codex gemini aider llm:
  does: exec
  examples: {exec: [promptcode expert hello]}

adb:
  commands: {devices version: {flags: -l}, install push: update, uninstall: delete}
  examples: {harmless: [adb devices], exec: [adb shell ls]}
