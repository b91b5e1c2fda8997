"""Serves each other chain's database under /chains/NAME, as the first is served at the root."""

from collections.abc import Callable
from functools import cache

from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from ingest.chains import Chain, parse_chain
from ingest.errors import InputError
from ingest.store.chain_store import has_store
from ingest.store.database import Store


def by_chain(store: Store, make: Callable[[Chain], ASGIApp]) -> ASGIApp:
    """To be mounted at a path with the parameter `chain`."""

    @cache
    def app_of(chain: Chain) -> ASGIApp:
        if not has_store(store, chain):  # and a request must make none
            raise InputError(f"Nothing of {chain.title} is stored.")
        return make(chain)

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        app = await run_in_threadpool(app_of, parse_chain(scope["path_params"]["chain"]))
        await app(scope, receive, send)

    return serve
