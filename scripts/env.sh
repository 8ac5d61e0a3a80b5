# shellcheck shell=bash
# Sourced by the scripts beside it. Moves to the repository's root, and puts the
# pinned tools on PATH. internal/chtest looks in the same cache folder.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
DDLGATE_TEST_CACHE=$(realpath -m "${DDLGATE_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ddlgate}")
export DDLGATE_TEST_CACHE PATH="$DDLGATE_TEST_CACHE/bin:$PATH"

say() { echo "==> $*" >&2; }
die() { echo "${0##*/}: $*" >&2; exit 2; }
have() { command -v "$1" >/dev/null; }
