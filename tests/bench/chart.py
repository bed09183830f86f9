"""Draws the README's chart.

tests/bench/run --json >figures.json
python3 tests/bench/chart.py <figures.json >docs/speed.svg
"""

import json
import sys
from html import escape

KEY_PEERS = "Redis, Valkey, PostgreSQL"
BARS = {
    "lookups": ("Lookups, batches of 1,000", KEY_PEERS),
    "lookups, batches of 100": ("Lookups, batches of 100", KEY_PEERS),
    "lookups, one key a call": ("Lookups, one key a call", KEY_PEERS),
    "new keys, acknowledged": ("New keys", KEY_PEERS),
    "95% known keys with Zipf skew, 5% new": ("95% known keys, 5% new", KEY_PEERS),
    "three nodes on Kafka, new keys": ("New keys, three nodes", "one Redis"),
    "dimkey assign, first run": ("Keying a 10M-row file", "DuckDB"),
    "that file in Spark, against anti-join, row_number and join": ("That file in Spark", "joins"),
    "load with history": ("Loading history", "PostgreSQL"),
    "as-of lookups, a file of facts": ("Keying a file as of its times", "PostgreSQL"),
}
WIDTH, TOP, PITCH, LEFT, LONGEST_BAR = 760, 44, 28, 200, 330


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def bar(place: int, work: str, ratio: float, unit: float) -> str:
    label, peer = BARS[work]
    y, length = TOP + place * PITCH, ratio * unit
    end = LEFT + max(length, unit)
    colour = "#1f6feb" if ratio >= 1 else "#bc4c00"
    return (
        text(LEFT - 10, y + 14, label, 'text-anchor="end"')
        + f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="19" fill="{colour}"/>'
        + text(end + 6, y + 14, f"{ratio:.2g}x", 'font-weight="bold"')
        + text(end + 56, y + 14, peer, 'fill="#656d76" font-size="11"')
    )


def draw(ratios: dict[str, float]) -> str:
    unit = LONGEST_BAR / max(ratios[work] for work in BARS)
    bottom = TOP + len(BARS) * PITCH
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 24}" '
            'font-family="sans-serif" font-size="13" fill="#1f2328">',
            '<rect width="100%" height="100%" fill="white"/>',
            text(16, 24, "Speed against the fastest peer, at equal durability", 'font-size="15"'),
            *(bar(place, work, ratios[work], unit) for place, work in enumerate(BARS)),
            f'<path d="M{LEFT + unit:.1f} {TOP - 4}V{bottom}" stroke="#1f2328"/>',
            text(LEFT + unit, bottom + 14, "1x", 'text-anchor="middle" font-size="11"'),
            "</svg>",
        ]
    )


print(draw({row["work"]: row["ratio"] for row in json.load(sys.stdin)}))
