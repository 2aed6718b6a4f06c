#!/usr/bin/env bash
# Installs the system packages that a job lacks, saying so first. Fails, naming them, if it cannot.
#
#   require.sh build|walls|model|test|bench|screenshots|fuzz|dist|lint...
set -euo pipefail

# Where a tool goes that the system's package manager does not have.
TOOLS=$(cd "$(dirname "$0")/.." && pwd)/.tools
PATH=$PATH:/usr/sbin:$TOOLS/conda/bin:$TOOLS/openssh/bin
# What checks hooks/opencode.js. These releases still run on Node 18, which Debian 12 has.
JS_LINTERS=(eslint@9.39.5 @eslint/js@9.39.5 typescript@5.9.3 @types/node@20.19.43)

# What is needed, by which jobs, and its package under each manager. A dash: that manager installs nothing for it.
NEEDS='
need          jobs                          apt-get            dnf                     pacman       brew
cc            build                         build-essential    gcc                     gcc          -
c++           model                         g++                gcc-c++                 gcc          -
make          model                         make               make                    make         -
cmake         model                         cmake              cmake                   cmake        cmake
libclang      model                         libclang-dev       clang-devel             clang        -
bwrap         walls,test,bench,screenshots  bubblewrap         bubblewrap              bubblewrap   -
git           test,bench,screenshots        git                git                     git          git
ps            test,bench,screenshots        procps             procps-ng               procps-ng    -
npm           test,screenshots,lint         npm                npm                     npm          node
tmux          test,bench                    tmux               tmux                    tmux         tmux
ssh           test,bench,screenshots        openssh-client     openssh-clients         openssh      -
sshd          test,bench,screenshots        -                  -                       openssh      -
curl          test                          curl               curl                    curl         curl
jq            test,dist                     jq                 jq                      jq           jq
perl          test                          perl               perl-Digest-SHA         perl         perl
python        test                          python3-venv       python3                 python       python
vim           test                          vim                vim-enhanced            vim          vim
less          test                          less               less                    less         less
zsh           test                          zsh                zsh                     zsh          zsh
fish          test                          fish               fish                    fish         fish
libfaketime   test                          libfaketime        libfaketime             libfaketime  -
rsvg-convert  screenshots                   librsvg2-bin       librsvg2-tools          librsvg      librsvg
dejavu        screenshots                   fonts-dejavu-core  dejavu-sans-mono-fonts  ttf-dejavu   font-dejavu
clang         fuzz                          clang              clang                   clang        llvm
libfuzzer     fuzz                          libclang-rt-dev    compiler-rt             compiler-rt  llvm
shellcheck    lint                          shellcheck         ShellCheck              shellcheck   shellcheck
actionlint    lint                          -                  -                       actionlint   actionlint
js-linters    lint                          -                  -                       -            -
'

any_exists() {
    for pattern in "$@"; do
        compgen -G "$pattern" >/dev/null && return
    done
    return 1
}

have() {
    case $(uname):$1 in
        # Until Apple's command line tools are installed, these names are stubs.
        Darwin:cc | Darwin:c++ | Darwin:make | Darwin:libclang) xcode-select -p >/dev/null 2>&1 ;;
        Darwin:libfaketime | Darwin:bwrap) true ;;
        *:libclang) [[ -n ${LIBCLANG_PATH:-} ]] || any_exists /usr/{lib,lib64,'lib/llvm*/lib'}/'libclang.so*' ;;
        *:libfaketime) any_exists /usr/{lib,lib64,'lib/*'}/{,faketime/}libfaketimeMT.so.1 ;;
        *:libfuzzer) any_exists "$(clang -print-resource-dir 2>/dev/null)"'/lib/*/libclang_rt.fuzzer*' ;;
        *:perl) perl -MDigest::SHA -e 1 2>/dev/null ;;
        *:python) python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null ;;
        *:dejavu) fc-list 2>/dev/null | grep 'DejaVu Sans Mono' >/dev/null ;;
        *:js-linters) [[ $(cat "$TOOLS/npm/installed" 2>/dev/null) == "${JS_LINTERS[*]}" ]] ;;
        *) command -v "$1" >/dev/null ;;
    esac
}

# Prints the rows of the needs that the jobs lack.
lacking() {
    while read -r need jobs packages; do
        for job in "$@"; do
            if [[ ,$jobs, == *,$job,* ]] && ! have "$need"; then
                echo "$need $packages"
                break
            fi
        done
    done <<<"$NEEDS"
}

# One column of such rows, on one line.
names() {
    tr -s ' ' | cut -d ' ' -f "$1" | sed '/^-$/d' | sort -u | paste -s -d ' ' -
}

as_root() {
    local command=("$@")
    if ((EUID != 0)); then
        if [[ -t 0 ]]; then command=(sudo "$@"); else command=(sudo -n "$@"); fi
    fi
    echo "+ ${command[*]}"
    "${command[@]}"
}

install() {
    local packages
    if [[ $(uname) == Darwin ]]; then
        have cc || { xcode-select --install; return 1; }
        read -ra packages < <(names 5 <<<"$1")
        ((${#packages[@]})) || return 0
        have brew && brew install "${packages[@]}"
    elif have apt-get; then
        read -ra packages < <(names 2 <<<"$1")
        ((${#packages[@]})) || return 0
        # One unreachable source fails the update, and the rest may still serve.
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${packages[@]}"
    elif have dnf; then
        read -ra packages < <(names 3 <<<"$1")
        ((${#packages[@]})) || return 0
        as_root dnf install -y "${packages[@]}"
    elif have pacman; then
        read -ra packages < <(names 4 <<<"$1")
        ((${#packages[@]})) || return 0
        as_root pacman -S --needed --noconfirm "${packages[@]}"
    fi
}

install_from_conda_forge() {
    local manager
    manager=$(command -v micromamba || command -v mamba || command -v conda) || return
    echo "+ $manager create --prefix $2 $1"
    "$manager" create --quiet --yes --prefix "$2" --override-channels --channel conda-forge "$1"
}

install_js_linters() {
    echo "+ npm install --prefix $TOOLS/npm ${JS_LINTERS[*]}"
    npm install --no-audit --no-fund --ignore-scripts --save-exact --prefix "$TOOLS/npm" "${JS_LINTERS[@]}" || return
    echo "${JS_LINTERS[*]}" >"$TOOLS/npm/installed"
}

missing=$(lacking "$@")
[[ -z $missing ]] && exit
echo "Installing what this machine lacks: $(names 1 <<<"$missing")" >&2
install "$missing" >&2 || true
hash -r
if [[ $missing == *actionlint* ]] && ! have actionlint; then
    install_from_conda_forge actionlint "$TOOLS/conda" >&2 || true
fi
# The system's package would also open this machine to logins.
if [[ $missing == *sshd* ]] && ! have sshd; then
    install_from_conda_forge openssh "$TOOLS/openssh" >&2 || true
fi
if [[ $missing == *js-linters* ]]; then
    install_js_linters >&2 || true
fi
missing=$(lacking "$@")
[[ -z $missing ]] && exit
echo "Could not install: $(names 1 <<<"$missing"). Install them yourself, then run this again." >&2
exit 1
