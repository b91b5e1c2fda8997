"""Serves a function of a query over HTTP, on loopback."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit


class RawReply(NamedTuple):
    status: int
    chunks: Iterable[bytes]
    headers: Mapping[str, str] = {}


Answer = Callable[[dict[str, str]], dict[str, Any] | RawReply]


@contextmanager
def serve(answer: Answer) -> Iterator[str]:
    """Gives the URL. A POST's body and path reach `answer` as "body" and "path"."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            self._reply(answer(dict(parse_qsl(urlsplit(self.path).query))))

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"])).decode()
            self._reply(answer({"body": body, "path": urlsplit(self.path).path}))

        def handle(self) -> None:
            with suppress(ConnectionError):  # the client may hang up
                super().handle()

        def log_message(self, format: str, *args: object) -> None:
            pass

        def _reply(self, reply: dict[str, Any] | RawReply) -> None:
            if isinstance(reply, dict):
                reply = RawReply(200, [json.dumps(reply).encode()])
            self.send_response(reply.status)
            for name, value in {"transfer-encoding": "chunked", **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in filter(None, reply.chunks):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/api"
        finally:
            server.shutdown()
