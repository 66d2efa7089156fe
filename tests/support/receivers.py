"""Listeners on 127.0.0.1 for webhooks to call."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, repeat

from standardwebhooks import Webhook


class Receiver(ThreadingHTTPServer):
    """Gives each of `answers` in turn, and then repeats the last.

    An answer is a status code, or a function that is given the request's handler.
    """

    def __init__(self, *answers, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        answers = answers or (204,)
        self.answers = chain(answers, repeat(answers[-1]))
        self.url = f"http://127.0.0.1:{self.server_port}/hook?from=covey"
        self.requests = []
        self.closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def events(self, secret):
        """What has come so far. It raises unless all of it is signed with `secret`."""
        return [Webhook(secret).verify(*request) for request in self.requests]

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()


def hang(handler):
    handler.server.closed.wait()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        answer = next(self.server.answers)
        self.server.requests.append((body, dict(self.headers)))
        if callable(answer):
            with suppress(OSError):
                answer(self)
        else:
            self.send_response(answer)
            self.send_header("location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass
