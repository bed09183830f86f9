# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/../../ops/lib/packages.sh"

# ensure_venv REQUIREMENTS_FILE [VERSION]: activates a cached virtual environment that holds those
# packages, on the Python of .python-version unless another version is named.
ensure_venv() {
  local version=${2:-$(<"$(dirname "${BASH_SOURCE[0]}")/../../.python-version")} venv
  venv=${XDG_CACHE_HOME:-$HOME/.cache}/dimkey/venv-$version-$(sha256sum <"$1" | cut -c1-12)
  mkdir -p "$(dirname "$venv")"
  (
    flock 9
    [ -e "$venv/complete" ] && [ -x "$venv/bin/python" ] || make_venv "$venv" "$version" "$1"
  ) 9>"$venv.lock" || return
  source "$venv/bin/activate"
}

# make_venv FOLDER VERSION REQUIREMENTS_FILE
make_venv() {
  if ! "python$2" -c '' 2>/dev/null; then
    echo "The tests need Python $2, and PATH has no working python$2." \
      "Get it from python.org, pyenv or conda-forge." >&2
    return 1
  fi
  "python$2" -m venv --clear "$1" &&
    "$1/bin/pip" install --quiet --disable-pip-version-check -r "$3" &&
    touch "$1/complete"
}
