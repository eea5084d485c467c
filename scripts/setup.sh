# What the scripts share: where things are, and how to get what is missing.
# What scripts/demo uses of it must run on macOS too, with bash 3.2 and no GNU tools.
# shellcheck shell=bash disable=SC2034

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${SEAL5_PATCH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/seal5-patch}
[[ $cache == /* ]] || cache=$PWD/$cache
export SEAL5_PATCH_CACHE=$cache
target=${CARGO_TARGET_DIR:-target}
[[ $target == /* ]] || target=$root/$target

note() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# Prints the comment at the top of the running script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
  exit "$1"
}

# need PROGRAM[:PACKAGE]...
# Installs the Debian package of each program that is missing. A PROGRAM with a slash is a file.
need() {
  local item missing=() as_root=env
  for item; do
    command -v "${item%:*}" > /dev/null || [[ $item == /* && -e ${item%:*} ]] || missing+=("${item#*:}")
  done
  ((${#missing[@]})) || return 0
  command -v apt-get > /dev/null || die "install ${missing[*]}, and run this again"
  ((EUID == 0)) || as_root=sudo
  note "Installing ${missing[*]}"
  # One unreachable third-party source fails the update, though the rest is usable.
  "$as_root" apt-get -qq update || true
  "$as_root" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -y -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}" > /dev/null ||
    die "cannot install ${missing[*]}: install them yourself and run this again"
}

need_rust() {
  command -v cargo > /dev/null || die "there is no cargo: install Rust 1.89 or later with rustup"
  need git cc:build-essential
}

# provide DIR COMMAND...
# Runs COMMAND to make DIR, unless an earlier run finished it. Conda prefixes and venvs cannot be
# moved into place, so a file beside DIR marks it as unfinished instead.
provide() (
  dir=$1
  shift
  mkdir -p "${dir%/*}"
  exec 9> "$dir.lock"
  flock 9
  [[ -d $dir && ! -e $dir.unfinished ]] && exit
  touch "$dir.unfinished"
  rm -rf "$dir"
  "$@" || die "cannot set up $dir"
  rm "$dir.unfinished"
)

# from_conda DIR PACKAGE
from_conda() {
  local client
  client=$(command -v micromamba || command -v mamba || command -v conda) ||
    die "$2 comes from conda-forge: put micromamba, mamba or conda on PATH.
\`scripts/test --quick\` needs none of them, and \`verify\` also takes Debian's llvm-N-dev."
  note "Installing $2"
  "$client" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "$2" >&2
}

# venv NAME REQUIREMENT...
# Makes the Python environment $cache/NAME.
venv() {
  local dir=$cache/$1
  shift
  provide "$dir" make_venv "$dir" "$@"
}

make_venv() {
  need python3
  python3 -c 'import ensurepip' 2> /dev/null || need /usr/share/doc/python3-venv:python3-venv
  note "Installing ${*:2} in $1"
  python3 -m venv "$1" && "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

# Seal5 itself, as a peer for tests and benchmarks, and LLVM's test runner.
seal5_venv() { venv seal5-venv seal5==0.3.3 lit; }

# in_background COMMAND...
# Starts COMMAND with its output held back until `await`, and stops it if the script ends first.
in_background() {
  background_log=$(mktemp)
  # Job control gives it a process group of its own.
  set -m
  "$@" < /dev/null > "$background_log" 2>&1 &
  background=$!
  set +m
  trap 'kill -- "-$background" 2> /dev/null || true; rm -f "$background_log"' EXIT
}

await() {
  local status=0
  wait "$background" || status=$?
  trap - EXIT
  cat "$background_log" >&2
  rm "$background_log"
  return "$status"
}

# What get-llvm needs, for scripts that start it where it cannot ask for a password.
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
need_for_sources() { need git xz:xz-utils "$keyring:debian-archive-keyring"; }

# Prints the URL in DEBIAN_MIRROR, or else that of the machine's Debian mirror, if it has one.
debian_mirror() {
  if [[ ${DEBIAN_MIRROR-} ]]; then
    echo "$DEBIAN_MIRROR"
  elif command -v apt-get > /dev/null; then
    # shellcheck disable=SC2016
    apt-get indextargets --no-release-info --format '$(REPO_URI)' | awk '/\/debian\/$/ && !n++'
  fi
}

# private_apt STATE SOURCE...
# Sets `apt` to an apt-get with lists of its own in the folder STATE, so that the machine's stay as
# they are. Each SOURCE is `deb SUITE` or `deb-src SUITE`, on the machine's mirror or DEBIAN_MIRROR.
private_apt() {
  local state=$1 mirror source
  mirror=$(debian_mirror)
  [[ $mirror ]] || die "apt knows no Debian mirror here: set DEBIAN_MIRROR to the URL of one"
  mkdir -p "$state/lists/partial" "$state/sources.list.d"
  for source in "${@:2}"; do
    echo "${source% *} [signed-by=$keyring] $mirror ${source#* } main"
  done > "$state/sources.list"
  # A mirror's index of sid may be past its date. Its signature is still checked.
  apt=(
    apt-get -qq -o Acquire::Retries=3 -o Acquire::Check-Valid-Until=false -o "APT::Sandbox::User=$(id -un)"
    -o "Dir::Cache=$state" -o "Dir::State::Lists=$state/lists" -o Dir::State::status=/dev/null
    -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/sources.list.d"
  )
  "${apt[@]}" update
}

# debian_source DIR PACKAGE OPTION [RELEASE]
# Downloads into DIR the part of a source package that OPTION of `apt-get source` selects, in the
# newest version that has RELEASE in it. The index may list one that the mirror lacks.
debian_source() {
  local version
  [[ ${apt+set} ]] || private_apt "$1/apt" "deb-src trixie" "deb-src trixie-backports" "deb-src sid"
  for version in $(apt-cache "${apt[@]:2}" madison "$2" | awk '{ print $3 }' | grep -F "${4-}" | sort -urV); do
    env -C "$1" "${apt[@]}" source --download-only "$3" "$2=$version" &> /dev/null && return
  done
  return 1
}
