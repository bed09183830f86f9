"""Times random lookups from Python, checks the ids, and prints keys a second.

usage: lookups.py arrow|list|rows|redis COUNT BATCH DIMKEY_ADDRESS [REDIS_ADDRESS]
A BATCH of 0 means one call.
"""

import sys
import time

import dimkey
import numpy as np
import pyarrow as pa
import redis

DIMENSION = "bench0"
KEYS = [f"id:{DIMENSION}=key"]
PIPELINE_DEPTH = 32


def cut(values, size):
    return [values[start : start + size] for start in range(0, len(values), size)]


def through_dimkey(client, keys, batch):
    """Gives the work to time, which returns the ids in pieces."""
    dimension = client.dimension(DIMENSION)
    if not batch:
        return lambda: [dimension.lookup(keys)]
    frames = [{"key": piece} for piece in cut(keys, batch)]
    return lambda: [frame["id"] for frame in client.lookup_batches(frames, KEYS)]


def through_record_batches(client, keys, batch, expected):
    """As the C client's driver does, it checks each answer on the clock and then drops it."""
    frames = [pa.record_batch({"key": piece}) for piece in cut(keys, batch)]
    pieces = cut(expected, batch)

    def checked():
        for frame, piece in zip(client.lookup_batches(frames, KEYS), pieces, strict=True):
            if not frame.column(1).equals(piece):
                sys.exit("arrow: wrong ids")
            yield piece

    return lambda: list(checked())


def row_by_row(client, keys):
    rows = ({"key": key} for key in keys)
    return lambda: [[row["id"] for row in client.lookup_rows(rows, KEYS)]]


def through_redis(address, keys, batch):
    """Its ids stay as the bytes that hiredis gives: turning them into numbers is not timed."""
    assert redis.utils.HIREDIS_AVAILABLE
    server = redis.Redis.from_url(f"redis://{address}")
    groups = cut(cut(keys, batch), PIPELINE_DEPTH)

    def look_up(group):
        pipeline = server.pipeline(transaction=False)
        for piece in group:
            pipeline.hmget("bench", piece)
        return pipeline.execute()

    return lambda: [ids for group in groups for ids in look_up(group)]


def main(form, count, batch, address, peer=None):
    with dimkey.connect(address) as client:
        members = client.export(DIMENSION)[1:].combine_chunks()
        chosen = members.take(np.random.default_rng().integers(len(members), size=int(count)))
        expected, keys = (column.combine_chunks() for column in chosen.columns)
        keys = keys if form == "arrow" else keys.to_pylist()
        if form == "redis":
            work = through_redis(peer, keys, int(batch))
        elif form == "arrow" and int(batch):
            work = through_record_batches(client, keys, int(batch), expected)
        elif form == "rows":
            work = row_by_row(client, keys)
        else:
            work = through_dimkey(client, keys, int(batch))
        started = time.perf_counter()
        pieces = work()
        seconds = time.perf_counter() - started
    if pa.concat_arrays([pa.array(piece).cast(pa.int64()) for piece in pieces]) != expected:
        sys.exit(f"{form}: wrong ids")
    print(len(keys) / seconds)


main(*sys.argv[1:])
