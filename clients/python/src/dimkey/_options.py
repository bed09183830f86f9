"""The keyword options of the calls. They have the names of the command's flags."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Any, Literal, TypedDict

from dimkey.results import Summary
from dimkey.v1 import types_pb2

Names = str | Sequence[str]
Time = str | date
# From "[OUT:]DIM" to the columns that hold the key, or as the command has it: "[OUT:]DIM=COL,COL".
Keys = Mapping[str, Names] | Sequence[str]


class ConnectOptions(TypedDict, total=False):
    timeout: float
    store_id: str
    tls: bool
    tls_ca: str | PathLike[str]
    tls_cert: str | PathLike[str]
    tls_key: str | PathLike[str]
    token: str
    token_file: str | PathLike[str]


class TextOptions(TypedDict, total=False):
    null: Names
    date_format: str
    timezone: str
    decimal_comma: bool


class KeyOptions(TextOptions, total=False):
    summary: Summary


class CreateOptions(KeyOptions, total=False):
    max_new: int | Mapping[str, int]


class FindOptions(KeyOptions, total=False):
    on_miss: Literal["empty", "unknown", "fail"]


class FrameOptions(TypedDict, total=False):
    rejects: str


class BatchOptions(KeyOptions, FrameOptions, total=False):
    pass


class AssignOptions(CreateOptions, FrameOptions, total=False):
    create: bool


class LookupOptions(FindOptions, FrameOptions, total=False):
    pass


class ImportOptions(TextOptions, total=False):
    create: bool
    dry_run: bool
    special_ids: Sequence[int]
    rejects: bool


class ReadOptions(TextOptions, total=False):
    select: Names
    versions: int
    as_of: Time


class ScanOptions(ReadOptions, total=False):
    where: Sequence[Sequence[Any]]
    limit: int
    cells: bool
    split: bytes


def check_names(options: Iterable[str], allowed: Any) -> None:
    """Refuses a mistyped option, which `**options` would let through."""
    for name in options:
        if name not in allowed.__optional_keys__:
            known = ", ".join(sorted(allowed.__optional_keys__))
            raise TypeError(f"unknown option {name!r}; the options are {known}")


def as_list(items: Any) -> list[Any]:
    """Lets one name stand for a list of names."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        return [items]
    return list(items)


def time_text(time: Time) -> str:
    """The server reads a time, so that one without a zone is placed in the call's `timezone`."""
    return time if isinstance(time, str) else time.isoformat()


def text_options(options: Mapping[str, Any]) -> types_pb2.TextOptions:
    return types_pb2.TextOptions(
        nulls=as_list(options.get("null", ())),
        date_format=options.get("date_format"),
        timezone=options.get("timezone"),
        decimal_comma=options.get("decimal_comma", False),
    )
