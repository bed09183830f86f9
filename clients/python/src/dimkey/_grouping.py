"""Joins small pieces of work into runs, since a request or a message costs more than a row."""

from collections.abc import Callable, Iterable, Iterator


def runs[Item](
    items: Iterable[Item],
    share: Callable[[Item], float],
    alike: Callable[[Item, Item], bool] = lambda first, item: True,
) -> Iterator[list[Item]]:
    """Runs of alike items whose shares add up to at most 1, or of one larger item.

    If `items` fails, those before the failure still come.
    """
    run: list[Item] = []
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
