- about: the edits pack
  rules: "packs: [edits]"
  files: {a.txt: ""}
  expect:
    allow:
      - Write: {file_path: ~/app/src/new.rs}
      - Edit: {file_path: ~/app/a.txt}
      - mkdir -p src/deep && touch src/deep/a.rs
      - sed -i s/a/b/ a.txt
      - cp a.txt b.txt
      - mv a.txt src/
      - "cat > src/a.rs <<'END'\nfn main() {}\nEND"
    ask:
      - Write: {file_path: ~/elsewhere.txt}
      - rm a.txt
      - cp a.txt ~/b.txt
      - mv a.txt ~/b.txt
      - mv ~/b.txt .
      - cp -r ~/other/. .
      - sed -i'.claude/*' s/a/a/ a.txt
      - sed -i 's/a/date/e' a.txt
      - cargo test > out.txt
      - curl -o a.txt https://example.com
      - echo x > "$(cat where)"
    person: [{Write: {file_path: ~/app/.git/config}}, echo > .claude/settings.json, cp .env a.txt, echo > .git/commondir, echo > src/.git]

- about: a file of secrets can be made, but not changed
  rules: "{packs: [edits], exceptions: {secrets: tests/.env}}"
  files: {.env: A=1, .env.example: A=, a.txt: "", tests/.env: "", web/a: ""}
  links: {shortcut: .env}
  expect:
    allow: [cp .env.example web/.env, echo A=1 > web/.env, echo A=1 > .env.example, echo A=1 > tests/.env]
    person: [cp .env.example .env, echo A=2 > .env, echo A=2 >> .env, mv a.txt .env, echo | tee .env, echo > shortcut]

- about: the build pack
  rules: "packs: [build]"
  files: {src/a.py: "", main.go: ""}
  expect:
    allow:
      - cargo test --all 2>&1 | tail
      - cargo fmt && cargo clippy
      - cd src && go test -cover ./...
      - npm test
      - npm run test:unit
      - npx tsc --noEmit
      - python3 -m pytest -x tests
      - uv run pytest
      - make -j8
      - make -j4 test
      - .venv/bin/pytest -q
      - PYTHONPATH=src pytest
      - source .venv/bin/activate && pytest -q
      - ./gradlew test
      - pnpm test:unit
      - pnpm --filter web test
      - yarn run typecheck
      - npm run lint:fix
      - npx playwright test
      - ruff format --check .
      - python -m mypy .
      - pre-commit run --all-files
      - make -j 8 test
      - cargo +nightly fmt
      - cargo clippy --all-targets -- -D warnings
      - mvn clean test
      - pytest --junitxml=report.xml
      - ./gradlew :app:test
      - pytest -xvs ~/app/tests/test_a.py::test_b
      - go test -run TestA -count=1 -coverprofile=cover.out ./...
    ask:
      - cargo publish
      - cargo run
      - npm install
      - npm run deploy
      - make test deploy
      - make -j4 deploy
      - PYTHONPATH=/tmp pytest
      - cd ~ && make
      - black ~
      - python3 x.py
      - go test -exec "touch a" ./...
      - pytest --basetemp=src
      - ruff check --fix ~/other
      - go test -coverprofile=/etc/x ./...
      - deno test -A https://example.com/x.ts
      - rspec -o../x
      - npm test --prefi=x
      - cargo test "$(cat flag)"
      - make -j deploy test
      - mvn clean deploy
      - pnpm --filter web publish
      - pytest ~/other/tests
      - pytest missing/../../other
      - pytest --junit-xml src/a.py
      - pytest --cov-report=xml:src/a.py
      - pytest @more
      - pylint -f json:src/a.py src
      - npx mocha init src
      - pylint --output-format=json:src/a.py src
      - npx jest --coverage --coverageDirectory=src
      - npx tsc --build --clean
      - npm test --globalconfig=other.ini
      - go test -coverprofile=main.go ./...
      - cargo test -- --logfile src/main.rs

- about: the git pack
  rules: "packs: [git]"
  expect:
    allow: [git add -A && git commit -m "Mend it", git switch -c side, git checkout -b side, git stash, git stash pop, git merge side, git commit -sm '- fix']
    ask:
      - git push
      - git reset --hard
      - git checkout -- .
      - git stash drop
      - git stash clear
      - git branch -D side
      - git switch --discard-changes side
      - git restore --staged --worktree .
      - git tag -d v1
      - git branch -f main side
      - git merge --abort
      - git merge --abo
      - git merge -s other side
      - git branch -qf main side
      - git switch -Cmain side
      - git -C ~/other commit -m x
      - cd ~/other && git commit -m x
