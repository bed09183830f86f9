"""Which columns of a frame hold which dimension's key, and what the new columns are called."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dimkey._fields import typed_field
from dimkey._kinds.base import fold
from dimkey._options import Keys, as_list
from dimkey.errors import InvalidError, NotFoundError
from dimkey.v1 import catalog_pb2, types_pb2

# What may be asked of a member beside its attributes.
_STATE_TYPES = {
    "is_inferred": "bool",
    "is_deleted": "bool",
    "is_current": "bool",
    "valid_from": "timestamp",
    "valid_to": "timestamp",
}


@dataclass(frozen=True)
class Key:
    dimension: str
    columns: list[Any]
    out: str
    # Whether the caller chose `out`.
    named: bool = False
    # If set, a dimension that was dropped and made again is refused.
    dimension_id: str = ""
    at_column: Any = None
    # The attributes to return, each with its new column. `bound` gives those their types.
    attributes: dict[str, types_pb2.Field] = field(default_factory=dict)
    # The attributes of new members, each with the column that holds it.
    new_attributes: dict[str, Any] = field(default_factory=dict)

    @property
    def inputs(self) -> list[Any]:
        """The columns that a request holds, in its order."""
        times = [] if self.at_column is None else [self.at_column]
        return [*self.columns, *times, *self.new_attributes.values()]

    @property
    def outputs(self) -> list[types_pb2.Field]:
        return [typed_field(self.out, "int64"), *self.attributes.values()]

    def reading(self, inputs: Sequence[Any]) -> Key:
        """The same key, with other names for its `inputs`."""
        rest = iter(inputs)
        return replace(
            self,
            columns=[next(rest) for _ in self.columns],
            at_column=None if self.at_column is None else next(rest),
            new_attributes={name: next(rest) for name in self.new_attributes},
        )

    def bound(self, spec: catalog_pb2.DimensionSpec, member: bool) -> Key:
        """With the names and types that depend on the dimension's definition."""
        known = {fold(each.field.name): each.field for each in spec.attributes}
        types = {**_STATE_TYPES, f"{fold(spec.name)}_member_sk": "int64"}
        known |= {name: typed_field(name, type_name) for name, type_name in types.items()}
        attributes = {}
        for name, column in self.attributes.items():
            if fold(name) not in known:
                raise NotFoundError(f"{spec.name} has no attribute {name!r} among {list(known)}")
            attributes[name] = types_pb2.Field()
            attributes[name].CopyFrom(known[fold(name)])
            attributes[name].name = column.name
        out = self.out
        if member and not self.named and any(each.history for each in spec.attributes):
            out = f"{_stem(out)}_member_sk"
        return replace(self, out=out, attributes=attributes)


def parse_keys(keys: Keys, options: Mapping[str, Any]) -> list[Key]:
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
        at_column = options.get("at_column")
        parsed.append(Key(dimension, columns, out or f"{stem}_sk", bool(out), at_column=at_column))
    wanted = _for_each_key(parsed, options, "attr")
    given = _for_each_key(parsed, options, "new_attr")
    return [
        replace(key, attributes=_attribute_columns(key, names), new_attributes=dict(new or {}))
        for key, names, new in zip(parsed, wanted, given, strict=True)
    ]


def _split(text: str) -> tuple[str, list[str]]:
    target, equals, columns = text.partition("=")
    if not equals:
        raise InvalidError(f"{text!r} is not [OUT:]DIM=COL[,COL...]")
    return target, columns.split(",")


def _for_each_key(keys: Sequence[Key], options: Mapping[str, Any], option: str) -> list[Any]:
    """Reads an option that is given by id column or by dimension."""
    by_name = options.get(option, {})
    if not isinstance(by_name, Mapping):
        raise InvalidError(f"{option} goes by dimension, as in {{{keys[0].dimension!r}: ...}}")
    values = {fold(name): value for name, value in by_name.items()}
    if stray := values.keys() - {fold(name) for key in keys for name in (key.out, key.dimension)}:
        raise InvalidError(f"{option} names {min(stray)!r}, which no key uses")
    return [values.get(fold(key.out), values.get(fold(key.dimension))) for key in keys]


def _attribute_columns(key: Key, wanted: Any) -> dict[str, types_pb2.Field]:
    """Each is `[OUT:]NAME`. By default the size of `customer_sk` goes to `customer_size`."""
    pairs = (text.rpartition(":") for text in as_list(wanted or ()))
    return {name: types_pb2.Field(name=out or f"{_stem(key.out)}_{name}") for out, _, name in pairs}


def _stem(out: str) -> str:
    return out.removesuffix("_member_sk").removesuffix("_sk")


def check_new_columns(existing: Iterable[Any], added: Iterable[str]) -> None:
    taken = set(map(fold, existing))
    for name in added:
        if fold(name) in taken:
            raise InvalidError(f"there is already a column {name!r}; choose another with OUT:DIM")
        taken.add(fold(name))
