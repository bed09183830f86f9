"""Clients at work, and what they were told. A new kind of load is a subclass in rig/loads/."""

import math
import random
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dimkey

from rig.machine import serving


@dataclass
class Call:
    kind: str
    asked: Any
    began: float
    answer: Any = None
    ended: float = math.inf
    moment: float = math.inf
    """The disk's, when the answer had come. Both are infinite if the call failed."""


class Load:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.disk_moment: Callable[[], int] = lambda: 0
        self.excused: tuple[str, ...] = ()

    def prepare(self, client: dimkey.Client) -> None:
        """Makes what it needs, before any fault."""
        raise NotImplementedError

    def step(self, client: dimkey.Client, chance: random.Random) -> None:
        """Makes a call or two through `call`. Threads run it at once."""
        raise NotImplementedError

    def check(self, client: dimkey.Client, moment: float) -> None:
        """The store must hold all that had been answered by then, and only what had been sent."""
        raise NotImplementedError

    def check_history(self) -> None:
        """The answers must be those of one store that did each call at one instant."""

    def call(self, kind: str, asked: Any, send: Callable[[], Any]) -> None:
        call = Call(kind, asked, time.monotonic())
        self.calls.append(call)
        try:
            call.answer = send()
        except dimkey.Error as error:
            if error.code not in self.excused:
                raise
        else:
            call.moment, call.ended = self.disk_moment(), time.monotonic()

    def sent(self, kind: str) -> list[Call]:
        return [call for call in self.calls if call.kind == kind]

    def answered(self, kind: str, moment: float = math.inf) -> list[Call]:
        return [c for c in self.sent(kind) if c.moment <= moment and c.moment != math.inf]


def drive(address: str, loads: Sequence[Load], seed: int, steps: int, clients: int = 3) -> None:
    def work(number: int) -> None:
        chance = random.Random(seed * 100 + number)
        with dimkey.connect(address) as client:
            for _ in range(steps):
                chance.choice(loads).step(client, chance)

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(work, range(clients)))


def prepare(data: Path, loads: Iterable[Load]) -> None:
    with serving(data) as (_, client):
        for load in loads:
            load.prepare(client)


def check_store(data: Path, loads: Iterable[Load], moment: float = math.inf) -> None:
    """It must open by itself, be sound, and hold what was answered."""
    with serving(data) as (server, client):
        verdict = server.command("verify", code=None)
        assert verdict.code == 0, verdict.out + verdict.err
        for load in loads:
            load.check(client, moment)
