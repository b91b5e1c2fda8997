"""Stands in front of a node, to give it the limits and faults of hosted ones."""

import json
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# The methods that each kind of node lacks.
ROUTES = {
    "everything": (),
    "otterscan": ("trace_filter",),
    "otterscan and callTracer": ("trace_",),
    "trace_filter": ("ots_", "debug_"),
    "trace_block": ("ots_", "debug_", "trace_filter"),
    "callTracer": ("ots_", "trace_"),
    "single receipts": ("ots_", "trace_", "eth_getBlockReceipts", "eth_getLogs"),
}
NO_TRACES = ("ots_", "trace_", "debug_")


def refusal(message, code=-32000):
    return {"error": {"code": code, "message": message}}


def blocks_asked(params):
    return range(int(params[0]["fromBlock"], 16), int(params[0]["toBlock"], 16) + 1)


class Gateway:
    """`on_call(method, params, ask)` may give a call's answer; `ask()` gives the node's.

    `on_request(request, answer)` may give the status and body of a whole reply.
    """

    def __init__(self, upstream, hide=(), on_call=None, on_request=None):
        self.upstream, self.hide = upstream, tuple(hide)
        self.on_call, self.on_request = on_call, on_request
        self.calls, self.requests = Counter(), []
        self._counting = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.gateway = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def reply(self, request):
        with self._counting:
            self.requests.append(request)
            self.calls.update(
                c["method"] for c in (request if isinstance(request, list) else [request])
            )
        special = self.on_request and self.on_request(request, lambda: self._answer(request))
        return special or (200, self._answer(request))

    def _answer(self, request):
        if isinstance(request, list):
            return [self._answer(call) for call in request]
        method, params = request["method"], request["params"]

        def ask(*instead):
            return self.upstream(request | {"params": list(instead or params)})

        if method.startswith(self.hide):
            answer = refusal(f"the method {method} does not exist/is not available", -32601)
        else:
            answer = (self.on_call and self.on_call(method, params, ask)) or ask()
        return answer | {"jsonrpc": "2.0", "id": request["id"]}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # the client was cancelled
            super().handle()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status, body = self.server.gateway.reply(request)
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
        self.send_response(status)
        if isinstance(body, bytes):
            self.send_header("content-length", str(len(body)))
            body = [body]
        else:  # a stream, which ends with the connection
            self.close_connection = True
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass
