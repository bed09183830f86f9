"""Work that dimkey was not tuned for, against its own speed on the usual 5M keys of 20 bytes. Each
ratio is the worse of those for new keys and for lookups."""

import statistics
from dataclasses import dataclass

from harness import DIMKEY, Bench, Dimkey, Keys, Outcome, compare, medians, row, shell, timed

KEYS = 5_000_000


@dataclass
class Rates:
    new_keys: float
    lookups: float


def measure(keys: Keys, count: int, **options: float) -> Rates:
    new_keys = keys.create(count, **options).rate
    keys.server.settle()
    return Rates(new_keys, statistics.median(keys.look_up(**options).rate for _ in range(3)))


def usual_rates(bench: Bench) -> Rates:
    with Dimkey(bench) as server:
        return measure(Keys(server), bench.scaled(KEYS))


def against_usual(bench: Bench, rates: Rates) -> Outcome:
    usual = bench.once(usual_rates)
    new_keys = compare({"new keys": rates.new_keys, "usually": usual.new_keys}, "keys/s")
    lookups = compare({"lookups": rates.lookups, "usually": usual.lookups}, "keys/s")
    return Outcome(min(new_keys.ratio, lookups.ratio), f"{new_keys.figures}; {lookups.figures}")


def add_row(work: str, shape: str = "random", dimensions: int = 1, clients: int = 4) -> None:
    @row(f"untuned: {work}")
    def variation(bench: Bench) -> Outcome:
        with Dimkey(bench) as server:
            rates = measure(Keys(server, shape, dimensions), bench.scaled(KEYS), clients=clients)
        return against_usual(bench, rates)


add_row("sequential keys", "sequential")
add_row("long shared prefixes", "prefixed")
add_row("200-byte URLs", "url")
add_row("integer keys", "integer")
add_row("composite keys", "composite")
add_row("non-ASCII keys", "non-ascii")
add_row("1,000 dimensions", dimensions=1000)
add_row("64 clients", clients=64)


@row("untuned: TLS")
def tls(bench: Bench) -> Outcome:
    folder = bench.folder()
    shell(
        'cd "$1"; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1'
        " -subj /CN=bench -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert 2>log",
        folder,
    )
    with Dimkey(bench, f"--tls-cert={folder}/cert", f"--tls-key={folder}/key") as server:
        server.tls_ca = folder / "cert"
        rates = measure(Keys(server), bench.scaled(KEYS))
    return against_usual(bench, rates)


def large_store(bench: Bench) -> tuple[Dimkey, Rates]:
    server = bench.cleanup.enter_context(Dimkey(bench))
    return server, measure(Keys(server), bench.scaled(10 * KEYS))


@row("untuned: ten times the size, 50M keys")
def ten_times(bench: Bench) -> Outcome:
    return against_usual(bench, bench.once(large_store)[1])


@row("untuned: a ten-row file against 50M keys, embedded")
def small_file(bench: Bench) -> Outcome:
    """Against the same file and a store that holds nothing else."""
    server, _ = bench.once(large_store)
    server.stop()
    folder = bench.folder()
    (folder / "facts.csv").write_text("code\n" + "".join(f"new-{n}\n" for n in range(10)))

    def assign(store: object, first_id: int) -> float:
        command = '"$1" assign "$2/facts.csv" --key bench0=code --create --data "$3" -o "$2/out"'
        seconds = timed(lambda: shell(f'{command} 2>"$2/log"', DIMKEY, folder, store))
        expected = [f"new-{n},{first_id + n}" for n in range(10)]
        if (folder / "out").read_text().splitlines()[1:] != expected:
            raise RuntimeError("dimkey assign gave wrong ids")
        return seconds

    seconds = medians(
        {
            "large store": lambda: assign(server.data, bench.scaled(10 * KEYS) + 1),
            "small store": lambda: assign(folder / "small", 1),
        }
    )
    return compare(seconds, "s", lower_is_better=True)
