"""Asks per-address services about the addresses in the store, the most promising first."""

import asyncio
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import func
from sqlalchemy.dialects.postgresql import insert

from ingest.address import to_hex
from ingest.chains import MAINNET
from ingest.errors import InputError, ProviderDownError, ProviderError, QuotaSpentError
from ingest.http.limits import CallBudget
from ingest.labels.consensus import consensus
from ingest.labels.label import STOP_CATEGORIES, USUAL_MIN_SOURCES, VOTES, Label
from ingest.labels.schema import label_checks
from ingest.labels.services import SERVICES, Ethplorer, Service
from ingest.labels.writer import replace_labels
from ingest.store.database import Store, driver

log = logging.getLogger(__name__)

RECHECK_AFTER = timedelta(days=30)
_IN_FLIGHT = 8
_REFUSALS_IN_A_ROW = 20

# `votes` leaves out the service's own earlier answers, so that a withdrawn tag is noticed.
_DUE = """
WITH listed AS (
    SELECT address, count(DISTINCT voter) FILTER (WHERE category = ANY(%(votes)s)) AS votes,
           bool_or(category = ANY(%(votes)s) AND voter = %(source)s) AS has_voted,
           bool_or(category = ANY(%(stops)s)) AS is_stop
    FROM labels_in_use WHERE list <> %(list)s GROUP BY address
), active AS (
    SELECT address, count(*) AS transfers
    FROM transfers, LATERAL (VALUES (sender), (receiver)) AS party (address) GROUP BY address
)
SELECT address FROM listed FULL JOIN active USING (address)
LEFT JOIN (SELECT address, checked_at FROM label_checks WHERE service = %(service)s) AS asked
     USING (address)
WHERE (votes > 0 OR transfers > 0) AND (has_voted OR is_stop) IS NOT TRUE
  AND (checked_at IS NULL OR checked_at < now() - %(age)s)
ORDER BY votes IS NOT DISTINCT FROM %(min_sources)s - 1 DESC, checked_at NULLS FIRST,
         transfers DESC NULLS LAST, votes DESC, address
"""


@dataclass
class ServiceReport:
    service: str
    checked: int = 0
    remaining: int = 0
    votes: int = 0
    stops: int = 0
    problem: str | None = None
    failed: bool = False  # for another cause than a spent quota or budget


@dataclass
class CheckResult:
    services: list[ServiceReport]
    new_seeds: list[str]

    @property
    def complete(self) -> bool:
        return not any(report.remaining for report in self.services)


async def check_labels(
    store: Store,
    urls: Mapping[str, str | None],
    keys: Mapping[str, str | None],
    *,
    only: Collection[str] = (),
    addresses: Sequence[bytes] | None = None,
    min_sources: int = USUAL_MIN_SOURCES,
    max_calls: int | None = None,
    rate: float | None = None,
    on_progress: Callable[[list[ServiceReport]], None] = lambda reports: None,
) -> CheckResult:
    """`urls` and `keys` are by service name. Answers are stored as they come, so runs resume."""
    if store.chain_id() not in (None, MAINNET.id):
        raise InputError("Label services are asked about Ethereum mainnet only.")
    budget = CallBudget(max_calls)
    services = [
        kind(store, budget, urls.get(kind.name), keys.get(kind.name), rate)
        for kind in _choose(urls, keys, only)
    ]
    log.info("Asking %s about the addresses.", ", ".join(one.endpoint.name for one in services))
    reports = [ServiceReport(service.name) for service in services]
    with store.transaction() as db:
        before = consensus(db, min_sources)

    async def check(service: Service, report: ServiceReport) -> None:
        try:
            due = addresses or await asyncio.to_thread(_due, store, service, min_sources)
            await _ask_all(store, service, due, report, lambda: on_progress(reports))
        finally:
            await service.endpoint.close()

    await asyncio.gather(*map(check, services, reports))
    with store.transaction() as db:
        return CheckResult(
            reports, [to_hex(a) for a in consensus(db, min_sources) if a not in before]
        )


def _choose(
    urls: Mapping[str, str | None], keys: Mapping[str, str | None], only: Collection[str]
) -> list[type[Service]]:
    """Those that the user names, by name or else by URL; failing that, those that can answer."""
    names = [kind.name for kind in SERVICES]
    if not set(only) <= set(names):
        raise InputError(f"The services are {', '.join(names)}.")
    named = set(only) or {name for name in names if urls.get(name)}
    usable = {name for name in names if urls.get(name) or keys.get(name)} | {Ethplorer.name}
    if keyless := sorted(named - usable):
        raise InputError(f"{keyless[0]} needs a key: set {keyless[0].upper()}_API_KEY.")
    return [kind for kind in SERVICES if kind.name in (named or usable)]


def _due(store: Store, service: Service, min_sources: int) -> list[bytes]:
    rule = {
        "votes": list(VOTES),
        "stops": list(STOP_CATEGORIES),
        "source": service.source,
        "service": service.name,
        "list": _list_key(service),
        "age": RECHECK_AFTER,
        "min_sources": min_sources,
    }
    with store.transaction() as db:
        return [address for (address,) in driver(db).execute(_DUE, rule, binary=True)]


async def _ask_all(
    store: Store,
    service: Service,
    due: Sequence[bytes],
    report: ServiceReport,
    on_progress: Callable[[], None],
) -> None:
    report.remaining = len(due)
    batches = (due[start : start + service.batch] for start in range(0, len(due), service.batch))
    refusals, is_down = 0, False

    async def work(at_most: int = len(due)) -> None:
        nonlocal refusals, is_down
        for _ in range(at_most):
            if is_down or not (batch := next(batches, None)):
                return
            try:
                labels = await service.ask(batch)
            except ProviderError as error:
                report.problem, report.failed = _explain(error), error.exit_code == 1
                refusals += 1
                is_down |= isinstance(error, ProviderDownError) or refusals >= _REFUSALS_IN_A_ROW
                continue
            refusals = 0
            await asyncio.to_thread(_save, store, service, batch, labels)
            report.checked += len(batch)
            report.remaining -= len(batch)
            report.votes += sum(label.category in VOTES for label in labels)
            report.stops += sum(label.category in STOP_CATEGORIES for label in labels)
            on_progress()

    await work(1)  # a wrong key is tried once: Etherscan locks out after five
    await asyncio.gather(*(work() for _ in range(min(service.endpoint.capacity, _IN_FLIGHT))))


def _explain(error: ProviderError) -> str:
    if isinstance(error, QuotaSpentError):
        return f"Today's quota is spent; come back after {error.resets_at:%Y-%m-%d %H:%M} UTC."
    return str(error)


def _save(store: Store, service: Service, asked: Sequence[bytes], labels: list[Label]) -> None:
    checks = insert(label_checks).values(service=service.name, checked_at=func.now())
    with store.transaction() as db:
        replace_labels(db, _list_key(service), service.source, labels, only=asked)
        db.execute(
            checks.on_conflict_do_update(
                index_elements=["service", "address"], set_={"checked_at": func.now()}
            ),
            [{"address": address} for address in asked],
        )


def _list_key(service: Service) -> str:
    return f"service:{service.name}"
