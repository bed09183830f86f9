"""Loads and snapshots in no order of time, and members that are renamed and erased."""

import itertools
import random
from datetime import UTC, datetime, timedelta

from rig.load import Load

MEMBERS = [f"member{number}" for number in range(30)]


class Versions(Load):
    """Each load has an instant and a value of its own, so each row makes a version."""

    def __init__(self) -> None:
        super().__init__()
        self.loads = itertools.count()

    def prepare(self, client):
        client.dimension("customer", create=True, attr=["city:text:history"])

    def key_facts(self, client, rows):
        frame = {name: [row[name] for row in rows] for name in ("key", "at")}
        keyed = client.lookup(
            frame, {"customer": "key"}, at_column="at", attr={"customer": ["city"]}
        )
        return list(zip(keyed["customer_sk"], keyed["customer_city"], strict=True))

    def step(self, client, chance):
        number = next(self.loads)
        at = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=number * 7919 % 10_007)
        keys = chance.sample(MEMBERS, chance.choice([1, 10]))
        rows = [{"key": key, "at": at, "city": f"city{number}"} for key in keys]
        self.call("load", rows, lambda: client.dimension("customer").load(rows, at_column="at"))
        if any(call.asked is rows for call in self.answered("load")):
            self.call("as of", rows, lambda: self.key_facts(client, rows))

    def check(self, client, moment):
        rows = [row for call in self.sent("load") for row in call.asked]
        found = self.key_facts(client, rows) if rows else []
        ids = {
            (row["key"], city): id_
            for row, (id_, city) in zip(rows, found, strict=True)
            if city == row["city"]
        }
        assert sorted(ids.values()) == list(range(1, len(ids) + 1)), "the ids are not dense"
        assert client.counters("customer")[0].last_id == len(ids)
        for call in self.sent("load"):
            present = {(row["key"], row["city"]) in ids for row in call.asked}
            assert len(present) == 1, "a load was applied in part"
            assert present == {True} or call.moment > moment or call.answer is None, "one is lost"
        for call in self.answered("as of", moment):
            for row, (id_, city) in zip(call.asked, call.answer, strict=True):
                assert (ids.get((row["key"], row["city"])), row["city"]) == (id_, city)


def snapshot(day):
    """Its marker, which is in no other, shows whether its rows were applied."""
    chance = random.Random(day)
    cities = {key: chance.choice("AAB") for key in chance.sample(MEMBERS[:10], 8)}
    return cities | {f"marker{day}": "A"}


def timeline(loaded, swept):
    """The versions, as key, city, first day and end, once these days' loads have got so far."""
    versions = []
    rows = sorted((key, day, city) for day in loaded for key, city in snapshot(day).items())
    for key, day, city in rows:
        ends = [later for later in loaded if later in swept or key in snapshot(later)]
        end = min((later for later in ends if later > day), default=None)
        goes_on = versions and versions[-1][:2] == (key, city) and versions[-1][3] == day
        versions.append((key, city, versions.pop()[2] if goes_on else day, end))
    return set(versions)


class Snapshots(Load):
    """A few full loads, shuffled and repeated. One without an answer may not have closed anyone."""

    DAYS = range(1, 9)

    def prepare(self, client):
        client.dimension("shop", create=True, attr=["city:text:history"])

    def step(self, client, chance):
        day = chance.choice(self.DAYS)
        rows = [{"key": key, "city": city} for key, city in snapshot(day).items()]
        at = f"2024-01-{day:02}"
        self.call("full", day, lambda: client.dimension("shop").load(rows, at=at, full=True))

    def check(self, client, moment):
        rows = client.export("shop", history=True).to_pylist()[1:]
        assert sorted(row["shop_sk"] for row in rows) == list(range(1, len(rows) + 1))
        stored = {
            (
                row["key"],
                row["city"],
                row["valid_from"].day,
                row["valid_to"] and row["valid_to"].day,
            )
            for row in rows
            if row["valid_from"] != row["valid_to"]
        }
        loaded = {day for key, _, day, _ in stored if key.startswith("marker")}
        done = {call.asked for call in self.answered("full", moment)}
        assert done <= loaded <= {call.asked for call in self.sent("full")}
        doubtful = [((), (day,)) for day in loaded - done]
        outcomes = (done.union(*swept) for swept in itertools.product(*doubtful))
        assert any(stored == timeline(loaded, swept) for swept in outcomes)


class Erasures(Load):
    """A member is made, renamed, and perhaps erased."""

    def __init__(self) -> None:
        super().__init__()
        self.people = itertools.count()

    def prepare(self, client):
        client.dimension("person", create=True)

    def step(self, client, chance):
        number = next(self.people)
        old, new = [f"old{number}"], [f"new{number}"]
        stages = {
            "make": lambda: client.dimension("person").get_or_create(old)[0],
            "rename": lambda: client.dimension("person").rename(old, new),
            "erase": lambda: client.dimension("person").erase(new),
        }
        for kind, send in list(stages.items())[: chance.choice([2, 3])]:
            self.call(kind, number, send)
            if not any(call.asked == number for call in self.answered(kind)):
                return

    def check(self, client, moment):
        people, made = client.dimension("person"), self.answered("make", moment)
        if not made:
            return
        renamed, erased = ({c.asked for c in self.answered(k, moment)} for k in ("rename", "erase"))
        doomed = {call.asked for call in self.sent("erase")}
        olds, news = (people.lookup([f"{age}{c.asked}" for c in made]) for age in ("old", "new"))
        states = people.states([call.answer for call in made])
        for call, *stored in zip(made, olds, news, states, strict=True):
            number, id_ = call.asked, call.answer
            possible = [[None, None, "erased"]] * (number in doomed)
            possible += [[id_, id_, "member"]] * (number not in erased)
            possible += [[id_, None, "member"]] * (number not in renamed)
            assert stored in possible, "a member, or a change to it, is lost"
