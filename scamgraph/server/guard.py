"""Lets in only the user: whoever has the token, and is not acting for another site."""

from secrets import compare_digest

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.types import ASGIApp

from ingest.http.nesting import SAFE_NESTING, nesting_of

HOST = "127.0.0.1"
MOST_BODY_BYTES = 1_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # the page's URL holds the token
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Guard(BaseHTTPMiddleware):
    """There is no cookie, since a browser would send it to every port of this machine."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        super().__init__(app)
        self._token = token.encode()
        suffix = "" if port == 80 else f":{port}"
        self._hosts = {HOST + suffix, "localhost" + suffix}

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        if refusal := self._refusal(request) or _too_deep(await request.body()):
            response: Response = JSONResponse({"detail": refusal[1]}, refusal[0])
        else:
            response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers = request.headers
        host = headers.get("host", "").lower()
        if host not in self._hosts:
            return 403, "This server answers only at the address that it printed."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "This server does not answer the pages of other sites."
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        given = (bearer, request.query_params.get("token", ""))
        if not any(compare_digest(each.encode(), self._token) for each in given):
            return 401, "The token is missing or wrong. Open the link that scamgraph serve printed."
        if (
            "transfer-encoding" in headers
            or int(headers.get("content-length", 0)) > MOST_BODY_BYTES
        ):
            return 413, f"A request must state its length, of {MOST_BODY_BYTES:,} bytes at most."
        if b"%00" in request.scope["raw_path"] + b"?" + request.scope["query_string"]:
            return 400, "A URL cannot hold the character NUL."  # nor can the database
        return None


def _too_deep(body: bytes) -> tuple[int, str] | None:
    if nesting_of(body) > SAFE_NESTING:
        return 400, f"The body is nested past the limit of {SAFE_NESTING} levels."
    return None
