# What a confined call still needs of the user's home and environment. `rules/secrets.yaml` says what is secret.

# These are shown read-only, as is every folder on the PATH.
toolchains: >
  ~/.cargo/bin ~/.rustup ~/go/bin ~/sdk
  ~/.nvm ~/.volta ~/.fnm ~/.local/share/fnm ~/.local/state/fnm_multishells ~/.npm-global ~/.local/share/pnpm ~/Library/pnpm
  ~/.bun/bin ~/.bun/install/global ~/.deno/bin ~/.yarn/bin
  ~/.pyenv ~/.local/bin ~/.local/lib ~/.local/pipx ~/.local/share/pipx ~/.local/share/uv/python ~/.local/share/uv/tools
  ~/.virtualenvs ~/.local/share/virtualenvs ~/.conda/envs ~/miniconda3 ~/anaconda3 ~/miniforge3 ~/micromamba
  ~/.asdf ~/.local/share/mise ~/.local/state/mise/trusted-configs ~/.nix-profile ~/.local/state/nix
  ~/.rbenv ~/.rvm ~/.sdkman ~/.ghcup ~/.opam ~/.elan ~/.juliaup
  ~/.cache/ms-playwright ~/.cache/puppeteer ~/.cache/Cypress ~/.local/share/fonts

# These lie inside a toolchain and must be writable, so the private home's own take their place.
private_inside: ~/.local/share/pnpm/store ~/.local/share/pnpm/.tools

# Tools fill these, as they do hidden folders. A file anywhere else in a private home was probably meant for the real one.
folders_of_tools: go sdk Library node_modules snap

# These are copied into the private home, without the lines that hold a token.
settings: >
  ~/.gitconfig ~/.config/git/config ~/.config/git/ignore ~/.config/git/attributes ~/.editorconfig
  ~/.cargo/config ~/.cargo/config.toml ~/.config/go/env
  ~/.npmrc ~/.yarnrc ~/.yarnrc.yml ~/.config/pnpm/rc ~/.config/pnpm/config.yaml ~/.bunfig.toml ~/.nvmrc
  ~/.config/pip/pip.conf ~/.pip/pip.conf ~/.config/uv/uv.toml ~/.condarc ~/.python-version
  ~/.tool-versions ~/.config/mise/config.toml ~/.gemrc ~/.m2/settings.xml ~/.gradle/gradle.properties

# Programs that only read look at these, so a harmless read may open them.
settings_of_readers: ~/.ignore ~/.fdignore ~/.rgignore ~/.ripgreprc ~/.jq ~/.terminfo ~/.magic ~/.cache/bat ~/.config/git/ignore

# Each of these variables names a file or a folder that is shown read-only.
shown_variables: >
  RUSTUP_HOME GOROOT JAVA_HOME PYENV_ROOT NVM_DIR VOLTA_HOME ASDF_DATA_DIR MISE_DATA_DIR CONDA_PREFIX VIRTUAL_ENV
  SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO CARGO_HTTP_CAINFO
  RIPGREP_CONFIG_PATH BAT_CONFIG_PATH TERMINFO

# Each of these moves a folder from its usual place. It is dropped if the walls make the new place read-only.
moving_variables:
  CARGO_HOME: ~/.cargo
  CARGO_TARGET_DIR: ""
  GOPATH: ~/go
  GOMODCACHE: ~/go/pkg/mod
  GOCACHE: ""
  npm_config_cache: ""
  PIP_CACHE_DIR: ""
  UV_CACHE_DIR: ""
  XDG_CACHE_HOME: ~/.cache
  XDG_CONFIG_HOME: ~/.config
  XDG_STATE_HOME: ~/.local/state

# These lead to something that the walls keep out of reach. The user's proxy is used by cube's, and not by the call.
dropped_variables: >
  SSH_AUTH_SOCK SSH_AGENT_PID DBUS_SESSION_BUS_ADDRESS DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR TMUX TMP TEMP
  HTTP_PROXY HTTPS_PROXY ALL_PROXY FTP_PROXY NO_PROXY http_proxy https_proxy all_proxy ftp_proxy no_proxy
  NPM_CONFIG_PROXY NPM_CONFIG_HTTPS_PROXY CARGO_HTTP_PROXY PIP_PROXY

# These are set unless the user has set them. A download may have to wait for a person, so the time-outs are long.
# A check for a newer version is not worth a question.
default_variables:
  NODE_USE_ENV_PROXY: "1"
  npm_config_update_notifier: "false"
  PIP_DISABLE_PIP_VERSION_CHECK: "1"
  CARGO_HTTP_TIMEOUT: "600"
  PIP_TIMEOUT: "600"
  UV_HTTP_TIMEOUT: "600"
  npm_config_fetch_timeout: "600000"

# A confined call may connect to these, through which a company's machines look up the names of users.
sockets: /var/lib/sss/pipes/nss /run/systemd/userdb
