"""Puts the page, the JSON API and their guard together."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse

from graphgen.store.graphs import find_graph, list_graphs
from ingest.chains import Chain
from ingest.errors import InputError, ScamgraphError
from ingest.version import VERSION
from scamgraph.jobs.context import JobContext
from scamgraph.server.casework import add_casework
from scamgraph.server.chains import by_chain
from scamgraph.server.documentation import add_documentation
from scamgraph.server.guard import Guard
from scamgraph.server.links import add_links
from scamgraph.server.losses import add_losses
from scamgraph.server.network import add_network
from scamgraph.server.people import add_people
from scamgraph.server.ranking import add_ranking
from scamgraph.server.reading import add_reading
from scamgraph.server.replies import JsonRoutes
from scamgraph.server.saving import add_saving
from scamgraph.server.screening import add_screening
from scamgraph.server.shelf import Shelf, version_of
from scamgraph.server.tracing import add_tracing
from scamgraph.server.wording import for_the_page
from scamgraph.server.worker import BusyError, Worker
from scamgraph.web.report.overview import shared_data, template_fields
from scamgraph.web.report.render import render_page


def make_app(
    context: JobContext, worker: Worker, first_graph: str | None, token: str, port: int
) -> FastAPI:
    """The page opens at `first_graph`, or at the latest."""
    app, routes = _app_of_chain(context, worker, first_graph)
    app.add_middleware(Guard, token=token, port=port)
    add_documentation(routes, token)

    def app_of(chain: Chain) -> FastAPI:
        return _app_of_chain(context.on(chain), worker.on(chain), None)[0]

    app.mount("/chains/{chain}", by_chain(context.store, app_of))
    return app


def _app_of_chain(
    context: JobContext, worker: Worker, first_graph: str | None
) -> tuple[FastAPI, JsonRoutes]:
    app = FastAPI(
        title="scamgraph",
        version=VERSION,
        description="Send the printed token as `Authorization: Bearer TOKEN`, or as `?token=`. "
        "Another chain's graphs have the same routes under /chains/NAME.",
        openapi_url=None,
        redirect_slashes=False,
    )
    app.add_exception_handler(ScamgraphError, _explain)
    app.add_exception_handler(RequestValidationError, _explain)
    shelf, routes = Shelf(context.store), JsonRoutes(app)
    add_tracing(routes, context, shelf, worker)
    add_reading(routes, shelf)
    add_casework(routes, context, shelf, worker)
    add_links(routes, shelf, worker)
    add_losses(routes, context)
    add_people(routes, context, shelf)
    add_network(routes, shelf)
    add_saving(routes, context, shelf)
    add_ranking(routes, context, shelf)
    add_screening(routes, context)

    @app.get("/", include_in_schema=False)
    def page(request: Request, graph: str | None = first_graph) -> Response:
        with context.store.transaction() as db:
            is_there = find_graph(db, graph) if graph is not None else list_graphs(db)
        if not is_there and (graph is None or "text/html" in request.headers.get("accept", "")):
            start = render_page("start.html", {}, is_live=True, missing=graph)
            return HTMLResponse(start, 200 if graph is None else 404)
        with shelf.open(graph) as (db, stored):
            fields, shared = template_fields(db, stored), shared_data(db, stored)
        fields["problems"] = [for_the_page(reason) for reason in fields["problems"]]
        live = {"version": version_of(stored), "max_calls": shelf.call_limit(stored)}
        return HTMLResponse(render_page("page.html", shared | live, is_live=True, **fields))

    return app, routes


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"detail": f"{first['loc'][-1]}: {first['msg']}."}, 400)
    status = 409 if isinstance(error, BusyError) else 400 if isinstance(error, InputError) else 503
    return JSONResponse({"detail": for_the_page(error)}, status)
