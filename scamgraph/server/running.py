"""Runs the server in a thread of its own, so that a notebook or a test can go on."""

import secrets
import socket
import time
from threading import Thread
from typing import Self

import uvicorn

from ingest.errors import InputError, ScamgraphError
from scamgraph.jobs.context import JobContext
from scamgraph.server.app import make_app
from scamgraph.server.guard import HOST
from scamgraph.server.worker import Worker


class Server:
    """It listens from when it is made until it is closed. `url` opens the page."""

    def __init__(self, context: JobContext, graph: str | None, port: int) -> None:
        listener = _listen(port)
        self.port: int = listener.getsockname()[1]
        self.token = secrets.token_urlsafe(24)
        self.url = f"http://{HOST}:{self.port}/?token={self.token}"
        self._worker = Worker(context)
        app = make_app(context, self._worker, graph, self.token, self.port)
        config = uvicorn.Config(
            app, log_config=None, access_log=False, proxy_headers=False, lifespan="off", ws="none"
        )
        self._server = uvicorn.Server(config)
        self._thread = Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        while not self._server.started:
            if not self._thread.is_alive():
                listener.close()
                raise ScamgraphError("The server could not start.")
            time.sleep(0.01)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait(self) -> None:
        """Until it is closed, or the program is interrupted."""
        # Once polars is imported, Ctrl-C does not end a wait that has no timeout.
        while self._thread.is_alive():
            self._thread.join(0.2)

    def close(self) -> None:
        """Also stops a running job. What that has fetched stays in the store."""
        self._server.should_exit = True
        self._thread.join()
        self._worker.close()


def _listen(port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise InputError(f"{port} is no port: they go from 1 to 65535, and 0 takes a free one.")
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0].lower()
        raise InputError(
            f"Cannot listen on port {port}: {reason}. Choose another port, or none for a free one."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
    return listener
