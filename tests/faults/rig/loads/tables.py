"""Typed rows under a secondary index, and counters in cells."""

import itertools
import math
from collections import Counter, defaultdict

from rig.load import Load

SHOPS = 12
LINES = 20


class Rows(Load):
    """Each call replaces or deletes all the lines of one shop. An index is built meanwhile."""

    def __init__(self) -> None:
        super().__init__()
        self.versions = itertools.count()

    def prepare(self, client):
        columns = ["shop:int32", "line:int32", "version:int64", "note"]
        client.create_table("sales", column=columns, row_key=["shop", "line"]).index("version")

    def step(self, client, chance):
        shop, version = chance.randrange(SHOPS), next(self.versions)
        keys = [{"shop": shop, "line": line} for line in range(LINES)]
        if version == 5:
            self.call("index", None, lambda: client.table("sales").index("line"))
        elif chance.random() < 0.25:
            self.call("write", (shop, None), lambda: client.table("sales").delete(keys))
        else:
            rows = [key | {"version": version, "note": "~" * 200} for key in keys]
            self.call("write", (shop, version), lambda: client.table("sales").put(rows))

    def check(self, client, moment):
        table, stored = client.table("sales"), defaultdict(list)
        for row in table.scan(select=["shop", "version"]).to_pylist():
            stored[row["shop"]].append(row["version"])
        for shop in range(SHOPS):
            versions = stored[shop] or [None] * LINES
            assert versions == [versions[0]] * LINES, "a write was applied in part"
            assert versions[0] in self.possible(shop, moment), "a write is lost, or came back"
            if versions[0] is not None:
                assert table.count(where=[("version", "=", versions[0])]) == LINES
        assert table.count(where=[("line", "=", 3)]) == sum(map(bool, stored.values()))
        assert "line" in table.indexes or not self.answered("index", moment)

    def possible(self, shop: int, moment: float) -> set[int | None]:
        """What was written, unless an answered write began after it had ended."""
        answered = [call for call in self.answered("write", moment) if call.asked[0] == shop]
        last_began = max((call.began for call in answered), default=-math.inf)
        writes = [call for call in self.sent("write") if call.asked[0] == shop]
        recent = {call.asked[1] for call in writes if call.ended >= last_began}
        return recent if answered else recent | {None}


class TableLoads(Load):
    """A load takes several commits. On a force-unique table, a retry must write no row again."""

    ROWS = 30

    def __init__(self) -> None:
        super().__init__()
        self.numbers = itertools.count()

    def prepare(self, client):
        client.create_table(
            "events", column=["load:int64", "note"], row_key=["load"], force_unique=True
        )

    def step(self, client, chance):
        number = next(self.numbers)
        rows = [{"load": number, "note": "~" * (40_000 if number == 0 else 1)}] * self.ROWS
        self.call("load", number, lambda: client.table("events").load(rows))

    def check(self, client, moment):
        stored = Counter(client.table("events").scan(select=["load"])["load"].to_pylist())
        assert max(stored.values(), default=0) <= self.ROWS, "a retry wrote rows again"
        assert all(stored[call.asked] == self.ROWS for call in self.answered("load", moment))


class Counters(Load):
    """A retried increment must add once."""

    def prepare(self, client):
        client.create_table("tallies", family=["hits"])

    def add(self, client, amount: int) -> int:
        return client.table("tallies").increment([("page", "hits", "today", amount)])[0]

    def step(self, client, chance):
        self.call("add", 1, lambda: self.add(client, 1))

    def check(self, client, moment):
        shown = max((call.answer for call in self.answered("add", moment)), default=0)
        assert shown <= self.add(client, 0) <= len(self.sent("add"))

    def check_history(self):
        values = [call.answer for call in self.answered("add")]
        assert len(set(values)) == len(values), "two increments got one value"
        assert max(values, default=0) <= len(self.sent("add")), "a retry added again"
