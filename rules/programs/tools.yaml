# Test runners, linters, formatters and other tools of a project. Those that load its code or plugins are `exec`.

# These load the project's settings or plugins, which are code, even to print their version.
pytest py.test rspec rails flake8 rubocop:
  does: exec no-help toolchain
  examples: {exec: [pytest -q, pytest --collect-only, pytest --help, pytest --version, flake8 --version]}

# These do so to print their help.
mocha flask pylint:
  does: exec no-help toolchain
  info: --version
  examples: {harmless: [pylint --version], exec: [flask --help, pylint --help]}

# These hand over to the project's own copy first, or start a server.
jest webpack turbo nx pm2:
  does: exec no-help toolchain
  examples: {exec: [jest, nx --version]}

vitest playwright cypress phpunit coverage tsc vite next esbuild nodemon uvicorn gunicorn jupyter:
  does: exec toolchain
  examples: {harmless: [tsc --version], exec: [vitest, tsc --noEmit]}

eslint stylelint mypy pyright golangci-lint clang-tidy semgrep biome markdownlint swiftlint:
  does: exec toolchain
  examples: {exec: [eslint src, mypy .]}

prettier:
  does: exec toolchain
  examples: {exec: [prettier --check .]}

ruff:
  does: toolchain
  commands:
    check: {does: private, flags: any, when: {--fix --fix-only --unsafe-fixes --add-noqa: update}}
    format: {does: update, flags: any, when: {--check --diff: private}}
    rule version linter: {operands: text}
    clean: delete
  examples: {read: [ruff check .], update: [ruff check --fix ., ruff format]}

black isort autopep8 yapf clang-format stylua:
  does: update toolchain
  flags: any
  examples: {update: [black .]}

# `-a` quotes the files that a script sources, such as `.env`.
shellcheck:
  flags: -x -sSefo= --shell= --severity= --exclude= --format= --external-sources --color
  operands: read
  examples: {harmless: [shellcheck -x run.sh], exec: [shellcheck -xa run.sh]}

yamllint hadolint:
  flags: -s -f= --strict --format=
  operands: read
  examples: {harmless: [yamllint a.yaml]}

ctags:
  does: create
  examples: {create: [ctags -R .]}

direnv:
  does: outside
  commands: {status version: read, export dump: secret, exec: {does: exec, operands: name command}}
  examples: {exec: [direnv allow], secrets: [direnv export bash]}

ollama:
  does: exec outside
  commands: {list ls ps show: read, pull: create, rm: delete}
  examples: {harmless: [ollama list], exec: [ollama, ollama run a]}

promptcode codex gemini aider llm:
  does: exec outside
  examples: {exec: [promptcode expert hello]}

adb:
  does: outside
  commands: {devices version: {flags: -l}, install push: update, uninstall: delete}
  examples: {harmless: [adb devices], exec: [adb shell ls]}
