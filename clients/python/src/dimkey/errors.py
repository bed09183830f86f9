"""What a call can raise."""

from dimkey.v1 import types_pb2


class Error(Exception):
    """A failed call.

    `code` is an `ErrorCode` of the wire contract without its prefix, such as "EXHAUSTED".
    `row` is the row at fault, counted from 1 through the whole input.
    `committed_rows` is how many leading rows of a large call were stored before it failed.
    """

    code = "IO"
    row: int | None = None
    committed_rows = 0

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.row = row

    def __str__(self) -> str:
        text = f"row {self.row}: {self.message}" if self.row else self.message
        if self.committed_rows:
            text += f" (the first {self.committed_rows} rows were committed)"
        return text

    def shift(self, rows: int) -> None:
        """Counts `row` from the start of an input that had `rows` rows before the failed part."""
        if self.row:
            self.row += rows


class InvalidError(Error, ValueError):
    """A bad value, name or option."""

    code = "INVALID"


class NotFoundError(Error, LookupError):
    """No such dimension, sequence, table or key."""

    code = "NOT_FOUND"


class ConflictError(Error):
    """The input clashes with what is stored."""

    code = "CONFLICT"


class WrongIdentityError(Error):
    """Another store or dimension answered than the one that the client knew."""

    code = "WRONG_IDENTITY"


class UnavailableError(Error):
    """No server made progress within the timeout."""

    code = "UNAVAILABLE"


class TooManyNewKeysError(Error):
    """The call would have created more keys than `max_new` allows, and created none."""

    code = "TOO_MANY_NEW_KEYS"


class ForkError(Error):
    """The process was forked from one that had used gRPC."""

    code = "FORKED"


_CLASSES = {kind.code: kind for kind in Error.__subclasses__()}


def error_for(code: str, message: str, row: int | None = None) -> Error:
    error = _CLASSES.get(code, Error)(message, row)
    error.code = code
    return error


def error_from_wire(wire: types_pb2.Error) -> Error:
    known = wire.code in types_pb2.ErrorCode.values()
    code = types_pb2.ErrorCode.Name(wire.code) if known else str(wire.code)
    return error_for(code.removeprefix("ERROR_CODE_"), wire.message, wire.row or None)
