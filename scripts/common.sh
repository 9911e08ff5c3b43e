# shellcheck shell=bash
# Sourced by the other scripts. It moves to the top of the checkout.
set -euo pipefail

script=$(realpath "$0")
[[ -z ${SCORING_BUILD_DIR:-} ]] || SCORING_BUILD_DIR=$(realpath "$SCORING_BUILD_DIR")
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

tools=${SCORING_TOOLS_DIR:-$PWD/build/tools}
export PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$tools/bin:$PATH
# Debian's modules are for Debian's interpreter, whatever python3 is on the PATH.
export PYTHON=/usr/bin/python3

say() { printf '==> %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null; }

die() {
  printf '%s: %s\n' "${script#"$PWD/"}" "$*" >&2
  exit 1
}

# usage STATUS: prints the comment at the top of the script, and exits.
usage() {
  sed -n '/^# shellcheck/q; 2,/^[^#]/s/^# \{0,1\}//p' "$script" >&$(($1 == 0 ? 1 : 2))
  exit "$1"
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    printf '%s\n' "$output" >&2
    return 1
  }
}

# configure PRESET [CMAKE_ARGUMENT...]
configure() {
  [[ ${CI:-} != true ]] || set -- "$@" -DSCORING_WERROR=ON
  quietly cmake --preset "$@"
}

# build PRESET [TARGET...]
build() {
  say "building in build/$1"
  if [[ -t 2 ]]; then
    cmake --build --preset "$1" -- "${@:2}" >&2
  else
    quietly cmake --build --preset "$1" -- "${@:2}"
  fi
}

# Builds the optimised programs, unless SCORING_BUILD_DIR names a build to use.
need_programs() {
  if [[ -z ${SCORING_BUILD_DIR:-} ]]; then
    scripts/install-deps build
    configure release
    build release scoring-proxy scoring-controller scorectl
    SCORING_BUILD_DIR=$PWD/build/release
  fi
  export SCORING_BUILD_DIR
}

[[ ${1:-} != --help && ${1:-} != -h ]] || usage 0
