"""Which columns of a frame hold which dimension's key, and what the id columns are called."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from dimkey._kinds.base import fold
from dimkey._options import Keys, as_list
from dimkey.errors import InvalidError


@dataclass(frozen=True)
class Key:
    dimension: str
    columns: list[Any]
    out: str
    # If set, a dimension that was dropped and made again is refused.
    dimension_id: str = ""


def parse_keys(keys: Keys) -> list[Key]:
    if isinstance(keys, Mapping):
        pairs = [(target, as_list(columns)) for target, columns in keys.items()]
    else:
        pairs = [_split(text) for text in as_list(keys)]
    if not pairs:
        raise InvalidError('name at least one key, as in {"customer": "customer_code"}')
    uses = Counter(fold(target.rpartition(":")[2]) for target, _ in pairs)
    parsed = []
    for target, columns in pairs:
        out, _, dimension = target.rpartition(":")
        if not columns:
            raise InvalidError(f"the key {target!r} names no column")
        stem = columns[0] if uses[fold(dimension)] > 1 else dimension
        parsed.append(Key(dimension, columns, out or f"{stem}_sk"))
    return parsed


def _split(text: str) -> tuple[str, list[str]]:
    target, equals, columns = text.partition("=")
    if not equals:
        raise InvalidError(f"{text!r} is not [OUT:]DIM=COL[,COL...]")
    return target, columns.split(",")


def check_new_columns(existing: Iterable[Any], added: Iterable[str]) -> None:
    taken = set(map(fold, existing))
    for name in added:
        if fold(name) in taken:
            raise InvalidError(f"there is already a column {name!r}; choose another with OUT:DIM")
        taken.add(fold(name))
