"""Joins small pieces of work into runs, since a request or a message costs more than a row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")


def runs(
    items: Iterable[_Item],
    share: Callable[[_Item], float],
    alike: Callable[[_Item, _Item], bool] = lambda first, item: True,
) -> Iterator[list[_Item]]:
    """Runs of alike items whose shares add up to at most 1, or of one larger item.

    If `items` fails, those before the failure still come.
    """
    run: list[_Item] = []
    filled = 0.0
    try:
        for item in items:
            more = share(item)
            if run and (filled + more > 1 or not alike(run[0], item)):
                yield run
                run, filled = [], 0.0
            run.append(item)
            filled += more
            # Another such item would not fit, so there is no use in waiting for it.
            if filled + more > 1:
                yield run
                run, filled = [], 0.0
    except Exception:
        if run:
            yield run
        raise
    if run:
        yield run
