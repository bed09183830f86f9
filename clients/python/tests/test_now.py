"""The time `now` is the store's, and is read once for a whole call."""

from datetime import UTC, datetime, timedelta

import pytest

KEYS = {"shop": "code"}
SEVERAL_REQUESTS = 40_000


@pytest.fixture
def shops(client_behind):
    shops = client_behind.dimension("shop", create=True, key="code", attr=["tier:history"])
    shops.load({"code": ["s1"], "tier": ["small"]}, at="2024-01-01")
    return shops


def grow(shops):
    assert shops.load({"code": ["s1"], "tier": ["large"]}, at="now").changed == 1


@pytest.mark.parametrize("reading", [{}, {"timezone": "Asia/Tokyo", "date_format": "%d.%m.%Y"}])
def test_keying_sees_a_load_that_came_before_it(client_behind, shops, reading):
    grow(shops)
    [(_, since)] = shops.lookup(["s1"], at="now", attr="valid_from")
    assert since > datetime.now(UTC) + timedelta(minutes=50)
    assert shops.get("s1", at="now")["tier"] == "large"
    assert shops.get_or_create(["s1"], at="now", **reading) == [2]
    assert client_behind.assign({"code": ["s1"]}, KEYS, at="now", **reading)["shop_sk"] == [2]


@pytest.mark.parametrize("now", ["now", "NOW"])
def test_a_load_in_mid_stream_changes_no_frame(client_behind, shops, now):
    def frames():
        yield {"code": ["s1"]}
        grow(shops)
        yield {"code": ["s1"]}

    keyed = client_behind.assign_batches(frames(), KEYS, at=now)
    assert [frame["shop_sk"] for frame in keyed] == [[1], [1]]
    assert shops.lookup(["s1"], at=now) == [2]


def test_a_load_in_mid_call_changes_no_row(shops):
    class Keys(list):
        def __getitem__(self, rows):
            if isinstance(rows, slice) and rows.stop == len(self):
                grow(shops)
            return super().__getitem__(rows)

    assert set(shops.lookup(Keys(["s1"] * SEVERAL_REQUESTS), at="now")) == {1}
    assert shops.lookup(["s1"], at="now") == [2]
