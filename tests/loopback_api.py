"""An api.php on this machine that answers as a test tells it to, and a clock that passes only in sleep."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Clock:
    def __init__(self):
        self.now = 0.0

    def __call__(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@contextmanager
def serving(answer):
    """`answer(params)` gives a reply, (status, headers, body), or None to hang up. Requests go in `server.asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.respond(urlsplit(self.path).query)

        def do_POST(self):
            self.respond(self.rfile.read(int(self.headers["Content-Length"])).decode())

        def respond(self, query):
            params = {"body": query} if query.startswith("{") else dict(parse_qsl(query))
            server.asked.append(params | {"method": self.command, "agent": self.headers["User-Agent"]})
            server.authorizations.append(self.headers["Authorization"])
            if (reply := answer(params)) is None:
                return
            status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}/w/api.php"
        server.authorizations = []
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            yield server
        finally:
            server.shutdown()
