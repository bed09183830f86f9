"""Dimensions, counters and sequences."""

from concurrent.futures import ThreadPoolExecutor

import dimkey
import pytest


def test_only_create_makes_a_dimension(client):
    with pytest.raises(dimkey.NotFoundError):
        client.dimension("product")
    made = client.dimension("product", create=True, key=["sku:nocase", "size:int32"], start=10)
    assert client.dimension("PRODUCT", create=True).id == made.id
    assert client.dimension("product", key=made.key).start == 10
    assert [(each.name, each.key) for each in client.dimensions()] == [
        ("product", ["sku:nocase", "size:int32"])
    ]
    for create in (True, False):
        with pytest.raises(dimkey.Error) as failure:
            client.dimension("product", create=create, key="sku")
        assert failure.value.code == "EXISTS"
    with pytest.raises(dimkey.InvalidError, match="no type 'integer'"):
        client.dimension("other", create=True, key="n:integer")


def test_a_limit_can_be_raised(client):
    small = client.dimension("small", create=True, max_id=1)
    with pytest.raises(dimkey.Error) as failure:
        small.get_or_create(["u", "v"])
    assert failure.value.code == "EXHAUSTED"
    assert client.alter("small", max_id=2).max_id == 2
    assert small.get_or_create(["u", "v"]) == [1, 2]


def test_sequences_never_give_a_number_twice(client):
    with pytest.raises(dimkey.NotFoundError):
        client.next("invoice")
    assert client.next("invoice", 10, create=True, start=100) == range(100, 110)
    with pytest.raises(dimkey.InvalidError):
        client.next("invoice", 0)
    with ThreadPoolExecutor(4) as pool:
        ranges = pool.map(lambda _: client.next("invoice", 3), range(40))
    assert sorted(number for each in ranges for number in each) == list(range(110, 230))
    (counter,) = client.counters()
    assert (counter.name, counter.kind, counter.last_id) == ("invoice", "sequence", 229)


def test_freeze_and_thaw(client, trees):
    trees.get_or_create(["oak"])
    assert client.freeze("tree") == 1
    with pytest.raises(dimkey.Error) as failure:
        trees.get_or_create(["elm"])
    assert failure.value.code == "FROZEN"
    assert client.thaw("tree", after=50) == 50
    assert trees.get_or_create(["oak", "elm"]) == [1, 51]


def test_a_dimension_made_again_is_not_taken_for_the_old_one(client, trees):
    with pytest.raises(dimkey.InvalidError):
        client.drop("tree", confirm="other")

    def frames():
        for number in range(600):
            if number == 500:
                client.drop("tree", confirm="tree")
                client.dimension("tree", create=True)
            yield {"t": ["oak"]}

    # A request may also arrive between the two calls, and find no dimension.
    with pytest.raises((dimkey.WrongIdentityError, dimkey.NotFoundError)):
        list(client.assign_batches(frames(), {"tree": "t"}))
    with pytest.raises(dimkey.WrongIdentityError):
        trees.lookup(["oak"])
