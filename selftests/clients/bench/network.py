# SPDX-License-Identifier: MIT
"""A relay on loopback that can delay requests, and forget connections as a firewall does."""
import contextlib
import selectors
import socket
import threading
import time


class Network(contextlib.AbstractContextManager):
    def __init__(self, url, delay=0):
        self.port, self.delay, self.era = int(url.rpartition(":")[2]), delay, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def forget(self):
        self.era += 1

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.carry, args=(self.listener.accept()[0], self.era),
                                 daemon=True).start()

    def carry(self, client, era):
        with contextlib.suppress(OSError), client, selectors.PollSelector() as ready, \
                socket.create_connection(("127.0.0.1", self.port)) as server:
            for link, other in (client, server), (server, client):
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                ready.register(link, selectors.EVENT_READ, other)
            while data := (key := ready.select()[0][0]).fileobj.recv(1 << 16):
                if data.startswith(b"POST"):
                    time.sleep(self.delay)
                if era == self.era:
                    key.data.sendall(data)
