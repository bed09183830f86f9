"""The keyword options of the calls. They have the names of the command's flags."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Any, Literal, TypedDict

from dimkey.results import Summary
from dimkey.v1 import types_pb2

type Names = str | Sequence[str]
type Time = str | date
# From "[OUT:]DIM" to the columns that hold the key, or as the command has it: "[OUT:]DIM=COL,COL".
type Keys = Mapping[str, Names] | Sequence[str]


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
    decimal_point: bool


class KeyOptions(TextOptions, total=False):
    summary: Summary
    at: Time
    member: bool
    # A column's name; with a list of keys, the times themselves.
    at_column: Any


class _Creating(TypedDict, total=False):
    max_new: int | Mapping[str, int]


class _Finding(TypedDict, total=False):
    on_miss: Literal["empty", "unknown", "fail"]


class _ColumnOptions(KeyOptions, total=False):
    attr: Names


class ColumnCreateOptions(_ColumnOptions, _Creating, total=False):
    new_attr: Mapping[str, Any]


class ColumnFindOptions(_ColumnOptions, _Finding, total=False):
    pass


class _FrameOptions(KeyOptions, total=False):
    rejects: str
    attr: Mapping[str, Names]


class BatchOptions(_FrameOptions, total=False):
    new_attr: Mapping[str, Mapping[str, str]]


class AssignOptions(BatchOptions, _Creating, total=False):
    create: bool


class LookupOptions(_FrameOptions, _Finding, total=False):
    pass


class _InputOptions(TextOptions, total=False):
    dry_run: bool
    rejects: bool
    at_column: Any


class _ObservationOptions(_InputOptions, total=False):
    attr: Mapping[str, str] | Names
    to_column: str
    through_column: str
    deleted_column: str
    ignore: Names
    ignore_others: bool


class ImportOptions(_ObservationOptions, total=False):
    create: bool
    start: int
    max_id: int
    unknown_id: int
    special: Sequence[int]
    member_column: str
    inferred_column: str


class DeleteOptions(_InputOptions, total=False):
    at: Time
    correct: bool


class LoadOptions(_ObservationOptions, DeleteOptions, total=False):
    key: Names
    full: bool
    allow_shrink: bool


class ExportOptions(TypedDict, total=False):
    history: bool
    moved: bool
    since: str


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
        decimal_point=options.get("decimal_point", False),
    )
