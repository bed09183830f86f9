"""Runs pytest inside one spark-submit, so that all tests share a driver and two executors."""

import sys

import pytest

sys.exit(pytest.main(sys.argv[1:]))
