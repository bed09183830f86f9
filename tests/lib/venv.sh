# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/../../ops/lib/packages.sh"

# ensure_venv REQUIREMENTS_FILE: activates a cached virtual environment that holds those packages.
ensure_venv() {
  local venv
  venv=${XDG_CACHE_HOME:-$HOME/.cache}/dimkey/venv-$(sha256sum <"$1" | cut -c1-12)
  if [ ! -e "$venv/complete" ]; then
    ensure_packages python3 python3-venv
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$1"
    touch "$venv/complete"
  fi
  source "$venv/bin/activate"
}
