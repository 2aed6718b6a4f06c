# git, and the clients of the sites that host it.

git:
  does: in-repository
  flags: -P -C=folder -c=git-setting --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects
  when: {--git-dir=mention --work-tree=mention --exec-path --config-env= --namespace=: exec}
  info: -v -h version
  commands:
    status:
      flags: -sbz -u? --short --branch --porcelain --long --untracked-files --ignored --ignore-submodules --show-stash --ahead-behind --renames --column --no-*
      operands: name
      when: {-v --verbose: shows}
    log whatchanged rev-list diff-tree diff-index diff-files:
      does: compares
      flags: &history >
        -rtwbazmgiEFPRWDevq --NUMBER -nI= -SG=any-text -L=revision -MCBlX? --no-* --oneline --graph --all
        --decorate --decorate-refs= --pretty --format --abbrev --abbrev-commit --date= --relative-date --color --color-words --color-moved*
        --word-diff --word-diff-regex= --stat-* --cached --staged --merge-base --no-index
        --since= --until= --after= --before= --author= --committer= --grep=any-text --invert-grep --all-match --regexp-ignore-case --extended-regexp
        --fixed-strings --perl-regexp --pickaxe-all --pickaxe-regex --max-count= --skip= --reverse --follow --first-parent --merges --branches
        --tags --remotes --glob= --exclude= --not --left-right --left-only --right-only --cherry --cherry-pick --cherry-mark --boundary
        --topo-order --date-order --author-date-order --ancestry-path --full-history --full-diff --simplify-* --walk-reflogs --reflog --source
        --parents --children --min-parents --max-parents --count --objects --diff-filter= --diff-algorithm=
        --find-renames --find-copies --find-copies-harder --find-object= --ignore-* --minimal --patience --histogram
        --function-context --inter-hunk-context= --relative --text --full-index --src-prefix= --dst-prefix=
        --exit-code --root --notes --mailmap --use-mailmap --encoding= --expand-tabs --ours --theirs --base --output=write
      operands: revision
      when: &printing
        -s --stat --numstat --shortstat --name-status --quiet --no-patch --raw --summary --dirstat --compact-summary: quiet
        --name-only: quiet lists
        -puc -U? --patch --patch-with-stat --unified --cc --binary --check --diff-merges= --no-stat --no-quiet: shows
        --oneline --pretty --format --src-prefix= --relative: reshapes
    show diff: {does: compares patches, flags: *history, operands: revision, when: *printing}
    range-diff: {does: patches, flags: *history, operands: revision, when: *printing}
    shortlog:
      does: quiet
      flags: >
        -snec -w? --NUMBER --summary --numbered --email --committer --group= --format --all --branches --tags --remotes --no-merges
        --merges --first-parent --since= --until= --after= --before= --author= --grep= --max-count= --date=
      operands: revision
    cherry: {flags: -v --abbrev, operands: text}
    blame annotate:
      flags: -blstfnepwc -L= -MC? --porcelain --line-porcelain --date= --since= --show-* --root --abbrev --reverse --ignore-rev= --first-parent --contents=read
      operands: revision
    grep:
      does: recursive compares patches
      flags: >
        -nhHwIaoz -e=pattern -f=pattern-file -m= --line-number --column --cached --untracked --no-* --color --heading --break
        --full-name --and --or --all-match --word-regexp --only-matching --max-depth= --max-count=
        --exclude-standard
      operands: pattern revision
      when:
        -lL --name-only --files-with-matches --files-without-match: quiet lists
        -cq --count --quiet: quiet
        -v --invert-match --not --no-fixed-strings --no-extended-regexp --no-perl-regexp: inverts
        -pW -ABC= --NUMBER --context= --show-function --function-context: surrounds
        --no-name-only --no-files-with-matches --no-files-without-match --no-count --no-quiet: shows
        -i --ignore-case: ignores-case
        -EP --extended-regexp --perl-regexp: extended
        -F --fixed-strings: fixed
    ls-files:
      does: lists
      flags: -cdmoiukz -x= --cached --deleted --modified --others --ignored --unmerged --exclude= --exclude-standard --directory --error-unmatch --recurse-submodules --no-* --deduplicate
      operands: sought
      when: {-stvf --stage --eol --full-name --format= --debug --abbrev: reshapes}
    ls-tree:
      flags: -rdtlz --name-only --name-status --long --full-name --full-tree --abbrev --format= --object-only
      operands: name
    rev-parse:
      does: prints-name
      flags: -q --short --verify --quiet --abbrev-ref --symbolic-full-name --is-* --all --branches --tags
      operands: revision
      when: {--show-toplevel: prints-project, --git-dir --git-common-dir --absolute-git-dir --git-path= --show-prefix --show-cdup --show-superproject-working-tree --path-format=: reshapes}
    merge-base describe name-rev:
      does: prints-name
      flags: -a --all --is-ancestor --fork-point --octopus --independent --tags --always --long --abbrev --dirty --exact-match --contains --match= --exclude= --first-parent --name-only
      operands: text
    cat-file: {does: patches, flags: -p --batch-all-objects, operands: revision, when: {-tse --batch-check: quiet}}
    var: {operands: text, when: {-l: prints-settings}}
    for-each-ref show-ref show-branch count-objects check-ignore check-attr check-ref-format check-mailmap verify-pack patch-id:
      flags: -vHqnadsrz --format= --sort=any-text --count= --contains --merged --no-* --points-at= --heads --tags --head --hash --verify --quiet --verbose --human-readable --all --branch --stdin --non-matching --list
      operands: text
    verify-commit verify-tag: {does: outside, flags: -v --verbose --raw, operands: text}
    fsck: {flags: --full --no-* --unreachable --dangling --strict --connectivity-only, when: {--lost-found: create}}
    hash-object: {flags: -t= --stdin, operands: read, when: {-w: create}}
    help: {flags: -ag --all, operands: text}
    symbolic-ref: {does: prints-name, flags: -q --short --quiet, operands: text, when: {operands: update, -d --delete: delete}}
    branch:
      flags: -avri --all --remotes --verbose --sort=any-text --format= --color --column --abbrev --no-color --no-column --no-abbrev --ignore-case
      operands: text
      when:
        operand: create
        -l --list --contains --no-contains --merged --no-merged --points-at: read
        --show-current: prints-name
        # These write git's settings.
        -mct -u= --move --copy --track --set-upstream-to= --unset-upstream --edit-description: update outside
        # These overwrite a branch that is there already.
        -MCf --force: delete
        -dD --delete: {does: delete, operands: branch}
    tag:
      flags: -i --sort=any-text --format= --column --color --ignore-case
      operands: text
      when:
        operand: create
        -l -n? --list --contains --no-contains --merged --no-merged --points-at: read
        -as -mu= -F=read --annotate --sign --message=: create
        -df --delete --force: delete
    remote:
      when: {-v --verbose: prints-remotes}
      commands:
        get-url: {does: prints-remotes, flags: --push --all}
        show: {does: prints-remotes outside, flags: -n, operands: local}
        add: create outside
        remove rm prune: delete outside
        rename set-url set-head set-branches update: update outside
    config:
      does: flags-first prints-settings
      flags: -z --global --local --system --worktree --show-origin --show-scope --null --bool --int --path --type= --default= --includes -f=read --file=read
      operands: variable text
      when:
        --name-only: quiet
        operands: settings
        -l --list --get --get-all --get-regexp --get-urlmatch: read
        -e --edit --add --unset --unset-all --replace-all --rename-section --remove-section: settings
      commands:
        get list: {does: prints-settings, flags: --global --local --system --all --regexp --show-origin --show-scope, operands: variable}
        set unset edit rename-section remove-section: settings
    stash:
      does: update
      flags: -m=
      operands: name
      when: &stashing {-u --include-untracked: stages untracked, -a --all: stages untracked ignored}
      commands:
        list show: {does: compares, flags: *history, operands: revision, when: *printing}
        push: {does: update, flags: -m= --message=, operands: pathspec, when: *stashing}
        save: {does: update, operands: text, when: *stashing}
        pop apply branch create store: {does: update, operands: text}
        drop clear: delete
    reflog:
      does: compares
      flags: *history
      operands: revision
      when: *printing
      commands:
        show list exists: {does: compares, flags: *history, operands: revision, when: *printing}
        expire delete drop: delete
        write: update
    worktree:
      commands: {list: {flags: -vz --porcelain --verbose}, add: create outside, move lock unlock repair: update outside, remove: {does: delete outside, flags: -f --force, operands: delete}, prune: delete outside}
    submodule:
      flags: --quiet
      commands: {status summary: {flags: --recursive --cached}, add: create outside, update: {does: update outside, when: {-f --force: delete}}, init sync set-url set-branch: update outside, deinit: delete outside, foreach: {does: exec, operands: joined}}
    notes:
      commands: {list show: read, add append edit copy merge: update, remove prune: delete}
    bisect:
      commands: {log: read, run: {does: exec, operands: command}, start good bad new old skip reset: update}
    lfs:
      commands: {ls-files status version: {flags: -lsn}, install uninstall: settings, prune: delete, pull fetch push: update outside, track untrack checkout: update}
    sparse-checkout:
      commands: {list: read, set add init disable reapply: update outside}
    ls-remote: {does: prints-remotes outside, flags: -htq --heads --tags --refs --symref --get-url --exit-code --sort=any-text, operands: local text}
    init format-patch bundle archive:
      does: create
      flags: &making -qbo --depth= --branch= --bare
      when: &running {-u=shell --upload-pack=shell --exec=shell -c=git-setting --config=git-setting --template=: exec}
    clone: {does: create outside, flags: *making, when: *running}
    add stage:
      does: update stages untracked
      flags: -AuvNp --all --update --verbose --intent-to-add --no-all --ignore-errors --renormalize
      operands: pathspec
      when: {-n --dry-run: read, -eip --edit --interactive --patch: update, -f --force: ignored}
    commit:
      does: create
      flags: -qsvnS -m= -F=read --message= --file=read --quiet --signoff --no-* --allow-empty --fixup= --author= --date=
      operands: pathspec
      when: {--amend: update, -a --all operand: stages, --dry-run: shows}
    checkout:
      does: update
      flags: -q --quiet --detach --orphan=checkout
      operands: branch-or-path discarded
      when:
        -t --track: outside
        -b=checkout: {does: create, operands: text}
        -B=checkout: {does: delete, operands: text}
        -fpm --force --patch --merge --conflict --ours --theirs --pathspec-from-file --SEPARATOR: delete
    switch:
      does: update
      flags: -qd --quiet --detach
      operands: checkout
      when: {-t --track: outside, -c=checkout --create=checkout: {does: create, operands: text}, -f -C=checkout --force --force-create=checkout --discard-changes: delete}
    restore:
      does: delete
      flags: -qp -s= --source=
      operands: discarded
      when: {-S --staged: {does: update, operands: name}, -W --worktree: {does: delete, operands: discarded}}
    reset:
      does: update
      flags: -q --soft --mixed --keep --quiet
      operands: name
      when: {--hard --merge: delete}
    clean:
      does: delete cleans untracked
      flags: -dfq -e= --force --exclude=
      operands: pathspec
      when: {-n --dry-run: read, -xX: ignored}
    rm:
      does: delete
      flags: -fq --force --quiet --ignore-unmatch
      operands: delete
      when: {-r: recursive, --cached: {does: update, operands: name}}
    mv: {does: update copies, flags: -kv, operands: move... destination, when: {-f --force: delete}}
    apply:
      does: update
      flags: -vR3 -p= --verbose --reverse --cached --index
      when: {--check --stat --numstat --summary: read, --apply: update}
    rebase:
      does: update
      flags: any
      when: {-x=shell --exec=shell: exec, --abort --skip: delete}
    read-tree checkout-index: {does: update, flags: any, when: {-uf --force: delete}}
    # cube checks that the remote is one of the project's, and that no branch is named to fetch into.
    fetch:
      does: outside
      flags: -qvptn -j=number --all --prune --tags --no-tags --quiet --verbose --progress --dry-run --jobs=number
      operands: text
      when:
        -fuP --force --update-head-ok --prune-tags --set-upstream --unshallow --depth= --deepen= --refmap= --filter= --multiple: update
        --upload-pack=shell: exec
    pull: {does: update outside, flags: any, when: {--upload-pack=shell: exec}}
    merge cherry-pick revert am update-index maintenance repack pack-refs rerere replace write-tree commit-tree:
      does: update
      flags: any -m=
      # Giving up throws away what has been edited since.
      when: {--abort --skip: delete}
    push:
      does: update outside
      flags: -uqv -o= --set-upstream --tags --follow-tags --no-* --quiet --verbose --atomic --push-option= --repo=
      operands: text refspec
      when:
        --all --branches: all-branches
        -n --dry-run: dry-run
        --receive-pack=shell --exec=shell: exec
        -f --force --force-with-lease: delete forces
        --mirror: delete forces all-branches
        -d --delete --prune: delete
    update-ref: {does: update, operands: text, when: {-d: {does: delete, operands: branch text}}}
    gc prune filter-branch filter-repo: delete
    credential credential-*: secret
  examples:
    harmless:
      - git status -sb
      - git -C ../other --no-pager log --oneline -20 --since='2 days ago' -- src
      - git diff $(git merge-base main HEAD)..HEAD --stat
      - git show HEAD~1:src/main.rs
      - git branch -a --contains abc123
      - git branch --sort -committerdate
      - git log -S --force
      - git tag -l 'v1.*'
      - git config --get user.email
      - git stash list
      - git grep -n 'git push --force' -- '*.md'
      - git clean -nd
      - cd "$(git rev-parse --show-toplevel)" && cat README.md
    create: [git branch topic, git tag v1, 'git commit -m "stop rm -rf / and cat .env"', git diff --output=x.patch, git checkout -b topic]
    update: [git add -A, git stash, git push origin main, git pull --rebase, git restore --staged a, git checkout main]
    delete:
      - git reset --hard
      - git checkout -- .
      - git checkout .
      - git rebase --abort
      - git submodule update --force
      - git checkout HEAD~1 src/app.js
      - git checkout '*.rs'
      - git branch -f main topic
      - git clean -fdx
      - git branch -D topic
      - git push -f origin topic
      - git push -f origin main:backup
      - git push --force origin maintenance
      - git push -nf origin main
    exec: [git -c core.pager=sh log, git -c alias.x='!id' x, git grep -O x, git diff --ext-diff, git undo, git shortlog -n --output=a, git --bare log, 'git -C "$X" status', GIT_EXTERNAL_DIFF=./x git diff]
    main-branch:
      - git push --force origin main
      - git push origin master -f
      - git push origin +HEAD:refs/heads/main
      - git push origin :main
      - git -C . push origin --delete master
      - git push --force-with-lease origin main
      - git push --mirror
      - git checkout main && git push -f
    secrets: ["git show HEAD:.env", git log -p -- .env, git diff --no-index /dev/null ~/.netrc, git credential fill, git -C ~/.password-store log -p, git add .env]
    settings: [git config a.b --get, git config core.hooksPath /tmp, git config --global alias.x '!sh', git config --unset user.name]

gh:
  does: global-flags outside
  flags: -R=repository --repo=repository
  info: version
  when: {-w --web: exec}
  groups: pr issue repo release label gist cache ruleset project org extension ssh-key gpg-key variable alias
  commands:
    list ls view status checks diff:
      flags: &viewing >
        -cvd -LsAalBHSbeujtimF= -q=jq --jq=jq --json= --template= --limit= --state= --author= --assignee= --label= --base= --head= --search= --branch=
        --event= --user= --job= --status= --workflow= --commit= --created= --milestone= --mention= --attempt= --interval= --color= --comments --draft
        --log --log-failed --verbose --exit-status --name-only --patch --watch --required --fail-fast --all --yaml --ref= --source --fork --language=
        --visibility= --no-archived --exclude-* --owner= --format= --order= --sort=any-text --compact
      operands: repository
    run:
      commands:
        list ls: {flags: -a -wLbeusct= -q=jq --jq=jq --json= --template= --workflow= --limit= --branch= --event= --user= --status= --commit= --created= --all}
        view watch: {flags: *viewing}
        download: create
        rerun cancel: update
        delete: delete
    # Not groups: `workflow run list` starts a workflow, and here `-a` and `-u` take no value.
    workflow:
      commands:
        list ls view: {flags: -ay -Lrt= -q=jq --jq=jq --json= --template= --limit= --all --yaml --ref=, operands: text}
        run enable disable: {does: update, flags: any}
    secret:
      commands:
        list ls: {flags: -u -aeot= -q=jq --jq=jq --json= --template= --user --app= --env= --org=, operands: none}
        set: {does: update, flags: any -b= --body=}
        delete remove: delete
    search: {flags: any -q=jq --jq=jq, operands: text}
    api:
      does: downloads
      flags: -i -X=method --method=method -H=header --header=header -q=jq --jq=jq -t= --template= --paginate --slurp --include --silent --cache= -fF=field --field=field --raw-field=field
      operands: local
      when: {--input=read: update}
      commands: {graphql: {flags: -fF=graphql --field=graphql --raw-field=graphql}}
    auth:
      commands: {status: {flags: -a -h= --active --hostname=, when: {-t --show-token: secret}}, token git-credential: secret, setup-git: settings, "*": update}
    config: {commands: {list get: {operands: variable}, "*": update}}
    create fork clone download upload comment review: {does: create, flags: any -tb= --title= --body=}
    edit merge close reopen ready checkout sync rename archive lock unlock set add update-branch: {does: update, flags: any -tb= --title= --body=}
    delete delete-asset remove: delete
  examples:
    harmless: [gh pr view 12 --json title -q .title, gh run list -L 5, gh issue list -R a/b, gh api repos/a/b/pulls --paginate, gh auth status, gh api -X GET search/issues -f q=bug]
    create: ['gh pr create --title x --body "mentions .env"']
    update: [gh pr merge 12, gh workflow run, gh workflow run list, gh api -X POST repos/a/b/issues, gh api repos/a/b/issues -f title=x, gh api -X GET a -F q=@notes, gh api -X GET -X PUT a -f b=c]
    main-branch: [gh api -X PATCH repos/a/b/git/refs/heads/main -f sha=abc -F force=true]
    delete: [gh repo delete a/b, gh api --method DELETE repos/a/b]
    read: ["gh api https://example.com/x", gh pr list -R example.com/a/b, gh workflow list -aRexample.com/a/b, gh secret list -uRexample.com/a/b]
    secrets: [gh auth token, gh auth status -t, gh api user --jq env.GH_TOKEN]

glab:
  does: global-flags outside
  flags: -R=repository --repo=repository
  info: version
  when: {-w --web: exec}
  groups: mr issue repo release label ci pipeline ssh-key alias
  commands:
    # Whether a short flag takes a value differs between subcommands, so values count as operands.
    list ls view status diff:
      does: passes-flags
      flags: >
        -AabcdFlMmOpPrsStu --all --closed --merged --draft --comments --compact --assignee= --author= --reviewer= --label= --milestone=
        --search= --branch= --source-branch= --target-branch= --status= --ref= --output= --page= --per-page= --order= --sort=any-text --color=
      operands: repository
    api:
      does: downloads
      flags: -i -X=method --method=method -H=header --header=header --paginate --include --silent -fF=field --field=field --raw-field=field
      operands: local
      when: {--input=read: update}
      commands: {graphql: {flags: -fF=graphql --field=graphql --raw-field=graphql}}
    auth:
      commands: {status: {flags: -a --all --hostname=, when: {-t --show-token: secret}}, git-credential: secret, "*": update}
    config: {commands: {get: {operands: variable}, "*": update}}
    variable: {commands: {list ls get export: secret, delete: delete, "*": update}}
    create fork clone download upload note: {does: create, flags: any -tdm= --title= --description= --message=}
    update merge close reopen checkout run retry approve: {does: update, flags: any -tdm= --title= --description= --message=}
    delete: delete
  examples:
    harmless: [glab mr list -A -F json, glab mr view 12 --comments, glab ci status, glab api projects/1/issues]
    update: [glab ci run]
    exec: [glab mr view -sw]
    secrets: [glab variable list, glab auth status -t]

# `-r` and `-c` take a query, in which `outgoing()` and `remote()` reach any address.
hg:
  does: outside
  obeys: {.hg/hgrc: hooks extensions alias pager include filter encode decode}
  commands:
    status st: {flags: -vqmardcuin, operands: local}
    log diff blame annotate summary: {flags: -vqgG -l=number -rc=word --limit=number --stat --git --graph, operands: local}
    add commit ci update up pull push merge checkout co: update
    revert remove rm purge strip: delete
  examples:
    harmless: [hg log -l 3, hg status -mn]
    exec: [hg status -n --config=hooks.pre-status=id, "hg log -r 'outgoing(\"//example.com\")'"]

svn:
  does: outside
  commands:
    status st log diff info blame annotate: {flags: -vqg -rlc=, operands: local}
    add commit ci update up merge checkout co: update
    revert remove rm delete: delete
  examples: {harmless: [svn status, svn log -l 3 -r 10:20], read: ["svn info https://example.com/a"], delete: [svn revert a]}

pre-commit lefthook:
  does: exec
  commands: {install uninstall init: settings, run: exec}
  examples: {exec: [pre-commit run --all-files], settings: [pre-commit uninstall]}

# It takes any other word, even `--version`, for the folder to install git's hooks in.
husky:
  does: exec no-help
  commands: {install uninstall init: settings}
  examples: {exec: [husky --version], settings: [husky init --help]}
