"""The OpenAPI page. Its scripts come from this server, so it needs no internet."""

from importlib.resources import files
from typing import Any

from fastapi import Response
from fastapi.openapi.docs import get_swagger_ui_html

from scamgraph.server.replies import JsonRoutes

_FILES = {"swagger-ui-bundle.js": "text/javascript", "swagger-ui.css": "text/css"}
_POLICY = "default-src 'self' 'unsafe-inline' data:"


def add_documentation(routes: JsonRoutes, token: str) -> None:
    app = routes.app

    @app.get("/openapi.json", include_in_schema=False, response_model=None)
    def document() -> dict[str, Any]:
        return routes.describe()

    @app.get("/docs", include_in_schema=False)
    def page() -> Response:
        script, style = (f"/docs/{name}?token={token}" for name in _FILES)
        response = get_swagger_ui_html(
            openapi_url=f"/openapi.json?token={token}",
            title=app.title,
            swagger_js_url=script,
            swagger_css_url=style,
            swagger_favicon_url="data:,",
            swagger_ui_parameters={"validatorUrl": None},
        )
        response.headers["Content-Security-Policy"] = _POLICY
        return response

    @app.get("/docs/{name}", include_in_schema=False)
    def resource(name: str) -> Response:
        if name not in _FILES:
            return Response(status_code=404)
        content = (files("fastapi_swagger.resources") / name).read_bytes()
        return Response(content, media_type=_FILES[name])
