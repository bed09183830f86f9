"""A relay on loopback that now and then hangs up instead of passing a reply on."""

import random
import select
import socket
import socketserver
import threading
from contextlib import suppress


class LossyProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target: str, seed: int, loss: float = 0.02) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.target = ("127.0.0.1", int(target.rpartition(":")[2]))
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.chance = random.Random(seed)
        self.loss = loss
        self.lost_replies = 0

    def __enter__(self) -> LossyProxy:
        threading.Thread(target=self.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class Relay(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        proxy, client = self.server, self.request
        with suppress(OSError), socket.create_connection(proxy.target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 20)
                lost = source is server and proxy.chance.random() < proxy.loss
                proxy.lost_replies += lost
                if lost or not data:
                    return
                (client if source is server else server).sendall(data)
