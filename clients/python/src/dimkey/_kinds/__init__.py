"""The kinds of column and frame that callers hold. Each call gives back the kind it was given."""

from functools import cache
from importlib import import_module
from typing import Any

from dimkey._kinds.base import Kind, Output

__all__ = ["Kind", "Output", "kind_of"]

_MODULES = {"pyarrow": "arrow", "pandas": "pandas", "polars": "polars", "numpy": "numpy"}


def kind_of(data: Any) -> Kind:
    return _kind_of_class(data.__class__)


@cache
def _kind_of_class(data_class: type) -> Kind:
    """Goes by module names, so that no library is imported unless the caller uses it."""
    libraries = [base.__module__.partition(".")[0] for base in data_class.__mro__]
    if "pyspark" in libraries:
        raise TypeError("use dimkey.spark for a Spark DataFrame")
    name = next((_MODULES[library] for library in libraries if library in _MODULES), "plain")
    try:
        kind: Kind = import_module(f"dimkey._kinds.{name}").KIND
    except ModuleNotFoundError as missing:
        raise ImportError(f"{name} data needs {missing.name}: install the extra [{name}]") from None
    return kind
