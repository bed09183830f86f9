"""Real Kafka on loopback, in KRaft mode: one controller and some brokers, each a JVM."""

import base64
import contextlib
import os
import socket
import subprocess
import time
import uuid
from pathlib import Path

from tests.cluster.relay import Relay

CONTROLLER_ID = 100
START_SECONDS = 120
SASL_USER, SASL_PASSWORD = "dimkey", "only-for-this-test"


def free_ports(count: int) -> list[int]:
    """Below the range that outgoing connections take, so that a killed broker gets them back."""
    ports: list[int] = []
    while len(ports) < count:
        port = 10000 + uuid.uuid4().int % 20000
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports += [] if port in ports else [port]
    return ports


def make_certificate(folder: Path) -> Path:
    """A self-signed one for 127.0.0.1, and beside it `keystore.pem`, which has its key too."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    request += ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (folder / "keystore.pem").write_text(key.read_text() + certificate.read_text())
    return certificate


class Jvm:
    def __init__(self, folder: Path, settings: dict[str, object], quick_start: bool) -> None:
        folder.mkdir(parents=True)
        self.log = folder / "log"
        self.settings = folder / "server.properties"
        settings = settings | {"log.dirs": folder / "data", "controller.listener.names": "CTRL"}
        self.settings.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        tuning = ["-XX:TieredStopAtLevel=1"] if quick_start else []
        self.java = ["java", "-Xmx768m", "-XX:+UseSerialGC", *tuning]
        self.java += ["-cp", os.environ["DIMKEY_KAFKA_JARS"] + "/*"]
        self.process: subprocess.Popen[bytes] | None = None

    def format(self, cluster_id: str) -> None:
        tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}"]
        subprocess.run([*self.java, *tool, "-c", self.settings], check=True, capture_output=True)

    def start(self) -> None:
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*self.java, "kafka.Kafka", self.settings], stdout=log, stderr=log
            )

    def await_started(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while b"Kafka Server started" not in self.log.read_bytes():
            assert self.process is not None
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("Kafka did not start:\n" + self.log.read_text()[-3000:])
            time.sleep(0.1)

    def send(self, number: int) -> None:
        assert self.process is not None
        self.process.send_signal(number)

    def kill(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None


class Kafka:
    """With `routes`, each of that many clients reaches the brokers by relays of its own, and the
    brokers reach each other by relays too, so that any of them can be cut off."""

    def __init__(self, folder: Path, brokers: int = 3, routes: int = 0) -> None:
        self.certificate = make_certificate(folder)
        names = ["DIRECT", "SASL", "INNER", *(f"ROUTE{route}" for route in range(routes))]
        self.controller_port, *ports = free_ports(1 + brokers * len(names))
        self.ports = [
            dict(zip(names, ports[number::brokers], strict=True)) for number in range(brokers)
        ]
        self.relays: list[dict[str, Relay]] = [
            {name: Relay(own[name]) for name in names[2:]} | {"CTRL": Relay(self.controller_port)}
            if routes
            else {}
            for own in self.ports
        ]
        self.controller = Jvm(folder / "controller", self._controller_settings(), True)
        self.brokers = [
            Jvm(folder / f"broker-{number}", self._broker_settings(number), routes > 0)
            for number in range(brokers)
        ]

    def __enter__(self) -> Kafka:
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        try:
            for jvm in [self.controller, *self.brokers]:
                jvm.format(cluster_id)
                jvm.start()
            for jvm in self.brokers:
                jvm.await_started()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for jvm in [*self.brokers, self.controller]:
            jvm.kill()
        for relays in self.relays:
            for relay in relays.values():
                relay.close()

    def address(self, listener: str = "DIRECT") -> str:
        numbers = range(len(self.brokers))
        return ",".join(f"127.0.0.1:{self._port(number, listener)}" for number in numbers)

    def cut_route(self, route: int) -> None:
        for relays in self.relays:
            relays[f"ROUTE{route}"].cut()

    def cut_broker(self, number: int) -> None:
        """From the controller and its followers, but not from clients: it goes on as leader."""
        self.relays[number]["CTRL"].cut()
        self.relays[number]["INNER"].cut()

    def heal(self) -> None:
        for relays in self.relays:
            for relay in relays.values():
                relay.heal()

    def _port(self, number: int, listener: str) -> int:
        if listener in self.relays[number]:
            return self.relays[number][listener].port
        return self.controller_port if listener == "CTRL" else self.ports[number][listener]

    def _controller_settings(self) -> dict[str, object]:
        return {
            "process.roles": "controller",
            "node.id": CONTROLLER_ID,
            "controller.quorum.voters": f"{CONTROLLER_ID}@127.0.0.1:{self.controller_port}",
            "listeners": f"CTRL://127.0.0.1:{self.controller_port}",
        }

    def _broker_settings(self, number: int) -> dict[str, object]:
        ports = self.ports[number]
        protocols = {name: "PLAINTEXT" for name in [*ports, "CTRL"]} | {"SASL": "SASL_SSL"}
        login = "org.apache.kafka.common.security.plain.PlainLoginModule"
        return {
            "process.roles": "broker",
            "node.id": number,
            "controller.quorum.voters": f"{CONTROLLER_ID}@127.0.0.1:{self._port(number, 'CTRL')}",
            "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
            "advertised.listeners": ",".join(
                f"{name}://127.0.0.1:{self._port(number, name)}" for name in ports
            ),
            "listener.security.protocol.map": ",".join(f"{a}:{b}" for a, b in protocols.items()),
            "inter.broker.listener.name": "INNER",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.certificate.with_name("keystore.pem"),
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl.plain.sasl.jaas.config": (
                f'{login} required user_{SASL_USER}="{SASL_PASSWORD}";'
            ),
            "log.cleaner.dedupe.buffer.size": 2 << 20,
        }
