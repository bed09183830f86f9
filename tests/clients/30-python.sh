#!/bin/bash
# The Python client: its types, then its tests against real servers. Arguments go to pytest.
set -euo pipefail
source tests/lib/python.sh
ensure_packages git libfaketime openssl
ensure_python_client

mypy --config-file clients/python/pyproject.toml --cache-dir build/mypy \
  "$DIMKEY_PYTHON_SITE/dimkey" clients/python/examples
pytest --quiet clients/python/tests/test_*.py "$@"

# The oldest Python that the client supports, on the tests of its calls. Those of failures and of
# installing take most of the time.
ensure_venv tests/clients/python-requirements.txt 3.14
pytest --quiet clients/python/tests/test_{catalog,columns,frames,history,tables,transfer}.py "$@"
