"""Standalone HBase, for the work of the table rows and for get-or-create. On each side four clients
each have one batch of 1,000 in flight. Run them with `--peers hbase hbase`."""

from functools import cache, partial

from harness import (
    ROOT,
    Bench,
    Dimkey,
    Keys,
    Outcome,
    Server,
    compare,
    free_port,
    medians,
    row,
    shell,
)
from rows.tables import READ_SECONDS, ROWS, drive, wait_until_idle

KEYS = 500_000
"""A tenth of the usual number, which would take HBase several minutes."""
PROJECT = ROOT / "tests/bench/hbase"
OPENED = ["java.lang", "java.lang.reflect", "java.nio", "jdk.internal.misc", "sun.nio.ch"]
FLAGS = ["-XX:+UseParallelGC", *(f"--add-opens=java.base/{n}=ALL-UNNAMED" for n in OPENED)]
FLAGS += ["-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true"]
JARS = f"{PROJECT}/target/dimkey-hbase-load.jar:{PROJECT}/target/lib/*"

Rates = dict[str, dict[str, float]]
"""By work, then by side."""


@cache
def java() -> list[str]:
    """The Hadoop inside HBase 2.6 does not start on Java 25."""
    home = shell("source tests/lib/java.sh; ensure_java_17").strip()
    return [f"{home}/bin/java", *FLAGS]


class HBase(Server):
    """Its port is that of its ZooKeeper."""

    name = "hbase"
    ready_text = "Master has completed initialization"

    def prepare(self) -> None:
        shell("source tests/lib/java.sh; ensure_hbase_jars")
        settings = {
            "hbase.tmp.dir": self.data,
            "hbase.rootdir": f"file://{self.data}/root",
            # Hadoop's usual local file system cannot sync, and HBase by default only flushes.
            "fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
            "hbase.wal.provider": "filesystem",
            "hbase.wal.hsync": "true",
            "hbase.regionserver.handler.count": 64,
            "hbase.zookeeper.quorum": "127.0.0.1",
            "hbase.zookeeper.property.clientPort": self.port,
            "hbase.master.hostname": "localhost",
            "hbase.unsafe.regionserver.hostname": "localhost",
        }
        for role in ("master", "regionserver"):
            settings[f"hbase.{role}.ipc.address"] = "127.0.0.1"
            settings[f"hbase.{role}.port"] = free_port()
            settings[f"hbase.{role}.info.port"] = -1
        properties = "".join(
            f"<property><name>{name}</name><value>{value}</value></property>"
            for name, value in settings.items()
        )
        (self.folder / "hbase-site.xml").write_text(f"<configuration>{properties}</configuration>")

    def command(self) -> list[str]:
        main = ["org.apache.hadoop.hbase.master.HMaster", "start"]
        return [*java(), "-Xms8g", "-Xmx8g", "-cp", f"{self.folder}:{JARS}", *main]

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


def against_hbase(bench: Bench, work: str, rows: int, ours: dict[str, float]) -> Rates:
    with HBase(bench) as server:
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
        arguments = [work, server.port, bench.scaled(rows), READ_SECONDS]
        lines = shell('"$@"', *java(), quiet, "-cp", JARS, "io.dimkey.bench.hbase.Load", *arguments)
    theirs = dict(line.split() for line in lines.splitlines())
    return {name: {"dimkey": rate, "hbase": float(theirs[name])} for name, rate in ours.items()}


def table_rates(bench: Bench) -> Rates:
    shell("cmake --build build --target dimkey-table-load >>build/build.log")
    with Dimkey(bench) as server:
        ours = {"put": drive(bench, server, "put")}
        wait_until_idle(server)
        reads = ("get", "range", "scan")
        ours |= medians({work: partial(drive, bench, server, work) for work in reads})
    return against_hbase(bench, "tables", ROWS, ours)


def key_rates(bench: Bench) -> Rates:
    with Dimkey(bench) as server:
        keys = Keys(server)
        ours = {"create": keys.create(bench.scaled(KEYS), depth=1).rate}
        server.settle()
        ours |= medians({"lookup": lambda: keys.look_up(depth=1).rate})
    return against_hbase(bench, "keys", KEYS, ours)


@row("HBase: table puts", must=1, aim=3)
def puts(bench: Bench) -> Outcome:
    return compare(bench.once(table_rates)["put"], "rows/s")


@row("HBase: table gets", must=1, aim=3)
def gets(bench: Bench) -> Outcome:
    return compare(bench.once(table_rates)["get"], "rows/s")


@row("HBase: table scans, 1,000 rows from a random key", must=1, aim=3)
def ranges(bench: Bench) -> Outcome:
    return compare(bench.once(table_rates)["range"], "rows/s")


@row("HBase: table scans, the whole table", must=1, aim=3)
def scans(bench: Bench) -> Outcome:
    return compare(bench.once(table_rates)["scan"], "rows/s")


@row("HBase: new keys, by get, increment, check and put")
def new_keys(bench: Bench) -> Outcome:
    return compare(bench.once(key_rates)["create"], "keys/s")


@row("HBase: known keys")
def known_keys(bench: Bench) -> Outcome:
    return compare(bench.once(key_rates)["lookup"], "keys/s")
