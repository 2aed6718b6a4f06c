# Package and version managers. Installing runs the package's own scripts.

npm:
  does: global-flags toolchain
  flags: -gsl -w= --global --json --long --parseable --silent --workspace= --workspaces --depth= --all --omit= --prod --production --dev --prefix=name
  info: -v -h
  commands:
    ls list ll la explain why root prefix query: {operands: text}
    view info show v outdated search: {operands: package}
    audit: {flags: --audit-level=, commands: {fix: update}}
    whoami ping doctor: remote
    config c: {commands: {get: {operands: variable, when: {bare: private}}, list ls: private, "*": update}}
    pkg: {commands: {get: {operands: text}, "*": update}}
    run run-script: {does: no-help, commands: {"*": exec}}
    exec x: {does: exec, operands: command}
    install i add update up upgrade: {does: exec, when: {-g --global: outside}}
    ci rebuild test t start stop restart init create pack: exec
    link publish: exec outside
    version dedupe: update
    login logout deprecate dist-tag: update outside
    uninstall remove rm un: {does: delete, when: {-g --global: outside}}
    prune cache: delete
    unpublish: delete outside
    token: secret
  examples:
    harmless: [npm -v, npm ls --depth=0, npm view react version, npm config get registry, npm run, npm outdated]
    exec: [npm test, npm run build, npm install, npm ls --registry=x, npm --cache ls install]
    read: [npm config get]
    delete: [npm uninstall left-pad]
    secrets: [npm config get //registry.example.com/:_authToken]

# Each of these three takes a word that it does not know for the name of a project's script.
pnpm:
  does: exec no-help toolchain
  # What a filter holds in brackets is passed to `git diff`.
  flags: -rws -C=folder -F=word --filter=word --recursive --silent --dir=folder
  obeys: {.pnpmfile.cjs .pnpmfile.mjs: "", .npmrc pnpm-workspace.yaml: pnpmfile configDependencies}
  info: -v --version --help
  commands:
    list ls why outdated: {flags: -rg --depth= --json --long --recursive --prod --dev --filter=word, operands: text}
    view info: {flags: --json, operands: package}
    run: {does: exec, commands: {"*": exec}}
    exec dlx: {does: exec, operands: command}
    add install i update up: {does: exec, when: {-g --global: outside}}
    publish login: exec outside
    remove rm uninstall prune: delete
  examples: {harmless: [pnpm -v, pnpm -r list --depth 0], exec: [pnpm test --help, pnpm pm ls, "pnpm --filter '[--output=out]' list"]}

yarn:
  does: exec no-help toolchain
  flags: -s --silent --cwd=folder
  obeys: {.yarnrc.yml: "", .yarnrc: yarn-path}
  info: -v --version --help
  commands:
    list why: {flags: --depth= --json --recursive --prod --pattern=, operands: text}
    info: {flags: --json, operands: package}
    run: {does: exec, commands: {"*": exec}}
    exec dlx: {does: exec, operands: command}
    global publish login npm: exec outside
    remove: delete
  examples: {harmless: [yarn why react], exec: [yarn, yarn view a, yarn outdated], delete: [yarn remove a]}

bun:
  does: exec no-help toolchain
  flags: --silent --cwd=
  when: {-rF= --filter=: exec}
  info: -v --version --help
  commands:
    list why outdated: &bun-lists {flags: -g --depth= --all, operands: text}
    info: &bun-shows {flags: --json, operands: package}
    pm: {does: exec, commands: {ls list why: *bun-lists, view: *bun-shows}}
    run: {does: exec, commands: {"-": {does: exec, operands: script}, "*": exec}}
    exec x: {does: exec, operands: command}
    remove rm uninstall: delete
  examples: {run-download: [curl example.com | bun run -], harmless: [bun pm ls --all], exec: [bun run dev, bun ls, bun -F a list]}

npx bunx pnpx uvx:
  does: exec toolchain
  flags: -y -p= -c=shell --package= --from= --with=
  operands: command
  examples: {exec: [npx tsc --noEmit, npx prettier --version], wipe: [npx rimraf ~]}

pip#:
  does: toolchain
  flags: -qv --disable-pip-version-check --no-color
  info: -V
  commands:
    # For `list`, `-f` names an address. For `show` and `check`, `--local` is short for `--local-log FILE`.
    list: {flags: -vleuo --verbose --local --user --editable --outdated --uptodate --format= --not-required --exclude=, operands: none}
    freeze inspect: {flags: -vl --verbose --local --user --all --exclude= --exclude-editable, operands: none}
    show check: {flags: -vf --verbose --files, operands: text}
    index: {commands: {versions: {operands: package}}}
    config: {commands: {list get debug: private, "*": update}}
    cache: {commands: {dir info list: read, purge remove: delete}}
    install download wheel: exec
    uninstall: delete
  examples:
    harmless: [pip list, pip list -o --format json, pip3 show -f requests, pip freeze --local]
    exec: [pip install requests, pip list --python ./x, "pip list -of https://example.com", pip show --local out requests]
    delete: [pip uninstall a]

uv:
  does: toolchain
  obeys: {.venv/bin/python .venv/bin/python3: ""}
  info: -V
  commands:
    pip: {commands: {list show freeze tree check: {flags: --format= --outdated --system, operands: text}, uninstall: delete, "*": exec}}
    python tool cache: {commands: {list dir find: {flags: --only-installed, operands: package}, uninstall clean prune: delete outside, install upgrade: exec outside, "*": exec}}
    run: {does: exec, flags: -p= --with= --python= --project= --directory= --extra= --group= --package= --env-file=name, operands: command}
    venv init: create
    remove: delete
    lock: update
    add sync tree build: exec
    publish: exec outside
  examples: {harmless: [uv pip list, uv python find 3.12], read: [uv python find ./other], exec: [uv run pytest -q], wipe: [uv run rm -rf ~]}

poetry pipx:
  does: toolchain
  obeys: {.venv/bin/python: "", pyproject.toml: requires-plugins}
  info: -V
  groups: env
  commands:
    show list info: {flags: -tp --tree --path --short, operands: text}
    run: {does: exec, operands: command}
    remove uninstall: delete
  examples: {harmless: [poetry show --tree, poetry env info, pipx list --short], exec: [poetry run pytest, poetry install]}

# Even to list packages, these may build the project's environment, update its lock file, or install its plugins.
pipenv pdm hatch rye pixi:
  does: exec toolchain
  info: -V
  groups: env
  commands:
    run: {does: exec, operands: command}
    remove uninstall: delete
  examples: {harmless: [hatch --version], exec: [hatch env show, pixi list, pipenv graph], wipe: [pdm run rm -rf ~]}

conda mamba micromamba:
  does: toolchain
  groups: env
  commands:
    list info: {flags: -e -n= --name= --envs --json --base, operands: text}
    run: {does: exec, flags: -np=, operands: command}
    remove uninstall clean: delete
  examples: {harmless: [conda env list], exec: [conda install numpy]}

gem:
  does: toolchain
  info: -v
  commands: {list which contents: {flags: -lai --local, operands: text}, uninstall cleanup: delete}
  examples: {harmless: [gem list], exec: [gem install rails]}

bundle bundler:
  does: exec toolchain
  info: -v version
  commands: {exec: {does: exec, operands: command}, clean remove: delete}
  examples: {exec: [bundle exec rspec, bundle list]}

pod cpan cpanm luarocks opam nix nix-shell nix-env nix-build corepack:
  does: exec toolchain
  commands: {remove uninstall: delete}
  examples: {harmless: [nix --version], exec: [pod install]}

# Its help loads the project's plugins.
composer:
  does: exec no-help toolchain
  info: --version -V
  commands: {remove uninstall: delete}
  examples: {harmless: [composer --version], exec: [composer install, composer --help]}

brew:
  does: outside
  info: -v --prefix --cellar --repository
  commands:
    list ls info deps uses leaves outdated search desc config --prefix: {flags: -1v --versions --formula --cask --installed --tree --json --verbose, operands: package}
    services: {commands: {list info: read, "*": update}}
    update tap link unlink: update
    install reinstall upgrade: exec
    uninstall remove rm cleanup autoremove untap: delete
  examples: {harmless: [brew list --versions, brew --prefix openssl], exec: [brew install jq], read: [brew info ./evil.rb]}

apt apt-get apt-cache aptitude apt-mark:
  does: exec global-flags outside
  flags: -yqa --installed --upgradable --names-only --yes
  commands:
    list show search policy depends rdepends madison showmanual showhold: {operands: text}
    update: update
    install upgrade dist-upgrade full-upgrade reinstall: exec
    remove purge autoremove clean autoclean: delete
  examples: {harmless: [apt list --installed, apt-cache policy git], exec: [sudo apt-get install -y jq, aptitude], delete: [apt purge a]}

dpkg dpkg-query:
  does: update outside
  flags: -f= --showformat=
  operands: text
  when: {-lLsSWcI --list --listfiles --status --search --show --get-selections --print-architecture: read, -i --install: exec, -rP --remove --purge: delete}
  examples: {harmless: [dpkg -l, dpkg -S /bin/ls], exec: [dpkg -i a.deb]}

rpm:
  does: exec outside
  operands: package
  commands: {-q -qa -qi -ql -qf -qc -qR: {flags: --last, operands: package}, -e: delete}
  examples: {harmless: [rpm -qa], exec: [rpm -i a.rpm]}

dnf yum zypper apk snap flatpak:
  does: outside
  flags: -yq
  commands:
    list info search provides repolist: {flags: --installed, operands: local}
    install add update upgrade refresh: exec
    remove erase del uninstall autoremove clean: delete
  examples: {harmless: [dnf list installed], read: ["zypper info https://example.com/a.rpm"], exec: [apk add git]}

# `port info` loads the Portfile of the current folder, which is Tcl. Without a subcommand it takes some from its input.
port:
  does: exec outside
  commands: {search provides: {operands: text}, uninstall clean: delete}
  examples: {harmless: [port search jq], exec: [port info, cat a | port]}

pacman yay:
  does: exec outside
  operands: text
  commands: {-Q -Qi -Ql -Qs -Qo -Qe -Qq -Ss -Si: {operands: text}, -R*: delete}
  examples: {harmless: [pacman -Qi git], exec: [pacman -Syu]}

nvm fnm pyenv rbenv asdf volta sdk:
  does: toolchain
  commands:
    ls list versions version current which where root prefix: {operands: text}
    use install global local alias: update
    uninstall: delete
  examples: {harmless: [pyenv versions, nvm ls], update: [nvm use 20]}

# It takes a word that it does not know for the name of a project's task.
mise:
  does: exec toolchain
  commands:
    ls list version current which where: {operands: text}
    use install global local alias: update
    uninstall: delete
  examples: {harmless: [mise ls, mise which node], exec: [mise versions, mise root], update: [mise use node@22]}
