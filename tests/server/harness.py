"""A running server, and a gRPC client that knows nothing of dimkey but its .proto files."""

import contextlib
import hashlib
import os
import queue
import secrets
import ssl
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

ROOT = Path(__file__).parents[2]
DIMKEY = os.environ["DIMKEY"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("DIMKEY_")}
Code = grpc.StatusCode


def compile_contract():
    files = sorted(ROOT.glob("proto/**/*.proto"))
    options = ["--include_imports", "--include_source_info", "--descriptor_set_out=/dev/stdout"]
    compiled = subprocess.check_output(["protoc", "-I", ROOT / "proto", *options, *files])
    return descriptor_pb2.FileDescriptorSet.FromString(compiled).file


FILES = compile_contract()
POOL = descriptor_pool.DescriptorPool()
for each_file in FILES:
    POOL.Add(each_file)
METHODS = {
    f"{service.full_name.removeprefix('dimkey.v1.')}/{method.name}": method
    for file in FILES
    for service in POOL.FindFileByName(file.name).services_by_name.values()
    for method in service.methods
}
CHECK = "grpc.health.v1.Health/Check"
WATCH = "grpc.health.v1.Health/Watch"


def request_of(name, /, **fields):
    return message_factory.GetMessageClass(METHODS[name].input_type)(**fields)


def keys(dimension, *texts):
    values = [{"text": text} for text in texts]
    return {"batches": [{"dimension": dimension, "parts": [{"values": values}]}]}


def packed_keys(dimension, numbers):
    data = b"".join(number.to_bytes(8, "little") for number in numbers)
    return {"batches": [{"dimension": dimension, "parts": [{"type": "TYPE_INT64", "data": data}]}]}


def ids_of(reply):
    return [value.integer for value in reply.results[0].ids.values]


def run(*arguments, code=0):
    done = subprocess.run(
        [DIMKEY, *map(str, arguments)], capture_output=True, text=True, env=ENVIRONMENT, timeout=30
    )
    assert done.returncode == code, done.stderr
    return done


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


@contextlib.contextmanager
def refused(code, fragment=""):
    with pytest.raises(grpc.RpcError) as caught:
        yield caught
    assert (caught.value.code(), fragment in caught.value.details()) == (code, True), caught.value


class Stream:
    """A call that stays open between requests."""

    def __init__(self, client, name):
        self.name = name
        self.outbox = queue.Queue()
        self.replies = client.start(name, iter(self.outbox.get, None))
        self.replies.add_callback(lambda: self.outbox.put(None))

    def send(self, **fields):
        self.outbox.put(request_of(self.name, **fields).SerializeToString())

    def ask(self, **fields):
        self.send(**fields)
        return next(self.replies)


class Client:
    def __init__(self, address, token=None, tls=None, metadata=(), options=()):
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1), *options]
        self.channel = (
            grpc.secure_channel(address, tls, options)
            if tls
            else grpc.insecure_channel(address, options)
        )
        self.metadata = [*metadata, *([("authorization", f"Bearer {token}")] if token else [])]

    def start(self, name, messages, **options):
        """Every shape of call is a stream of bytes on the wire."""
        method = METHODS[name]
        parse = message_factory.GetMessageClass(method.output_type).FromString
        path = f"/{method.containing_service.full_name}/{method.name}"
        return self.channel.stream_stream(path, response_deserializer=parse)(
            iter(messages), metadata=self.metadata, **{"timeout": 60, **options}
        )

    def call(self, name, /, **fields):
        message = request_of(name, **fields).SerializeToString()
        (reply,) = self.start(name, [message])
        return reply

    def create(self, name, key_type="TYPE_TEXT"):
        self.call("Catalog/Create", spec={"name": name, "key": [{"name": "k", "type": key_type}]})

    def grant(self, name, *, certificate=False, replace=False, expires_micros=0, **patterns):
        """Returns the token. A right is a keyword: read="sales_*"."""
        token = f"dimkey_{name}_{secrets.token_hex(32)}"
        rules = [{"right": f"RIGHT_{r.upper()}", "pattern": p} for r, p in patterns.items()]
        self.call(
            "Access/PutGrant",
            grant={
                "name": name,
                "certificate": certificate,
                "rules": rules,
                "expires_micros": expires_micros,
            },
            token_hash=b"" if certificate else hashlib.sha256(token.encode()).digest(),
            replace=replace,
        )
        return token


class Server:
    def __init__(self, log_path, arguments):
        self.log_path = log_path
        self.clients = []
        with open(log_path, "w") as log:
            self.process = subprocess.Popen(
                [DIMKEY, "serve", *map(str, arguments)],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=ENVIRONMENT,
            )
        line = self.process.stdout.readline()
        assert line.startswith("listening on "), self.log
        self.address = line.split()[-1]
        self.url = self.process.stdout.readline().split()[-1] if "--http" in arguments else None

    @property
    def log(self):
        return self.log_path.read_text()

    def client(self, token=None, **options):
        self.clients.append(Client(self.address, token, **options))
        return self.clients[-1]

    def get(self, path, token=None, ca=None, headers=(), method="GET"):
        """Returns the status and the text."""
        headers = {**dict(headers), **({"Authorization": f"Bearer {token}"} if token else {})}
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            *(
                [urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=ca))]
                if ca
                else []
            ),
        )
        request = urllib.request.Request(self.url + path, headers=headers, method=method)
        try:
            response = opener.open(request, timeout=20)
        except urllib.error.HTTPError as failure:
            response = failure
        with response:
            return response.status, response.read().decode()

    def metrics(self, **options):
        status, text = self.get("metrics", **options)
        assert status == 200, text
        lines = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
        return {name: float(value) for name, value in lines}

    def stop(self):
        self.process.terminate()
        try:
            assert self.process.wait(30) == 0, self.log
        finally:
            self.process.kill()
            self.process.stdout.close()
            for client in self.clients:
                client.channel.close()
