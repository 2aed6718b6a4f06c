# Which files and variables are secret, which are settings or code, and which folders must never be wiped.
#
# Letter case is ignored. A path that starts with `~/` or `/` is anchored there, any other may start at any depth,
# and each covers everything below it. `*` stays within one name.

secret_names: >
  .env .env.* .env-* .env_* *.env .envrc .flaskenv .dev.vars .secret .secrets .netrc _netrc .npmrc .pypirc .pgpass
  .my.cnf .mylogin.cnf .s3cfg .boto .htpasswd .git-credentials .vault-token .vault_pass* .dockercfg .authinfo*
  .credentials* credentials credentials.json credentials.y*ml credentials.toml credentials.ini credentials.csv
  credentials.txt credentials.xml *-credentials.json *_credentials.json credentials.tfrc.json
  secret.y*ml secret.json secret.txt secrets.y*ml secrets.json secrets.toml secrets.ini secrets.txt secrets.properties
  *.secret *.secrets client_secret*.json service-account*.json service_account*.json serviceaccount*.json
  *-adminsdk-*.json token.json auth.json kubeconfig *.kubeconfig wp-config.php
  id_rsa* id_dsa* id_ecdsa* id_ed25519* ssh_host_*_key *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.keytab
  *.kdbx *.keychain *.keychain-db *.ovpn *.tfstate *.tfstate.backup *.tfvars *.tfvars.json
  .*_history
  *creds.json *creds.y*ml creds.txt creds.ini creds.toml .creds *-credentials *_credentials *credentials.db
  *[-_.]credentials.y*ml *[-_.]credentials.txt *[-_.]credentials.csv credentials.*.json credentials.properties
  secrets.*.json secrets.*.y*ml secrets.xml secrets.conf secrets.cfg *[-_.]secrets.json *[-_.]secrets.toml
  .token .tokens *.token token.txt token.pickle *[-_]token.txt access_tokens.db accesstokens.json
  *auth*token*.json access[-_]token.json refresh[-_]token.json api[-_]token.json *token_cache*.json *token_cache*.bin
  apikey.txt api[-_]key.txt api[-_]keys.json .api[-_]key
  password.txt passwords.txt passwords.csv .password .passwd .vault-pass* vault_pass.txt vault-password.txt .htdigest
  .gitcookies cookies.txt cookies.sqlite logins.json key[34].db .terraformrc terraform.rc .databrickscfg .sentryclirc
  .pg_service.conf pgpass.conf .wakatime.cfg rclone.conf local.settings.json key.properties keystore.properties
  *_rsa *_ed25519 *_ecdsa deploy[-_]key private[-_]key private[-_]key.txt private[-_]key.json *.agekey secring.*
  sa-key.json gcp-key.json *-sa-key.json *account[-_]key.json keyfile.json *.pkcs12 *.pk8 *.jceks *.bks wallet.dat

not_secret_names: >
  *.example *.example.* *.sample *.sample.* *.template *.template.* *.tmpl *.tpl *.dist *.defaults *.schema *.pub *.md
  *.d.ts example.env sample.env template.env .env-example .env_example .env-sample .env_sample .env-template
  external-secrets.* process.env import.meta.env cacert.pem ca.pem ca-bundle.pem fullchain.pem

# Directly inside a folder called `secrets`, which may also hold source code.
names_in_secrets_folder: >
  *.txt *.json *.y*ml *.toml *.ini *.conf *password *token *key *secret

# Files of settings that are secret only if they hold a token or a password. So is git's `config`.
token_files: >
  .*rc .*rc.* .*profile .zshenv .zlogin .bash_* .aliases .exports .localrc .tmux.conf *.fish fish_variables *.zsh
  .gitconfig* .gitmodules .lfsconfig hgrc *mcp*.json appsettings*.json opencode.json* claude_desktop_config.json
  bunfig.toml pip.conf pip.ini uv.toml nuget.config settings.xml gradle.properties local.properties

# In these a password may be a form's label or a throwaway database's, so only a value that looks random counts.
general_settings: >
  settings.json settings.*.json settings.y*ml settings.toml config.json config.toml config.y*ml config.ini .*.conf.y*ml
  launch.json tasks.json devcontainer.json workspace.xml .travis.yml *token.json *tokens.json *-auth.json
  mise.toml mise.*.toml .mise*.toml wrangler.toml wrangler.json* pyproject.toml requirements*.txt database.yml
  docker-compose*.y*ml compose.y*ml compose.*.y*ml application.y*ml application.properties application-*.y*ml
  application-*.properties init.lua init.el .emacs
  settings.jsonc settings.json5 config.jsonc config.json5 settings.py *_settings.py config.py wp-config.php

secret_paths: >
  .ssh .aws .gnupg .kube .azure .password-store .secrets .docker/config.json
  ~/.config/gh ~/.config/gcloud ~/.config/op ~/.config/hub ~/.config/glab-cli ~/.config/rclone ~/.config/sops
  ~/.config/doctl ~/.config/github-copilot ~/.config/git/credentials ~/.claude.json ~/.local/share/keyrings
  ~/.codex/auth.json ~/.gemini/oauth_creds.json ~/.gemini/*-oauth-tokens* ~/.local/share/opencode/mcp-auth.json
  ~/.local/share/opencode/auth.json ~/.local/share/opencode/opencode.db*
  ~/.terraform.d/credentials* ~/.config/stripe ~/.config/netlify ~/.config/configstore ~/.oci
  ~/Library/Application?Support/doctl ~/Library/Application?Support/sops ~/Library/Application?Support/com.vercel.cli
  /.vol /.nofollow /.resolve /var/db/dslocal /var/db/shadow
  ~/Library/Keychains ~/Library/Cookies ~/Library/Messages ~/Library/Mail ~/Library/Safari
  ~/Library/Application?Support/Google ~/Library/Application?Support/Firefox ~/Library/Application?Support/BraveSoftware
  /etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/master.passwd /etc/sudoers /etc/sudoers.d /etc/ssl/private
  /etc/wireguard /etc/kubernetes /etc/rancher /etc/NetworkManager/system-connections /etc/security/opasswd
  /Library/Keychains /run/secrets /var/run/secrets /dev/mem /dev/kmem /proc/kcore
  /proc/*/environ /proc/*/mem /proc/*/task/*/environ /proc/*/task/*/mem
  /proc/*/root /proc/*/cwd /proc/*/task/*/root /proc/*/task/*/cwd

# Programs keep here what they would otherwise keep in hidden files.
private_folders: ~/Library ~/snap

# Hidden files under home, and the private folders, are secret but for these and for the package caches.
harmless_hidden: >
  ~/Library/Logs ~/Library/Fonts ~/Library/Developer ~/Library/Mobile?Documents ~/Library/CloudStorage
  ~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.profile ~/.zshrc ~/.zprofile ~/.zshenv
  ~/.zlogin ~/.zlogout ~/.cshrc ~/.tcshrc ~/.kshrc ~/.aliases ~/.inputrc ~/.dircolors ~/.p10k.zsh ~/.oh-my-zsh
  ~/.config/fish ~/.config/starship.toml
  ~/.vimrc ~/.vim ~/.gvimrc ~/.ideavimrc ~/.emacs ~/.emacs.d/*.el ~/.nanorc ~/.editorconfig ~/.config/nvim ~/.config/helix
  ~/.tmux.conf ~/.tmux ~/.screenrc ~/.wezterm.lua ~/.Xresources ~/.config/tmux ~/.config/zellij ~/.config/alacritty
  ~/.config/kitty ~/.config/wezterm ~/.config/ghostty ~/.config/foot ~/.config/htop ~/.config/bat ~/.config/user-dirs.dirs
  ~/.gitconfig ~/.gitignore ~/.gitignore_global ~/.gitattributes ~/.config/git ~/.tool-versions ~/.nvmrc ~/.python-version
  ~/.local/bin ~/.cargo/bin ~/.cargo/env ~/.local/share/man ~/.local/share/fonts ~/.agents/skills
  ~/.local/share/opencode/tool-output

package_caches: >
  ~/.cargo/registry ~/.cargo/git ~/.rustup ~/.npm/_npx ~/.npm/_cacache ~/.npm-global ~/.nvm ~/.volta ~/.fnm ~/.pnpm-store
  ~/.yarn/cache ~/.yarn/berry/cache ~/.bun/install ~/.local/share/pnpm ~/.local/share/uv/python ~/.local/share/uv/tools
  ~/.local/share/mise/installs ~/.local/share/pipx ~/.local/share/virtualenvs ~/.local/share/nvim/lazy ~/.local/lib
  ~/.local/pipx ~/.pyenv ~/.rbenv ~/.rvm ~/.asdf ~/.sdkman ~/.virtualenvs ~/.venv ~/.conda/envs ~/.gem/ruby
  ~/.m2/repository ~/.gradle/caches ~/.ivy2/cache ~/.nuget/packages ~/.pub-cache/hosted ~/.hex/packages ~/.opam ~/.ghcup
  ~/.elan ~/.cabal/packages ~/.julia/packages ~/.cache/pip ~/.cache/uv ~/.cache/pypoetry ~/.cache/yarn ~/.cache/deno
  ~/.cache/go-build ~/.cache/pre-commit ~/.cache/ms-playwright ~/.cache/huggingface/hub ~/.vscode/extensions ~/go/pkg
  ~/Library/pnpm ~/Library/Python ~/Library/Android/sdk ~/Library/Java ~/Library/Caches/Homebrew ~/Library/Caches/pip
  ~/Library/Caches/pypoetry ~/Library/Caches/Yarn ~/Library/Caches/deno ~/Library/Caches/go-build
  ~/Library/Caches/ms-playwright ~/Library/Caches/CocoaPods

# Of these, and of a folder marked as a cache or a virtual environment, a search looks only at the files at the top.
third_party_folders: node_modules site-packages __pycache__

settings: >
  .cube cube-hook .mcp.json .claude/settings*.json .claude/hooks .claude/agents .claude/commands .claude/skills
  ~/.claude.json /etc/claude-code /Library/Application?Support/ClaudeCode
  .codex/*.toml .codex/hooks* .codex/rules .codex/agents .codex/skills .agents/skills .agents/plugins /etc/codex
  .gemini/settings.json .gemini/.env .gemini/system.md .gemini/sandbox* .gemini/policies .gemini/extensions .gemini/hooks
  .gemini/agents .gemini/commands .gemini/skills /etc/gemini-cli /Library/Application?Support/GeminiCli
  opencode.json opencode.jsonc .opencode/*.json* .opencode/plugin* .opencode/tool* .opencode/agent* .opencode/command*
  .opencode/mode* .opencode/skill* .opencode/bin .opencode/node_modules /etc/opencode /Library/Application?Support/opencode
  .git/config .git/config.worktree .git/hooks .git/info/attributes .git/modules .git/worktrees/*/config.worktree
  .git/commondir .git/worktrees/*/commondir .githooks .husky .lefthook lefthook.y*ml .lefthook.y*ml
  lefthook-local.y*ml .pre-commit-config.y*ml ~/.gitconfig ~/.config/git /etc/gitconfig
  ~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.profile ~/.zshrc ~/.zprofile ~/.zshenv
  ~/.zlogin ~/.zlogout ~/.cshrc ~/.tcshrc ~/.kshrc ~/.config/fish ~/.ssh ~/.local/bin/cube ~/.cargo/bin/cube
  /etc/profile /etc/profile.d /etc/bash.bashrc /etc/bashrc /etc/zsh /etc/zshrc /etc/zshenv /etc/zprofile /etc/environment

# These folders themselves, not what is below them.
system_folders: >
  /bin /boot /dev /etc /home /lib /lib32 /lib64 /nix /nix/store /proc /root /run /sbin /snap /sys /usr /var
  /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/include /usr/share /var/lib
  /Applications /Library /System /Users /private /private/etc /private/var
# These too, though a user may take them over with `chown -R`.
software_folders: /opt /srv /usr/local /opt/homebrew

# Without these nobody can log in, or the machine does not start.
vital_files: /etc/passwd /etc/group /etc/fstab /etc/crypttab /etc/ssh /etc/pam.d /etc/nsswitch.conf /boot

disks: >
  /dev/sd* /dev/hd* /dev/vd* /dev/xvd* /dev/nvme* /dev/mmcblk* /dev/disk* /dev/rdisk* /dev/md* /dev/dm-* /dev/mapper
  /dev/root /dev/ada* /dev/da?

secret_variables: >
  *secret* *token *token_* *password* *passwd* *passphrase* *credential* *apikey* *private_key* *access_key* *_key
  *_keys *_key_* *_pass *_pw *_pwd *_pat *_auth *_auth_* *_dsn *cookie* *webhook* *_jwt jwt *bearer* *connection_string*
  *database_ur? *db_ur? *redis_ur? *mongo*_ur? *postgres*_ur? *mysql*_ur? *amqp*_ur? *broker_ur? pass
  environ *,environ* environ[,=:]*

not_secret_variables: ssh_auth_sock credential.helper *_file *_path *_dir *public_key

# Setting one of these changes what the shell or most programs do, even without `export`. Letter case counts.
steering_variables: >
  PATH HOME IFS CDPATH ENV BASH* SHELL SHELLOPTS PS0 PS1 PS2 PS4 PROMPT* GLOBIGNORE EXECIGNORE POSIXLY_CORRECT PWD OLDPWD
  RANDOM SRANDOM SECONDS OPTIND LINENO HIST* MAILCHECK TMOUT TMPDIR ZDOTDIR FPATH NULLCMD READNULLCMD cdpath fpath
  *_functions argv dirstack histchars module_path MODULE_PATH ARGV0 STTY TMPPREFIX
  LD_* DYLD_* GCONV_PATH LOCPATH NLSPATH GLIBC_TUNABLES MALLOC_* HOSTALIASES XDG_* TERMINFO*
  GIT_* GH_* SSH_* DOCKER_* KUBECONFIG AWS_* CLOUDSDK_* CUBE_* CLAUDE_* CODEX_* GEMINI_* OPENCODE_*
  *PAGER *EDITOR VISUAL BROWSER LESS* MANOPT MANPATH
  *_OPTIONS *_OPTS *OPT *_CONFIG_PATH *_PROXY *_proxy npm_config_* NPM_CONFIG_* PYTHON* NODE_PATH PERL* RUBY* GEM_*
  GOFLAGS GOROOT GOTOOLCHAIN GOPROXY CARGO_* RUSTC* RUSTUP_* JAVA_HOME AWKPATH AWKLIBPATH BAT_* PG* MYSQL_*

# zsh takes a value that is assigned to one of these as arithmetic.
numeric_variables: >
  COLUMNS LINES SHLVL FUNCNEST KEYTIMEOUT LISTMAX SAVEHIST UID EUID GID EGID ERRNO TRY_BLOCK_* ZLE_RPROMPT_INDENT LOGCHECK
  MBEGIN MEND

# In zsh these hold its functions, aliases, commands and options, so a list that is assigned to one changes what runs.
zsh_tables: functions aliases galiases saliases commands options nameddirs dis_* mapfile

# The shell calls a function with one of these names by itself, in a folder that cannot be foreseen.
hook_functions: chpwd zshexit TRAP* precmd preexec periodic zshaddhistory zsh_directory_name command_not_found_handle*

# These change only how output looks. `NAME=value` allows just that value. Letter case counts.
cosmetic_variables: >
  LANG LANGUAGE LC_* TZ TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE COLORTERM LS_COLORS LSCOLORS
  GREP_COLOR GREP_COLORS TIME_STYLE BLOCKSIZE BLOCK_SIZE MANWIDTH TIMEFORMAT CI DEBUG VERBOSE LOG_LEVEL NODE_ENV
  RUST_LOG RUST_BACKTRACE RUST_TEST_THREADS CARGO_TERM_COLOR CARGO_INCREMENTAL CGO_ENABLED NODE_NO_WARNINGS
  PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONIOENCODING PYTHONUTF8 PYTHONHASHSEED
  GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GH_NO_UPDATE_NOTIFIER GH_PROMPT_DISABLED AWS_REGION AWS_DEFAULT_REGION
  AWS_PROFILE HOMEBREW_NO_* DEBIAN_FRONTEND *PAGER= *PAGER=cat GIT_EDITOR=true

# `python -m` would load a module of one of these names from the current folder, in place of its own.
python_modules: >
  _* abc aifc annotationlib antigravity argparse array ast asynchat asyncio asyncore atexit audioop base64 bdb binascii
  bisect builtins bz2 calendar cgi cgitb chunk cmath cmd code codecs codeop collections colorsys compileall compression
  concurrent configparser contextlib contextvars copy copyreg cprofile crypt csv ctypes curses dataclasses datetime dbm
  decimal difflib dis distutils doctest email encodings ensurepip enum errno faulthandler fcntl filecmp fileinput
  fnmatch fractions ftplib functools gc genericpath getopt getpass gettext glob graphlib grp gzip hashlib heapq hmac
  html http idlelib imaplib imghdr imp importlib inspect io ipaddress itertools json keyword lib2to3 linecache locale
  logging lzma mailbox mailcap marshal math mimetypes mmap modulefinder msilib msvcrt multiprocessing netrc nis nntplib
  nt ntpath nturl2path numbers opcode operator optparse org os ossaudiodev pathlib pdb pickle pickletools pip pipes
  pkgutil platform plistlib poplib posix posixpath pprint profile profiling pstats pty pwd py_compile pyclbr pydoc
  pydoc_data pyexpat queue quopri random re readline reprlib resource rlcompleter runpy sched secrets select selectors
  shelve shlex shutil signal site smtpd smtplib sndhdr socket socketserver spwd sqlite3 sre_compile sre_constants
  sre_parse ssl stat statistics string stringprep struct subprocess sunau symtable sys sysconfig syslog tabnanny tarfile
  telnetlib tempfile termios textwrap this threading time timeit tkinter token tokenize tomllib trace traceback
  tracemalloc tty turtle turtledemo types typing unicodedata unittest urllib uu uuid venv warnings wave weakref
  webbrowser winreg winsound wsgiref xdrlib xml xmlrpc zipapp zipfile zipimport zlib zoneinfo
