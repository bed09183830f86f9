"""Spark's daemon, with the heavy imports done once instead of in each worker that it forks."""

import gc
import importlib

from pyspark import daemon

for name in ("pandas", "pyarrow.compute"):
    importlib.import_module(name)
gc.freeze()  # Spark collects garbage after every task.
daemon.manager()
