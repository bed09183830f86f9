"""The requests that read a table, from a caller's options."""

from collections.abc import Mapping
from typing import Any

from dimkey._kinds import kind_of
from dimkey._options import as_list, text_options, time_text
from dimkey.errors import InvalidError
from dimkey.v1 import table_pb2

_COMPARISONS = {
    "=": table_pb2.COMPARISON_EQUAL,
    "==": table_pb2.COMPARISON_EQUAL,
    "!=": table_pb2.COMPARISON_NOT_EQUAL,
    "<": table_pb2.COMPARISON_LESS,
    "<=": table_pb2.COMPARISON_LESS_OR_EQUAL,
    ">": table_pb2.COMPARISON_GREATER,
    ">=": table_pb2.COMPARISON_GREATER_OR_EQUAL,
    "in": table_pb2.COMPARISON_IN,
    "starts with": table_pb2.COMPARISON_STARTS_WITH,
    "is null": table_pb2.COMPARISON_IS_NULL,
    "is not null": table_pb2.COMPARISON_IS_NOT_NULL,
}


def read_options(options: Mapping[str, Any]) -> table_pb2.ReadOptions:
    as_of = options.get("as_of")
    return table_pb2.ReadOptions(
        select=as_list(options.get("select", ())),
        versions=options.get("versions"),
        as_of=None if as_of is None else table_pb2.AsOf(time=time_text(as_of)),
        cells=options.get("cells", False),
        text_options=text_options(options),
    )


def scan_request(table: str, options: Mapping[str, Any]) -> table_pb2.ScanRequest:
    limit = options.get("limit")
    if limit is not None and limit < 1:
        raise InvalidError(f"limit must be at least 1, not {limit}")
    return table_pb2.ScanRequest(
        table=table,
        where=[_predicate(each, "timezone" in options) for each in options.get("where", ())],
        options=read_options(options),
        limit=limit,
        split=table_pb2.KeyRange.FromString(options["split"]) if "split" in options else None,
    )


def _predicate(condition: Any, zoned: bool) -> table_pb2.Predicate:
    shaped = isinstance(condition, tuple | list) and len(condition) > 1
    operator = str(condition[1]).lower() if shaped else ""
    if operator not in _COMPARISONS or len(condition) != (2 if operator.endswith("null") else 3):
        raise InvalidError(
            f"{condition!r} is not (COLUMN, OPERATOR, VALUE); `where` is a list of those, "
            f"and the operators are {', '.join(_COMPARISONS)}"
        )
    predicate = table_pb2.Predicate(field=condition[0], comparison=_COMPARISONS[operator])
    if len(condition) == 3:
        values = condition[2] if operator == "in" else [condition[2]]
        source = kind_of(values).source(values)
        source.pack(0, len(source), predicate.values, zoned)
    return predicate
