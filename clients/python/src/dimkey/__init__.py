"""Client of the dimkey service: natural keys in, dense ids out.

with dimkey.connect("127.0.0.1:7411") as client:
    client.dimension("customer", create=True).get_or_create(["oak", "elm", "oak"])
"""

from dimkey import spark
from dimkey._transfer import cursor
from dimkey.client import Client, connect
from dimkey.dimension import Dimension
from dimkey.errors import (
    ConflictError,
    Error,
    ForkError,
    InvalidError,
    NotFoundError,
    TooManyNewKeysError,
    UnavailableError,
    WrongIdentityError,
)
from dimkey.results import (
    Counter,
    Counts,
    EraseSummary,
    Explanation,
    ImportSummary,
    LoadSummary,
    NearMatch,
    Preview,
    PutSummary,
    Reject,
    Summary,
)
from dimkey.table import Table

__all__ = [
    "Client",
    "ConflictError",
    "Counter",
    "Counts",
    "Dimension",
    "EraseSummary",
    "Error",
    "Explanation",
    "ForkError",
    "ImportSummary",
    "InvalidError",
    "LoadSummary",
    "NearMatch",
    "NotFoundError",
    "Preview",
    "PutSummary",
    "Reject",
    "Summary",
    "Table",
    "TooManyNewKeysError",
    "UnavailableError",
    "WrongIdentityError",
    "connect",
    "cursor",
    "spark",
]
