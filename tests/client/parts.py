"""What the client's tests share."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from benchmarks.harness import ROOT, Client

CUSTOMERS = ROOT / "examples" / "customers.csv"
TREE = {"type": "tree", "max_depth": 4}
ENDLESS = {"type": "auto", "time_budget_s": 600}
WITH_SERVER = [pytest.mark.slow, pytest.mark.xdist_group("client")]


class Proxy:
    """Passes requests on to a server, and notes them in `seen`.

    `handle(request, forward)` gives the answer, or None to cut the connection.
    """

    def __init__(self, target):
        self.seen = []
        self.handle = lambda request, forward: forward()
        self._upstream = Client(target, None)
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            def relay(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                request = proxy._upstream.build_request(
                    self.command, self.path, headers=self.headers.items(), content=body
                )
                proxy.seen.append(request)
                answer = proxy.handle(request, lambda: proxy._upstream.send(request))
                if answer is not None:
                    self.send_response_only(answer.status_code)
                    for name, value in answer.headers.items():
                        if name != "transfer-encoding":
                            self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(answer.content)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay  # noqa: N815

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01]).start()

    def lose_each_first_answer(self):
        """The server carries every write out, but only a repeat hears of it."""
        lost = set()

        def handle(request, forward):
            answer, what = forward(), (request.method, request.url.path)
            if request.method == "GET" or what in lost:
                return answer
            return lost.add(what)

        self.handle = handle

    def answer_with(self, status, **parts):
        self.handle = lambda *_: httpx.Response(status, **parts)

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self._upstream.close()
