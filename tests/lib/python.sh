# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/venv.sh"

# ensure_python_client: activates the tests' environment, with a wheel of today's sources installed
# in $DIMKEY_PYTHON_SITE and on PYTHONPATH. The wheel itself is $DIMKEY_WHEEL.
ensure_python_client() {
  local root built sources
  root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
  ensure_venv "$root/tests/clients/python-requirements.txt"
  built=$root/build/python
  sources=$(find "$root/proto" "$root"/clients/python/{src,pyproject.toml,hatch_build.py} \
    -type f -not -name '*.pyc' -print0 | sort -z | xargs -0 sha256sum)
  if [ "$sources" != "$(cat "$built/sources" 2>/dev/null)" ]; then
    rm -rf "$built"
    pip wheel --quiet --disable-pip-version-check --no-deps -w "$built" "$root/clients/python" >&2
    python -m zipfile --extract "$built"/*.whl "$built/site"
    echo "$sources" >"$built/sources"
  fi
  DIMKEY_WHEEL=$(echo "$built"/*.whl)
  export DIMKEY_WHEEL DIMKEY_PYTHON_SITE=$built/site PYTHONPATH=$built/site
}
