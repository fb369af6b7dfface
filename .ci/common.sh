# shellcheck shell=bash
# What the scripts beside this one share.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# need COMMAND PACKAGE...: install Debian's packages if the command is missing.
need() {
  command -v "$1" >/dev/null && return
  command -v apt-get >/dev/null || { echo "$0 needs $1" >&2 && return 1; }
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${@:2}" >/dev/null
}

need cc build-essential python3-dev
if ! uv --version >/dev/null 2>&1; then
  python3 -m venv "$root/.venv-uv"
  "$root/.venv-uv/bin/pip" install --quiet --constraint "$root/.ci/constraints.txt" uv
  PATH="$root/.venv-uv/bin:$PATH"
fi

# enter_copy NAME: go to a copy of the tracked files, so that the checkout's own build is left
# alone. The copy is kept, and only changed files are rewritten, so a second run is quick.
enter_copy() {
  work=${ORDBENCH_CI_DIR:-$root/build/ci}/$1
  mkdir -p "$work/checkout"
  local state
  git -C "$root" status >/dev/null # refreshes the index, without which the next line may fail
  state=$(git -C "$root" stash create) # uncommitted changes too; nothing is stashed
  GIT_INDEX_FILE=$work/index git -C "$root" --work-tree="$work/checkout" \
    read-tree -u --reset "${state:-HEAD}"
  [[ ! -d $root/../shared ]] || ln -sfn "$root/../shared" "$work/shared"
  cd "$work/checkout"
}

# install_here OPTION...: build ordbench in place, and install it and the test group in .venv.
install_here() {
  uv venv --quiet --allow-existing .venv
  # Named on the command line, it would be rebuilt even when nothing has changed.
  echo '-e .' | uv pip install --quiet --python .venv --requirements - --group test "$@"
}
# shellcheck disable=SC2034
pinned=(--constraint .ci/constraints.txt --build-constraint .ci/constraints.txt)

# check ARGUMENT...: run the main job and the tests, or with arguments only pytest.
check() {
  if (($# == 0)); then
    rm -rf "$work/results"
    .venv/bin/ordbench run --plugins all --out "$work/results"
  fi
  .venv/bin/pytest "$@"
}
