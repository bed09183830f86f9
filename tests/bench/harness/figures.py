"""Rows, and how measurements become their ratios."""

import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from harness.bench import Bench


@dataclass(frozen=True)
class Outcome:
    ratio: float
    """Higher is always better for dimkey."""
    figures: str
    aim: float | None = None
    """For a row whose aim depends on a peer's figure."""


Measure = Callable[[Bench], Outcome]


@dataclass(frozen=True)
class Row:
    work: str
    must: float | None
    aim: float | None
    measure: Measure


ROWS: list[Row] = []


def row(
    work: str, must: float | None = None, aim: float | None = None
) -> Callable[[Measure], Measure]:
    def register(measure: Measure) -> Measure:
        ROWS.append(Row(work, must, aim, measure))
        return measure

    return register


def medians(sides: Mapping[str, Callable[[], float]], rounds: int = 3) -> dict[str, float]:
    """Each side's median. Sides take turns, so that a noisy minute falls on them all."""
    figures: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, measure in sides.items():
            figures[name].append(measure())
    return {name: statistics.median(values) for name, values in figures.items()}


def show(value: float, unit: str) -> str:
    for size, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:.3g}{prefix} {unit}"
    return f"{value:.3g} {unit}"


def compare(figures: Mapping[str, float], unit: str, lower_is_better: bool = False) -> Outcome:
    """The first side against the best of the others."""
    ours, *others = figures.values()
    ratio = min(others) / ours if lower_is_better else ours / max(others)
    return Outcome(ratio, ", ".join(f"{name} {show(v, unit)}" for name, v in figures.items()))
