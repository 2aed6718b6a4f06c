# Build, test and lint, from a folder of the project. These run the project's code, whoever wrote it.
# Nothing here installs, publishes or deploys.
rules:
  - name: Build, test and lint
    action: allow
    tool: Bash
    class: READ|CREATE|UPDATE|EXEC
    folder: ./
    # These flags run a command of the caller's choosing, and these paths may be outside the project.
    unless: [
        -exec, --exec, -toolexec, --toolexec, -vettool, --vettool, -ldflags, --ldflags, -o, -C, -Z*, --config,
        --manifest-path, --target-dir, --prefix, --cwd, --dir, --script-shell, --node-options, --require, --import,
        --basetemp, --init-hook, --python-executable, --outDir, --output, --output-file, --outputFile,
        --test-command, --build-and-test, --test-cmd, --preload, --install-types, "-t:*", "-target:*",
        "/*", "~*", "..", "../*", "*/../*", "*://*",
      ]
    command: [
        cargo build, cargo check, cargo test, cargo nextest run, cargo clippy, cargo fmt, cargo doc, cargo bench,
        go build, go test, go vet, go fmt, golangci-lint run, staticcheck,
        npm test, npm t, npm run test, "npm run test:*", npm run build, npm run lint, npm run typecheck, npm run check,
        pnpm test, pnpm build, pnpm lint, pnpm typecheck, pnpm check,
        pnpm run test, "pnpm run test:*", pnpm run build, pnpm run lint, pnpm run typecheck, pnpm run check,
        yarn test, yarn build, yarn lint, yarn typecheck, yarn run test, yarn run build, yarn run lint,
        bun test, bun run test, bun run build, bun run lint, bun run typecheck,
        deno test, deno check, deno lint, node --test,
        tsc, eslint, jest, vitest, npx tsc, npx eslint, npx jest, npx vitest, npx prettier --check,
        pytest, python -m pytest, python3 -m pytest, python -m unittest, python3 -m unittest,
        "PYTHONPATH=. pytest", "PYTHONPATH=src pytest",
        .venv/bin/pytest, .venv/bin/python -m pytest, .venv/bin/ruff check, .venv/bin/mypy,
        venv/bin/pytest, venv/bin/python -m pytest, venv/bin/ruff check, venv/bin/mypy,
        ruff check, mypy, pyright, flake8, pylint,
        uv run pytest, uv run ruff check, uv run mypy, uv run python -m pytest, poetry run pytest,
        rspec, rubocop, bundle exec rspec, bundle exec rubocop,
        dotnet build, dotnet test, swift build, swift test, zig test, mix compile, mix test, phpunit, ctest,
      ]

  # These take further targets as arguments, so `make test deploy` must not pass for `make test`.
  - name: Build and test targets
    action: allow
    tool: Bash
    class: READ|CREATE|UPDATE|EXEC
    folder: ./
    exact: true
    command: [
        make, make -j*, tox, make all, make build, make test, make check, make lint,
        make -j* all, make -j* build, make -j* test, make -j* check, make -s test, make -s check, make -s lint,
        source .venv/bin/activate, . .venv/bin/activate, source venv/bin/activate, . venv/bin/activate,
        just build, just test, just check, just lint,
        mvn compile, mvn test, mvn -q test, mvn verify, ./mvnw compile, ./mvnw test, ./mvnw verify,
        gradle build, gradle test, gradle check, ./gradlew build, ./gradlew test, ./gradlew check,
        cmake --build build, ninja, ninja -C build, zig build, zig build test, rake test, bundle exec rake test,
      ]

  # These rewrite whatever files they are given.
  - name: Format the project
    action: allow
    tool: Bash
    class: READ|CREATE|UPDATE|EXEC
    folder: ./
    exact: true
    command: [
        ruff format, ruff format ., black ., gofmt -w ., deno fmt, mix format,
        prettier --write ., npx prettier --write ., npm run format, pnpm format, yarn format,
      ]
