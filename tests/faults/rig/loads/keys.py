"""Get-or-create in two dimensions at once, and imports into the gaps of a third."""

import itertools
import random

import dimkey

from rig.load import Load

SIDES = ("left", "right")


def look_up(client: dimkey.Client, name: str, keys: set[str]) -> dict[str, int]:
    """Those that are known, which must be all that the dimension has."""
    asked, dimension = list(keys), client.dimension(name)
    ids = dimension.lookup(asked) if asked else []
    known = {key: id_ for key, id_ in zip(asked, ids, strict=True) if id_ is not None}
    assert client.counters(name)[0].members == len(known), "a key was made up, or is not found"
    return known


class Keys(Load):
    """Requests share most keys, so that they race. The first key of each is its own."""

    def __init__(self, key_bytes: int = 100, rows: int = 300) -> None:
        super().__init__()
        self.key_bytes = key_bytes
        self.rows = rows
        self.requests = itertools.count()

    def prepare(self, client):
        for side in SIDES:
            client.dimension(side, create=True)

    def step(self, client, chance):
        number = next(self.requests)
        rows = chance.choice([1, 3, self.rows, self.rows])
        first = (number - 1) * self.rows // 2
        keys = [f"{chance.randrange(first, first + 2 * self.rows)}" for _ in range(rows)]
        keys = [key.ljust(self.key_bytes, "~") for key in [f"own{number}", *keys]]
        wanted = dict.fromkeys(SIDES, "key")
        kind = chance.choice(["assign", "assign", "assign", "lookup"])
        self.call(kind, keys, lambda: getattr(client, kind)({"key": keys}, wanted))

    def shown(self, side: str, moment: float):
        for call in self.answered("assign", moment) + self.answered("lookup", moment):
            for key, id_ in zip(call.asked, call.answer[f"{side}_sk"], strict=True):
                yield call, key, id_

    def all_keys(self) -> set[str]:
        return {key for call in self.sent("assign") for key in call.asked}

    def check(self, client, moment):
        stored = {side: look_up(client, side, self.all_keys()) for side in SIDES}
        assert stored["left"] == stored["right"], "a request was applied in part"
        known = stored["left"]
        assert sorted(known.values()) == list(range(1, len(known) + 1)), "the ids are not dense"
        for side in SIDES:
            for _, key, id_ in self.shown(side, moment):
                assert id_ is None or known.get(key) == id_, f"id {id_} was shown, and is lost"
        for call in self.sent("assign"):
            assert call.asked[0] not in known or all(key in known for key in call.asked)
        old = random.Random(len(known)).sample(sorted(known), min(len(known), 200))
        ids = client.dimension("left").get_or_create([*old, "after the fault"])
        assert ids == [*(known[key] for key in old), len(known) + 1], "an id was issued again"

    def check_history(self):
        for side in SIDES:
            shown = list(self.shown(side, float("inf")))
            ids, first_ended = {}, {}
            for call, key, id_ in shown:
                if id_ is not None:
                    assert ids.setdefault(key, id_) == id_, "a key got two ids"
                    first_ended[key] = min(first_ended.get(key, call.ended), call.ended)
            assert len(set(ids.values())) == len(ids), "two keys got one id"
            for call, key, id_ in shown:
                known_before = first_ended.get(key, float("inf")) < call.began
                assert id_ is not None or not known_before, "a known key was not found"
            self.check_order(ids, first_ended)

    def check_order(self, ids: dict[str, int], first_ended: dict[str, float]) -> None:
        """No key has a lower id than one that was answered before it was first sent."""
        first_began: dict[str, float] = {}
        for call in sorted(self.sent("assign"), key=lambda call: call.began):
            for key in call.asked:
                first_began.setdefault(key, call.began)
        latest = 0.0
        for key in sorted(ids, key=ids.__getitem__):
            latest = max(latest, first_began[key])
            assert first_ended[key] >= latest, "ids are not in order of first sight"


class Imports(Load):
    """Ids come in no order, so that blocks are rewritten and the sorted rows are amended."""

    def __init__(self) -> None:
        super().__init__()
        self.pairs = itertools.count()

    def prepare(self, client):
        client.dimension("imported", create=True)

    def step(self, client, chance):
        ids = [next(self.pairs) * 7919 % 1_000_003 + 1 for _ in range(chance.choice([1, 40]))]
        frame = {"key": [f"key{id_}" for id_ in ids], "id": ids}
        self.call("import", frame, lambda: client.import_("imported", frame, key="key", id="id"))

    def all_keys(self) -> set[str]:
        return {key for call in self.sent("import") for key in call.asked["key"]}

    def check(self, client, moment):
        known = look_up(client, "imported", self.all_keys())
        assert all(key == f"key{id_}" for key, id_ in known.items())
        for call in self.sent("import"):
            present = {key in known for key in call.asked["key"]}
            assert len(present) == 1, "an import was applied in part"
        for call in self.answered("import", moment):
            assert call.asked["key"][0] in known, "an import is lost"
        assert client.counters("imported")[0].last_id == max(known.values(), default=0)
