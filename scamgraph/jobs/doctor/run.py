"""`doctor`: puts the checkups together."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress

from ingest.chains import CHAINS, chain_with_id
from ingest.errors import InputError
from ingest.http.limits import CallBudget
from ingest.labels.catalog import PUBLIC_MIRROR
from ingest.labels.left_out import leave_out
from ingest.prices.service import PriceService
from ingest.providers.connect import connect
from ingest.providers.explorer import Explorer
from ingest.providers.node import RpcNode
from ingest.providers.provider import Provider
from ingest.providers.serving import who_serves
from ingest.store.database import Store
from ingest.version import VERSION
from scamgraph.jobs.announcing import announce
from scamgraph.jobs.doctor.explorer import ExplorerTrial
from scamgraph.jobs.doctor.explorer_reading import chains_opened
from scamgraph.jobs.doctor.findings import Checkup, Diagnosis
from scamgraph.jobs.doctor.lists import try_lists
from scamgraph.jobs.doctor.machine import DatabaseTrial
from scamgraph.jobs.doctor.node import NodeTrial
from scamgraph.jobs.doctor.prices import PriceTrial
from scamgraph.jobs.doctor.trial import Assumption, new_budget
from scamgraph.settings import Settings

_SETTINGS = Assumption(
    "Its settings can be used.", "broken", "A crawl stops at once.", "Mend the setting."
)
_CHAIN = Assumption(
    "A provider serves the database's chain.",
    "broken",
    "A crawl stops at once.",
    "Add such a provider, or choose another chain.",
)
_ALERT = Assumption(
    "It takes a message.",
    "broken",
    "Its alerts are not delivered.",
    "Check the URL and the service.",
)


async def diagnose(
    settings: Settings, open_store: Callable[[], Store], *, send_alerts: bool
) -> Diagnosis:
    findings = await DatabaseTrial(settings, open_store).run()
    name = "your server" if settings.database_url else "embedded"
    checkups = [Checkup("database", name, 0, findings)]
    is_usable = all(one.state == "holds" for one in findings if one.check in ("access", "writing"))
    if is_usable and not settings.offline:
        store = open_store()
        with suppress(InputError):  # each is reported below
            announce(settings, store, distributed=False)
        parts = {"providers": _providers, "prices": _prices, "lists": _lists}
        for part in await asyncio.gather(
            *(_if_usable(kind, work(settings, store)) for kind, work in parts.items())
        ):
            checkups += part
    checkups += _alerts(settings, send_alerts and not settings.offline)
    return Diagnosis(VERSION, checkups)


async def _if_usable(kind: str, work: Awaitable[list[Checkup]]) -> list[Checkup]:
    try:
        return await work
    except InputError as error:
        return [Checkup(kind, "", 0, [_SETTINGS.finding("settings", "broken", str(error))])]


async def _providers(settings: Settings, store: Store) -> list[Checkup]:
    providers = connect(store, settings.providers, CallBudget())
    tried = await asyncio.gather(*(_provider(one, len(providers) == 1) for one in providers))
    checkups, served = [checkup for checkup, _ in tried], {chain for _, chain in tried}
    held = store.chain_id()
    if held and all(served) and held not in served:
        lacking = _CHAIN.finding("chain", "broken", who_serves(chain_with_id(held)))
        checkups.append(Checkup("providers", "", 0, [lacking]))
    return checkups


async def _provider(provider: Provider, is_alone: bool) -> tuple[Checkup, int]:
    """Also gives the chain that it serves, or 0."""
    endpoint = provider.endpoint
    endpoint.budget = budget = new_budget()
    try:
        if isinstance(provider, RpcNode):
            node = NodeTrial(provider, is_alone=is_alone)
            findings = await node.run()
            return Checkup("node", provider.name, budget.spent, findings), node.chain_id
        assert isinstance(provider, Explorer)
        trial = ExplorerTrial(provider)
        findings = [*await trial.run(), await chains_opened(endpoint)]
        return Checkup("explorer", provider.name, budget.spent, findings), trial.read.chain_id
    finally:
        await endpoint.close()


async def _prices(settings: Settings, store: Store) -> list[Checkup]:
    url, chain = settings.price_service, store.chain()
    if not url or chain.id not in CHAINS:
        return []
    async with aclosing(PriceService(store, url, chain)) as service:
        service.endpoint.budget = budget = new_budget()
        findings = await PriceTrial(service, chain).run()
    return [Checkup("prices", service.name, budget.spent, findings)]


async def _lists(settings: Settings, store: Store) -> list[Checkup]:
    if settings.no_sync:
        return []
    settings.refuse_empty("label_mirror")
    with store.transaction() as db:
        leave_out(db, settings.leave_out)
    return [await try_lists(store, settings.label_mirror or PUBLIC_MIRROR)]


def _alerts(settings: Settings, send: bool) -> list[Checkup]:
    return [
        _alert(url.get_secret_value(), n, send) for n, url in enumerate(settings.alert or (), 1)
    ]


def _alert(url: str, place: int, send: bool) -> Checkup:
    from scamgraph.jobs.alerts import AlertDestination  # Apprise is slow to load

    name = f"alert URL {place}"
    try:
        destination = AlertDestination(url, place)
    except InputError as error:
        return Checkup("alert", name, 0, [_ALERT.finding("delivery", "broken", str(error))])
    if not send:
        found = _ALERT.finding("delivery", "skipped", "A test message is sent only if you ask.")
    elif destination.send_text("scamgraph: a test", "Alerts reach you here."):
        found = _ALERT.finding("delivery", "holds", None)
    else:
        found = _ALERT.finding("delivery", "broken", "It refused the test message.")
    return Checkup("alert", destination.name, int(send), [found])
