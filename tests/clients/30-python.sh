#!/bin/bash
# The Python client: its types, then its tests against real servers.
set -euo pipefail
source tests/lib/python.sh
ensure_packages git openssl
ensure_python_client

ruff check --quiet clients/python
mypy --config-file clients/python/pyproject.toml --cache-dir build/mypy \
  "$DIMKEY_PYTHON_SITE/dimkey" clients/python/examples
pytest --quiet clients/python/tests/test_*.py "$@"
