"""Says whom a run is going to ask, before it asks: an investigator's addresses are confidential."""

import logging
from weakref import WeakKeyDictionary

from ingest.labels.catalog import PUBLIC_MIRROR
from ingest.store.database import Store
from scamgraph.settings import Settings

log = logging.getLogger(__name__)

_said: WeakKeyDictionary[Store, str] = WeakKeyDictionary()  # a job may make many runs


def announce(settings: Settings, store: Store, *, distributed: bool) -> None:
    if distributed:
        parts = ["the workers' providers about the addresses"]
    else:
        providers = settings.providers
        hosts = ", ".join(dict.fromkeys(map(_host, (*providers.explorers, *providers.nodes))))
        if not hosts:
            return  # nobody serves the chain, which the run is about to say
        parts = [f"{hosts} about the addresses"]
    if prices := settings.price_service:
        parts.append(f"{_host(prices)} for the prices of their tokens")
    if not settings.no_sync:
        settings.refuse_empty("label_mirror")
        if "://" in (mirror := settings.label_mirror or PUBLIC_MIRROR):
            parts.append(f"{_host(mirror)} for the public lists")
    if _said.get(store) != (line := f"Whom this may ask: {'; '.join(parts)}."):
        _said[store] = line
        log.info("%s", line)


def _host(url: str) -> str:
    from ingest.http.secrets import parse_url  # httpx is slow to load

    return parse_url(url).netloc.decode()
