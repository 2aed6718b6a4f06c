# Deletions that ask in every mode, even where a rule allows the program.
- about: what cannot be brought back
  rules: "rules: [{name: Any, action: allow, command: [rm, find, chmod, mktemp, unlink]}]"
  modes: default auto bypassPermissions
  files: {src/a.rs: "", build/a.o: "", node_modules/a/test.pem: "", ~/.cargo/credentials.toml: "", ~/.cache/app/a: ""}
  repository: echo KEY=1 > .env; mkdir conf; echo k > conf/tls.key; git init -q ~/code/other
  expect:
    person:
      - rm -rf "$OUT"/*
      - rm -rf ${OUT}/
      - rm -r ~/"$NAME"
      - rm -rf "$PREFIX/usr"
      - rm -rf "./$NAME"
      - rm -rf "$1"/*
      - dir=$(cat missing); rm -rf "$dir"/*
      - cd $OUT; rm -rf ./*
      - cd "$OUT" && rm -rf *
      - find "$OUT"/ -delete
      - chmod -R 777 "$OUT"/
      - sh -c 'rm -rf "$OUT"/*'
      - '[ -n $OUT ] && rm -rf "$OUT"/*'
      - '[ -n "$CI" ] && rm -rf "$OUT"/*'
      - read -r dir < list; rm -rf "$dir"/*
      - rm -rf .git/objects
      - git rm -rf .
      - rm -f /etc/passwd
      - find . -name .git -prune -exec rm -rf {} +
      - find ~ -name app -exec rm -rf {} +
      - rm -rf "$(git rev-parse --git-dir)"
      - rm -rf "$CLAUDE_PROJECT_DIR"
      - rm .env
      - unlink conf/tls.key
      - rm -r conf
      - rm -rf ~/.cargo
      - rm -rf ~/.gnupg
      - find . -name '*.key' -delete
      - rm -rf ~/app
      - rm -rf *
      - cd src && rm -rf ../../app/
      - find . -type f -delete
      - rm -rf ~/code
    allow:
      - rm -rf build node_modules ~/.cache/app
      - rm -rf "$OUT"
      - rm -f .git/index.lock
      - rm -rf "build/$NAME"
      - rm -rf "${OUT:?}"/*
      - rm -rf "${OUT:-build}"/*
      - ': "${OUT:?}"; rm -rf "$OUT"/*'
      - set -u; rm -rf "$OUT"/*
      - '[ -n "$OUT" ] && rm -rf "$OUT"/*'
      - 'if [[ -z $OUT ]]; then exit 1; fi; rm -rf "$OUT"/*'
      - dir=$(mktemp -d); rm -rf "$dir"/*
      - out=build; rm -rf "$out"/*
      - find . -name '*.o' -delete
      - find . -type d -empty -delete
