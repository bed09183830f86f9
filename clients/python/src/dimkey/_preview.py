"""What an assign would create: `dry_run`, and the check behind `max_new`."""

from collections.abc import Iterator, Mapping, Sequence

from dimkey._batching import MOST_UPLOAD_BYTES
from dimkey._catalog import Specs
from dimkey._keying import Job, Keying
from dimkey._keys import Key
from dimkey._streams import upload
from dimkey.errors import InvalidError, TooManyNewKeysError
from dimkey.results import NearMatch, Preview, from_wire
from dimkey.v1 import keys_pb2


def preview(keying: Keying, job: Job, assumed: Specs, near_matches: bool) -> dict[str, Preview]:
    """By dimension, as the caller first spelt it. Those `assumed` count as empty if missing."""

    def requests() -> Iterator[keys_pb2.PreviewRequest]:
        request = keys_pb2.PreviewRequest(assumed=assumed, near_matches=near_matches)
        for _, message in keying.split(job, MOST_UPLOAD_BYTES):
            request.keys.CopyFrom(message.requests[0])
            yield request
            request = keys_pb2.PreviewRequest()

    reply = upload(keying.connection, "Keys/Preview", requests, keys_pb2.PreviewReply)
    spelling = {key.dimension.lower(): key.dimension for key in reversed(keying.keys)}
    return {
        spelling[each.dimension.lower()]: from_wire(
            Preview,
            each,
            samples=list(each.samples),
            near_matches=[from_wire(NearMatch, match) for match in each.near_matches],
        )
        for each in reply.dimensions
    }


def limits(max_new: int | Mapping[str, int] | None, keys: Sequence[Key]) -> dict[str, int]:
    """The most new keys by dimension, in lower case. One number holds for each dimension."""
    dimensions = {key.dimension.lower() for key in keys}
    if max_new is None:
        return {}
    if not isinstance(max_new, Mapping):
        max_new = dict.fromkeys(dimensions, max_new)
    for name, limit in max_new.items():
        if name.lower() not in dimensions:
            raise InvalidError(f"max_new names {name!r}, which no key uses")
        if not limit >= 0:
            raise InvalidError(f"max_new cannot be {limit}")
    return {name.lower(): limit for name, limit in max_new.items()}


def enforce(previews: Mapping[str, Preview], most: Mapping[str, int], whole: bool = True) -> None:
    """Without `whole`, the previews are of only some of the input."""
    for name, seen in previews.items():
        limit = most.get(name.lower())
        if limit is not None and seen.new_keys > limit:
            raise TooManyNewKeysError(
                f"{name} would get {'' if whole else 'at least '}{seen.new_keys} new keys, but "
                f"max_new is {limit}, so none was created; the first: {', '.join(seen.samples)}"
            )


def check_max_new(keying: Keying, job: Job, assumed: Specs = ()) -> None:
    if most := limits(keying.options.get("max_new"), keying.keys):
        enforce(preview(keying, job, assumed, near_matches=False), most)
