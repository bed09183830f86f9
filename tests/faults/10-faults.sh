#!/usr/bin/env bash
# Power loss, failing calls, damage and lost replies: the quick set. Arguments go to pytest.
set -euo pipefail
source tests/lib/python.sh
ensure_python_client

pytest --quiet --tb=short -p no:cacheprovider -c tests/faults/pytest.ini "${@:-tests/faults}"
