"""The plain values that calls report."""

from dataclasses import dataclass, field, fields
from typing import Any

from google.protobuf.message import Message


def from_wire[Result](result: type[Result], wire: Message, **converted: Any) -> Result:
    """Fills a result from the message's fields of the same names, except those in `converted`."""
    names = (each.name for each in fields(result))  # type: ignore[arg-type]
    return result(**{n: converted[n] if n in converted else getattr(wire, n) for n in names})


@dataclass
class Counts:
    """Rows by what became of their key in one dimension."""

    found: int = 0
    created: int = 0
    missing: int = 0
    null_keys: int = 0
    # Of the rows keyed by time: older than every version, past the member's end, or not loaded yet.
    early: int = 0
    after_end: int = 0
    inferred: int = 0


@dataclass
class Summary:
    """Pass one as `summary=`, and each call adds to it."""

    rows: int = 0
    rejected_rows: int = 0
    dimensions: dict[str, Counts] = field(default_factory=dict)


@dataclass(frozen=True)
class Counter:
    name: str
    kind: str
    members: int
    last_id: int
    max_id: int
    lookups: int
    hits: int
    races: int
    memory_bytes: int
    backlog: int
    frozen: bool


@dataclass(frozen=True)
class NearMatch:
    """A new key that differs from a known one only by case or leading zeros."""

    new_key: str
    known_key: str
    known_id: int


@dataclass(frozen=True)
class Preview:
    """What a call would create in one dimension. The lists hold the first few."""

    new_keys: int
    samples: list[str]
    near_match_count: int
    near_matches: list[NearMatch]


@dataclass(frozen=True)
class Reject:
    row: int
    message: str


@dataclass(frozen=True)
class ImportSummary:
    rows: int
    imported: int
    unchanged: int
    special: int
    last_id: int
    rejects: list[Reject]


@dataclass(frozen=True)
class PutSummary:
    rows: int
    replaced: int


@dataclass(frozen=True)
class Explanation:
    """How a scan found its rows. `ranges` holds the first hundred."""

    ranges: list[str]
    range_count: int
    index: str
    rows_read: int
    rows_returned: int


@dataclass(frozen=True)
class LoadSummary:
    """`rows` is the sum of `created`, `changed` and `unchanged`."""

    rows: int
    created: int
    changed: int
    unchanged: int
    # Changed rows that filled in an inferred member.
    filled: int
    # Members that a full load closed.
    closed: int
    # Ids drawn for versions, beside those of new members.
    versions: int
    # Deletes of keys that were not known.
    unknown: int
    rejects: list[Reject]


@dataclass(frozen=True)
class EraseSummary:
    members: int
    ids: int
    unknown: int
