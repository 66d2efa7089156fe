"""A TCP relay on loopback, which a test can slow down or stall."""

import math
import socket
import threading
import time
from contextlib import suppress


class Relay:
    """Passes `allowance` more bytes, either way, and then holds the rest back."""

    def __init__(self, target_port):
        self.allowance = math.inf
        self.bytes_per_s = math.inf
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
        self.port = self._listener.getsockname()[1]
        self._sockets = [self._listener]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.allowance = math.inf
        for end in self._sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._target)
                self._sockets += [client, server]
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, sink):
        with suppress(OSError):
            while data := source.recv(2**16):
                while self.allowance <= 0:
                    time.sleep(0.02)
                self.allowance -= len(data)
                time.sleep(len(data) / self.bytes_per_s)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
