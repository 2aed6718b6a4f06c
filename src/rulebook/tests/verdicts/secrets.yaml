# Secrets that are reached without being named.
- about: a tracked secret, through git
  rules: "packs: [git]"
  files: {.env: "KEY=old\n", src/a.js: "a\n"}
  repository: |
    echo b >> src/a.js; git commit -qam second
    echo KEY=stashed > .env; git stash -q
    echo KEY=new > .env; echo c >> src/a.js; mkdir ops; echo private > ops/tls.key
  expect:
    person:
      - git diff
      - git diff HEAD -- .
      - cd src && git diff
      - git diff --stat -p
      - git diff --quiet --no-quiet
      - git show HEAD~1
      - git show --format=%s --graph HEAD~1
      - git log -p --oneline
      - git log --diff-merges=on
      - git stash show -p
      - git status -vv
      - git diff $(git rev-parse HEAD)
      - git grep old HEAD
      - git cat-file -p ce497416
      - git show ce497416
      - git show $(git rev-parse HEAD~1)
      - git add .
      - git add -u
      - mkdir new && cd new && git diff
      - mkdir new && git -C new add -A
      - touch new && git diff new .
      - git commit --dry-run -v -a
      - git show --stat ce497416
      - git grep new
      - git add ops
      - git add 'ops/*'
      - git commit -am all
      - git commit -m all .
    allow:
      - git diff --stat
      - git diff --raw
      - git status -v
      - git grep KEY -- src
      - git add src && git diff --cached
      - git diff --name-status
      - git diff src
      - git diff -- ':!.env'
      - git diff --cached
      - git show
      - git show -s HEAD~1
      - git show HEAD~1:src/a.js
      - git log --stat
      - git log -p -1
      - git log -p -- src
      - git stash show
      - git grep b HEAD
      - git add src
      - git add -n .
      - git commit -m staged

- about: an ignored secret is in no diff, and is staged only by force
  rules: "packs: [git, edits]"
  files: {.gitignore: ".env\n", a.txt: ""}
  repository: echo KEY=1 > .env; echo b > a.txt
  expect:
    allow: [git diff, git add -A, git commit -am all, git add -A && git diff --cached, git status -v]
    person: [git add -f ., echo out > .gitignore && git add ., git clean -fdx, echo k > tls.key && git add .]
    ask: [git clean -fd]

- about: a secret that only the history holds
  files: {.env: "KEY=old\n"}
  repository: git tag kept HEAD:.env; git rm -q .env; git commit -qm gone
  expect:
    person:
      - git show
      - git diff HEAD~1
      - git log -p
      - git log -p --grep --color --invert-grep
      - git grep KEY $(git rev-list --all)
      - git rev-list HEAD | xargs git show
      - git show kept
    allow: [git diff, git log, git cat-file -p HEAD, git diff missing, git stash show -p, git show $(git rev-parse HEAD) -- src]

- about: a token that only git still holds
  files: {.mcp.json: "{\"args\": [\"--token\",\n\"k7Qw2mZp9Lx4\"]}\n"}
  repository: echo {} > .mcp.json
  expect:
    person: [git diff, git show HEAD:.mcp.json, "git log -p '*.json'", git blame HEAD -- .mcp.json, "git log -L1,2:.mcp.json"]
    allow: [cat .mcp.json, git diff --stat]

- about: a tracked secret that has not changed is in no diff
  rules: "{packs: [git], rules: [{name: Private, action: deny, path: private/}]}"
  files: {.npmrc: "save-exact=true\n", src/a.js: "", private/a: ""}
  repository: git branch base; echo b > src/a.js; git commit -qam second; echo c > src/a.js; echo k > new.key; touch -t 200001010000 .npmrc
  expect:
    allow: [git diff $(git merge-base base HEAD), git add src && git diff --cached, git status -v, git show, git -C src log -p -1, git -P diff, git commit -am x && git show]
    deny: [cd src && git show HEAD:private/a]
    person: [git stash -u, git stash pop && git diff, git merge base && git add -u]

- about: settings that are written as code, or as JSON with comments
  files:
    .vscode/settings.jsonc: '{"hub.auth": "ghp_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"} // mine'
    site/settings.py: "SECRET_KEY = 'k7Qw2mZp9Lx4Vb8Nc3Rt6Yh1'\n"
    site/local_settings.py: "STRIPE_TOKEN = 'k7Qw2mZp9Lx4Vb8Nc3Rt6Yh1'\n"
    wp-config.php: "define('DB_PASSWORD', 'k7Qw2mZp9Lx4Vb8Nc3Rt6Yh1');\n"
    fresh/settings.py: "SECRET_KEY = 'django-insecure-k7Qw2mZp9Lx4Vb8Nc3'\nAPI_KEY = os.environ['API_KEY']\n"
  expect:
    person: [cat .vscode/settings.jsonc, cat site/settings.py, cat site/local_settings.py, cat wp-config.php]
    allow: [cat fresh/settings.py, cat absent/settings.py, grep -rn DEBUG site]

- about: tokens in settings
  files:
    .cursor/mcp.json: '{"mcpServers": {"a": {"env": {"API_KEY": "k7Qw2mZp9Lx4"}}}}'
    .mcp.json: '{"mcpServers": {"a": {"env": {"API_KEY": "${API_KEY}"}}}}'
    locales/settings.json: '{"password": "Password"}'
    ~/.bashrc: "alias l=ls\n\n\nexport NPM_TOKEN=npm_a1B2c3D4e5F6g7H8i9J0\n"
    ~/.local/bin/sync: "curl -H 'Authorization: token ghp_a1B2c3D4e5F6g7H8i9J0' example.com\n"
    mise.toml: "[env]\nGITHUB_TOKEN = 'ghp_a1B2c3D4e5F6g7H8i9J0'\n"
    compose.yaml: "POSTGRES_PASSWORD: postgres\n"
    ~/.zshrc: "export SSH_KEY=~/.ssh/id\n"
  repository: |
    git remote add origin https://me:pw4Xy7Qr2@example.com/a.git
    git config --global user.signingkey 0A1B2C3D4E5F
    echo https://me:pw@example.com > .git/credentials
  expect:
    person:
      - cat .cursor/mcp.json
      - jq . < .cursor/mcp.json
      - tail ~/.bashrc
      - cat ~/.local/bin/sync
      - cat mise.toml
      - grep TOKEN ~/.bashrc
      - grep -A5 alias ~/.bashrc
      - grep -r k7Qw .
      - egrep -r me:pw@ .
      - Read: {file_path: ~/.bashrc}
      - Read: {file_path: ~/app/.git/config}
      - git remote --verbose
      - git remote get-url origin
      - git config remote.origin.url
      - git config -l
      - git config --get-regexp '^remote'
      - git ls-remote --get-url
    allow:
      - cat .mcp.json compose.yaml locales/settings.json ~/.zshrc ~/.gitconfig
      - grep alias ~/.bashrc
      - wc -l ~/.bashrc
      - git remote
      - git config user.name
      - git config --global -l
      - git config --get-regexp '^user'

- about: credentials by name, and in the places of macOS
  expect:
    person:
      - cat oauth_creds.json
      - cat backup/gcp-sa-key.json
      - cat deploy_ed25519
      - cat ~/Library/Application\ Support/any-tool/state.json
      - cat ~/Library/Preferences/netlify/config.json
      - cat /System/Volumes/Data/Users/other/.config/gh/hosts.yml
      - cat /system/volumes/data/private/etc/master.passwd
    deny: [rm -rf /System/Volumes/Data/Users]
    allow: [ls ~/Library/Preferences, cat ~/Library/Logs/app.log, cat src/token.rs src/creds.ts design/tokens.json]

- about: a secret's name that is a link makes its target a secret
  files: {local/values.txt: "KEY=1\n", ~/vault/cloud/profile: "KEY=2\n", .env.example: ""}
  links: {.env: local/values.txt, ~/.aws: ~/vault/cloud, .env.local: .env.example}
  expect:
    person: [cat local/values.txt, grep -r KEY local, cat ~/vault/cloud/profile]
    allow: [cat .env.example]

- about: names that are not UTF-8, text that is not, and the tops of folders that tools make
  repository: |
    latin=$(printf 'caf\351'); mkdir -p "old/$latin" wide build/deep; echo OLD=1 > "old/$latin/.env"
    printf '\377\376W\0I\0D\0E\0=\0001\0\r\0\n\0' > wide/.env
    touch build/CACHEDIR.TAG; echo BUILT=1 > build/.env
  expect:
    person: [grep -r OLD old, cat old/*/.e*, "rg --hidden '^WIDE=1$' wide", grep -r BUILT ., "cat 'old/caf\U0010FFE9/a'"]
    allow: [grep -r OTHER .]

- about: links that the same command line copies or makes
  rules: "packs: [edits]"
  files: {~/.aws/config: "KEY=1\n", docs/a.md: "", conf/secrets.yml: "a: 1\n", secrets/db_password: "1\n", src/a.rs: "", none/.keep: ""}
  links: {docs/cloud: ~/.aws, docs/repo: .git}
  repository: ":"
  expect:
    person:
      - cp -a docs copy; head copy/cloud/config
      - mv docs moved && head moved/*/config
      - cp -d docs/repo again && echo x >> again/config
      - mv docs/repo again && echo x >> again/config
      - ln -s ~ house && head house/.config/app/state
      - cp -RL docs copy
      - cp -r conf copy
      - mv secrets plain
      - diff -rN none docs
      - grep -r 1 secrets
    allow: [cp -r src copy && cat copy/a.rs, cp -a docs copy && cat copy/a.md, mv conf settings]
