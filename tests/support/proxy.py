"""Stands between its clients and a loopback port, and loses or delays what passes when it is told to."""

import contextlib
import re
import select
import socket
import threading
import time
from collections import deque

# Only the message that commits a write has this.
AT_COMMIT = b"receipts"


def _spelled_out(data, prepared):
    """With the text of each prepared statement that it names."""
    return data + b"".join(sql for name, sql in prepared.items() if name in data)


def _arriving(source, delay):
    """What it sends, each piece `delay` late. As on a long wire, the pieces of one message are under way together."""
    under_way = deque()
    while True:
        if under_way and not select.select([source], [], [], max(under_way[0][0] - time.monotonic(), 0))[0]:
            yield under_way.popleft()[1]
        elif not (data := source.recv(2**20)):
            yield from (piece for _, piece in under_way)
            return
        elif delay:
            under_way.append((time.monotonic() + delay, data))
        else:
            yield data


class Proxy:
    def __init__(self, port, delay=0.0):
        """`delay` is the seconds that it adds to each round trip."""
        self._target, self._delay = port, delay
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = set()
        self._passes = threading.Event()
        self._passes.set()
        self._trap = None
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()
        self.heal()

    @property
    def connections(self):
        return len(self._sockets) // 2

    def cut(self):
        """Close every connection. New ones get through."""
        self._close(*self._sockets)

    def partition(self):
        """Pass nothing, and tell neither side."""
        self._passes.clear()

    def heal(self):
        self._passes.set()

    def trap(self, text, fate):
        """Have `fate` befall the next message from a client that holds `text`. Returns an event that says when.

        "lost": the server never gets it. "unanswered": it does, and the client never hears. Both close the
        connection. "stalled": the server gets it and answers, and nothing more passes until `heal`.
        """
        self._trap = text, fate, (sprung := threading.Event())
        return sprung

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    server = socket.create_connection(("127.0.0.1", self._target))
                except OSError:
                    client.close()
                    continue
                # First, since from then on another thread may close them.
                for each in (client, server):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets |= {client, server}
                for source, sink in ((client, server), (server, client)):
                    threading.Thread(
                        target=self._pump, args=(source, sink, source is client), daemon=True
                    ).start()

    def _pump(self, source, sink, is_request):
        prepared = {}
        with contextlib.suppress(OSError):
            for data in _arriving(source, self._delay * is_request):
                self._passes.wait()
                if is_request and not self._delay:
                    prepared.update(re.findall(rb"(?s)P....(durable_\d+\0)([^\0]*)", data))
                if is_request and (trap := self._trap) and trap[0] in _spelled_out(data, prepared):
                    self._trap = None
                    self._spring(data, source, sink, *trap[1:])
                    continue
                sink.sendall(data)
            self._passes.wait()
        self._close(source, sink)

    def _spring(self, data, client, server, fate, sprung):
        if fate == "stalled":
            self.partition()
        else:
            client.shutdown(socket.SHUT_WR)
        if fate != "lost":
            server.sendall(data)
        sprung.set()

    def _close(self, *sockets):
        for each in sockets:
            self._sockets.discard(each)
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


if __name__ == "__main__":
    import sys

    with Proxy(int(sys.argv[1]), float(sys.argv[2])) as proxy:
        print(proxy.port, flush=True)
        sys.stdin.read()
