#!/usr/bin/env bash
# The built command and its servers, as a user runs them. Arguments go to pytest.
set -euo pipefail
source tests/lib/venv.sh
ensure_packages libfaketime postgresql
ensure_venv tests/requirements.txt

pytest --quiet --numprocesses 2 -p no:cacheprovider "${@:-tests/e2e}"
