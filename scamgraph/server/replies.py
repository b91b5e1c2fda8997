"""Answers in JSON that msgspec writes, and describes them to OpenAPI from the same types."""

from collections.abc import Callable
from functools import wraps
from typing import Any, get_type_hints

import msgspec
from fastapi import FastAPI, Response

Endpoint = Callable[..., Any]


class JsonRoutes:
    def __init__(self, app: FastAPI) -> None:
        self.app = app
        self._answers: dict[tuple[str, str, int], Any] = {}

    def add(self, method: str, path: str, status: int = 200) -> Callable[[Endpoint], None]:
        def register(endpoint: Endpoint) -> None:
            @wraps(endpoint)
            def answer(**arguments: Any) -> Response:
                body = msgspec.json.encode(endpoint(**arguments))
                return Response(body, status, media_type="application/json")

            self._answers[path, method.lower(), status] = get_type_hints(endpoint)["return"]
            self.app.add_api_route(
                path, answer, methods=[method], status_code=status, response_model=None
            )

        return register

    def get(self, path: str) -> Callable[[Endpoint], None]:
        return self.add("GET", path)

    def describe(self) -> dict[str, Any]:
        """The app's OpenAPI document, with the shape of each answer and the need for a token."""
        document = self.app.openapi()
        schemas, named = msgspec.json.schema_components(
            self._answers.values(), ref_template="#/components/schemas/{name}"
        )
        for (path, method, status), schema in zip(self._answers, schemas, strict=True):
            responses = document["paths"][path][method]["responses"]
            responses[str(status)]["content"] = {"application/json": {"schema": schema}}
        for operation in (each for path in document["paths"].values() for each in path.values()):
            operation["responses"].pop("422", None)
            operation["responses"]["4XX"] = {"description": "Refused. `detail` says why."}
        document["components"]["schemas"] |= named
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"token": []}]}
