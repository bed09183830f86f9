"""The columns of a frame that a load or an import sends, and where they go in its messages."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

from dimkey._batching import MOST_UPLOAD_BYTES, split
from dimkey._fields import field_name
from dimkey._kinds import kind_of
from dimkey._kinds.base import find_column, fold
from dimkey._options import as_list
from dimkey.errors import Error, InvalidError
from dimkey.v1 import types_pb2

# Options that name a column, with that column's place in a request.
_PLACES = {
    "id": "ids",
    "at_column": "observations.times",
    "to_column": "observations.ends",
    "through_column": "observations.ends",
    "deleted_column": "observations.deleted",
    "member_column": "member_ids",
    "inferred_column": "inferred",
}


class Layout:
    def __init__(self, key: Sequence[Any], options: Mapping[str, Any]) -> None:
        if "to_column" in options and "through_column" in options:
            raise InvalidError("to_column and through_column exclude each other")
        given = options.get("attr", {})
        self.key = key
        # Each attribute with its column.
        self.attributes = (
            dict(given) if isinstance(given, Mapping) else {name: name for name in as_list(given)}
        )
        self._others = {_PLACES[name]: options[name] for name in _PLACES if name in options}
        self._zoned = "timezone" in options
        self._ignored = set(map(fold, as_list(options.get("ignore", ()))))
        self._ignores_others = options.get("ignore_others", False)

    @property
    def columns(self) -> list[Any]:
        return [*self.key, *self.attributes.values(), *self._others.values()]

    def left_over(self, names: Sequence[Any]) -> list[Any]:
        """The columns that have no use yet, and are not ignored by name."""
        used = [find_column(names, name) for name in self.columns]
        return [name for name in names if name not in used and fold(name) not in self._ignored]

    def new_attributes(self, names: Sequence[Any]) -> list[str]:
        """What a dimension that is made from these columns needs for those left over."""
        return [] if self._ignores_others else list(map(field_name, self.left_over(names)))

    def match_by_name(self, names: Sequence[Any], attributes: Sequence[str]) -> None:
        """Takes each further column as the attribute of its name, so none is dropped unseen."""
        taken = set(map(fold, self.attributes))
        free = {fold(name): name for name in attributes if fold(name) not in taken}
        for column in self.left_over(names):
            if attribute := free.pop(fold(field_name(column)), None):
                self.attributes[attribute] = column
            elif not self._ignores_others:
                raise InvalidError(
                    f"the column {column!r} matches none of the attributes {list(attributes)}: "
                    "map it with attr=, or leave it out with ignore= or ignore_others=True"
                )

    def requests(self, first: Any, frames: Iterable[Any]) -> Iterator[Any]:
        """`first`, then messages of its type with the rows, then the one that ends the input."""

        def blank() -> tuple[Any, list[types_pb2.Column]]:
            request = type(first)()
            parts = [request.parts.add() for _ in self.key]
            attributes = [request.observations.attributes.add() for _ in self.attributes]
            return request, parts + attributes + [attrgetter(p)(request) for p in self._others]

        yield first
        before = 0
        for frame in frames:
            sources = kind_of(frame).sources(frame, self.columns)
            try:
                for _, request in split(sources, self._zoned, blank, MOST_UPLOAD_BYTES):
                    yield request
            except Error as error:
                error.shift(before)
                raise
            before += len(sources[0])
        yield type(first)(last=True)
