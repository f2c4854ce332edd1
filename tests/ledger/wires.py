"""A loopback relay to the test's PostgreSQL server, which cuts the connection at a chosen message."""

import select
import socket
import socketserver
from contextlib import contextmanager, suppress
from threading import Thread


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        wire, client = self.server, self.request
        if wire.is_cut and wire.stays_down:
            return
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", wire.port)) as database:
            for end in (client, database):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                source = select.select([client, database], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                if source is client and wire.at in data and not wire.is_cut:
                    wire.is_cut = True
                    if wire.delivers:
                        database.sendall(data)
                        database.recv(65536)
                    return
                (database if source is client else client).sendall(data)


@contextmanager
def cut_wire(url, port, at, delivers=False, stays_down=False):
    """The URL through the relay. `delivers` lets the message arrive, and loses only its answer."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as wire:
        vars(wire).update(port=port, at=at, delivers=delivers, stays_down=stays_down, is_cut=False)
        Thread(target=wire.serve_forever, args=(0.01,)).start()
        try:
            yield url.replace(f":{port}/", f":{wire.server_address[1]}/")
        finally:
            wire.shutdown()
    assert wire.is_cut
