# Build, test and lint, from a folder of the project. These run the project's code, whoever wrote it.
# Nothing here installs, publishes or deploys.
#
# Each rule lists the flags that it takes, since most of these tools have some that run another program, or that
# delete or overwrite the file that they are given.
rules:
  - name: Build and test Rust
    action: allow
    tool: Bash
    class: &classes READ|CREATE|UPDATE|EXEC
    folder: ./
    arguments: ./
    command:
      - cargo {,+stable,+beta,+nightly,+nightly-2*,+1.*} {build,b,check,c,test,t,nextest run,clippy,fmt,doc,bench}
    flags: >
      -p -q -v -r -j -F -D -W -A -E -h --help --package --workspace --all --all-* --exclude --lib --bin --bins --example
      --examples --test --tests --bench --benches --doc --features --no-default-features --release --profile --target
      --jobs --quiet --verbose --color --message-format --locked --frozen --offline --keep-going --timings --no-run
      --no-fail-fast --fail-fast --nocapture --no-capture --show-output --ignored --include-ignored --exact --skip --list
      --test-threads --format --retries --filterset --status-level --run-ignored --check --no-deps --deny --warn --allow
      --fix --allow-dirty --allow-staged --document-private-items -Dwarnings -Dclippy::* -Wclippy::* -Aclippy::*

  - name: Build and test Go
    action: allow
    tool: Bash
    class: *classes
    folder: ./
    arguments: ./
    command: ["go {build,test,vet,fmt}", "golangci-lint {run,fmt}", staticcheck, "{gofmt,goimports,gofumpt}"]
    flags: >
      -v -x -n -a -p -l -s -w -d -e -run -skip -count -race -cover -covermode -coverpkg -coverprofile=*.out -coverprofile=NEW -o=NEW -short -timeout -tags
      -json -failfast -parallel -shuffle -list -bench -benchmem -benchtime -fuzz -fuzztime -cpu -vet -trimpath -buildvcs
      --race --run --count --cover --tags -mod=readonly -mod=vendor -checks --fix --timeout --fast --fast-only --new --new-from-rev --build-tags --enable
      --disable --enable-only --verbose --max-issues-per-linter --max-same-issues

  - name: Build and test JavaScript
    action: allow
    tool: Bash
    class: *classes
    folder: ./
    arguments: ./
    command:
      - npm {,-w *,--workspace *,--workspace=*,--workspaces,-s,--silent} {test,t}
      - npm {,-w *,--workspace *,--workspace=*,--workspaces,-s,--silent} run {,-s,--silent} {test,test:*,build,lint,lint:*,typecheck,type-check,check,check:*,format,format:*,fmt}
      - pnpm {,-r,--recursive,-w,-s,--silent,-F *,--filter *,--filter=*} {,run} {test,test:*,build,lint,lint:*,typecheck,type-check,check,check:*,format,format:*,fmt}
      - yarn {,-s,--silent,workspace *} {,run} {test,test:*,build,lint,lint:*,typecheck,type-check,check,check:*,format,format:*,fmt}
      - bun {,--filter *} run {test,test:*,build,lint,lint:*,typecheck,type-check,check,check:*,format,format:*,fmt}
      - bun test
      - deno {test,check,lint,fmt}
      - node --test
      - "{,npx,bunx,pnpm,pnpm exec,pnpm --filter *,pnpm --filter * exec,yarn} {tsc,vue-tsc,eslint,jest,vitest,mocha,playwright test,prettier,biome check,biome lint,biome format}"
    flags: >
      -t -u -w -r -s -F -b -p -i -g -l -v -x -h --help --version --workspace --workspaces --filter --recursive --silent --if-present
      --parallel --stream --test --run --watch --watchAll --no-watch --ci --bail --verbose --quiet --color --colors --no-color
      --runInBand --maxWorkers --workers --forceExit --detectOpenHandles --passWithNoTests --no-cache --coverage --no-coverage
      --collectCoverageFrom --coverageReporters --onlyChanged --changed --changedSince --findRelatedTests --listTests
      --runTestsByPath --selectProjects --testPathPattern --testPathPatterns --testPathIgnorePatterns --testNamePattern
      --test-name-pattern --test-only --test-concurrency --testTimeout --timeout --retry --retries --repeat-each --shard --update
      --updateSnapshot --update-snapshots --reporter --reporters --test-reporter --grep --grep-invert --project
      --headed --trace --list --last-failed --max-failures --exit --only --exclude --pool --environment --globals --typecheck --noEmit
      --build --pretty --skipLibCheck --strict --incremental --listFiles --showConfig --noUnused* --noImplicit*
      --esModuleInterop --isolatedModules --allowJs --checkJs --jsx --lib --module --moduleResolution --target --fix
      --fix-dry-run --ext --max-warnings --format --rule --ignore-pattern --report-unused-disable-directives
      --no-error-on-unmatched-pattern --no-warn-ignored --check --write --list-different --ignore-unknown --log-level
      --mode --allow-read --allow-env --no-check --doc --env --loglevel --declaration -f=json -f=unix -f=compact
      --outputFile=NEW --coverageDirectory=NEW
    # `mocha init` writes files of its own.
    unless: init

  - name: Build and test Python
    action: allow
    tool: Bash
    class: *classes
    folder: ./
    arguments: ./
    command:
      - "{,uv run,poetry run} {,python -m,python3 -m} {pytest,unittest,mypy,pyright,flake8,pylint,black,isort,ruff check,ruff format}"
      - "{.venv,venv}/bin/{pytest,mypy,black,ruff check,ruff format}"
      - "{.venv,venv}/bin/{python,python3} -m {pytest,unittest,mypy,pyright,flake8,pylint,black,isort,ruff check,ruff format}"
      - "{PYTHONPATH=.,PYTHONPATH=src} {,python -m,python3 -m} pytest"
      - "{,uv run} pre-commit run"
    flags: >
      -m -k -x -q -v -s -l -n -r -a -b -W -h -r* -p=no:* -p=test* -p=*_test.py -Werror --help --version --quiet --verbose --tb --lf --ff
      --sw --last-failed --failed-first --stepwise --maxfail --exitfirst --co --collect-only --durations --no-header
      --no-summary --showlocals --disable-warnings --strict* --capture --color --no-color --ignore --deselect --timeout
      --asyncio-mode --log-cli-level --log-level --doctest-modules --dist --numprocesses --cov --no-cov --cov-branch
      --cov-fail-under --cov-report=term* --cov-report=xml --cov-report=html --check --diff --fix --unsafe-fixes --no-fix --select --extend-select
      --statistics --output-format=concise --output-format=full --output-format=json --output-format=github
      --show-fixes --preview --no-cache --exclude --line-length --max-line-length --count
      --ignore-missing-imports --check-untyped-defs --disallow-* --warn-* --show-error-codes --no-error-summary --pretty
      --no-incremental --follow-imports --python-version --explicit-package-bases --outputjson --disable --enable
      --cache-clear --fixtures --markers --import-mode --rootdir --junitxml=NEW --junit-xml=NEW
      --errors-only --check-only --failfast --all-files --files --from-ref --to-ref --hook-stage --show-diff-on-failure
    # These take further arguments from a file.
    unless: "@*"

  - name: Build and test in other languages
    action: allow
    tool: Bash
    class: *classes
    folder: ./
    arguments: ./
    command:
      - "{,bundle exec} {rspec,rubocop}"
      - dotnet {build,test}
      - swift {build,test}
      - zig test
      - mix {compile,test,format}
      - "{phpunit,vendor/bin/phpunit,ctest}"
    flags: >
      -a -A -c -e -f -v -V -j -R -E -fd -fp --format --example --tag --seed --fail-fast --only-failures --only --autocorrect
      --autocorrect-all --parallel --filter --configuration --framework --verbosity --verbose --nologo --no-build --no-restore
      --target --warnings-as-errors --force --trace --failed --stale --check-formatted --testsuite --testdox --stop-on-failure
      --output-on-failure --test-dir --rerun-failed --timeout
    unless: ["@*", "/p:*", "/t:*"]

  # These take further targets as arguments, so `make test deploy` must not pass for `make test`.
  - name: Build and test targets
    action: allow
    tool: Bash
    class: *classes
    folder: ./
    exact: true
    command:
      - make {,-s,-k} {,-j*,-j NUMBER} {,all,build,test,check,lint,fmt,format,typecheck}
      - make {all,build,test,check,lint} {-j*,-j NUMBER}
      - "{just,task,mise run} {build,test,test:*,check,lint,lint:*,fmt,format,typecheck}"
      - "{mvn,./mvnw} {,-q,-B} {,clean} {compile,test,verify} {,-q,-B,-Dtest=*}"
      - "{gradle,./gradlew} {,clean} {,:*:}{build,test,check} {,-q,--info,--tests *}"
      - "{source,.} {.venv,venv}/bin/activate"
      - "{cmake --build build,ninja,ninja -C build} {,-j*,-j NUMBER}"
      - "{tox,zig build,zig build test,rake test,bundle exec rake test}"
    flags: -s -k -j -q -B -C -Dtest --info --tests --build
