"""`screen`: the lists, the graphs, an address's payers and a model, in one answer."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from graphgen.crawl.limits import CrawlLimits
from graphgen.crawl.pricing import open_pricing
from graphgen.crawl.progress import Progress
from graphgen.query.cases.stakes import read_stakes
from graphgen.store.cases import graphs_elsewhere
from graphgen.store.graphs import list_graphs
from graphgen.store.runs import Run
from ingest.address import to_hex
from ingest.errors import InputError, ProviderError
from ingest.fetch.source import Source
from ingest.labels.consensus import listings
from ingest.labels.sources import source_status
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.labels import ensure_labels
from scamgraph.screening.answer import ModelOpinion, Screened, finding_of
from scamgraph.screening.exposure import Exposure, ExposureSearch
from scamgraph.screening.flags import Flags
from scamgraph.screening.histories import ScreenedHistories
from scamgraph.words import ago, count

if TYPE_CHECKING:
    from scamgraph.jobs.scoring import Model

HOPS, MOST_HOPS, CALLS_EACH = 3, 10, 30
_NO_LISTS = "No list of scams is stored. Run `scamgraph labels sync`."
_PAYER_FAILED = "The history of a payer could not be fetched."


@dataclass(frozen=True)
class ExposureLimits:
    hops: int = HOPS
    calls_each: int = CALLS_EACH  # for the payers of one address

    def __post_init__(self) -> None:
        if not 1 <= self.hops <= MOST_HOPS:
            raise InputError(f"The hops must number between 1 and {MOST_HOPS}.")
        if self.calls_each < 0:
            raise InputError("The calls for each address cannot be fewer than 0.")


@dataclass
class _Search:
    """How the search of one address went."""

    exposure: Exposure | None = None
    looked_at: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def screen(
    context: JobContext,
    addresses: Sequence[bytes],
    reach: ExposureLimits,
    limits: CrawlLimits,
    model: "Model | None" = None,
) -> list[Screened]:
    """In the order given. What cannot be fetched makes an answer incomplete, and raises nothing."""
    if model is not None:
        from scamgraph.jobs.scoring import prepare_model  # loads the learning libraries

        model, _ = prepare_model(model, None)  # a bad file fails before any call is spent
    (flags, searches), calls = context.run(
        "screen", limits, lambda source, run: _search(context, source, run, addresses, reach)
    )
    opinions = _opinions(context.after(calls), model, addresses, limits)
    answers = []
    elsewhere = graphs_elsewhere(context.store)  # one key controls an address on every chain
    with context.store.transaction(snapshot=True) as db, ExitStack() as opened:
        stored, lack = _what_is_stored(db)
        others = {other for other, _ in elsewhere}
        dbs = {other: opened.enter_context(other.transaction(snapshot=True)) for other in others}
        graphs = [(db, one) for one in list_graphs(db)] + [(dbs[at], one) for at, one in elsewhere]
        for address, search, opinion in zip(addresses, searches, opinions, strict=True):
            traced, problems = read_stakes(graphs, address), [*search.problems, *lack]
            flag, is_service = flags.kinds.get(address), address in flags.services
            answers.append(
                Screened(
                    to_hex(address),
                    flags.names.get(address),
                    finding_of(flag, is_service, traced, search.exposure, opinion, not problems),
                    not problems,
                    listings(db, address),
                    traced,
                    search.exposure,
                    opinion,
                    [*stored, *search.looked_at],
                    problems,
                )
            )
    return answers


async def _search(
    context: JobContext,
    source: Source | None,
    run: Run,
    addresses: Sequence[bytes],
    reach: ExposureLimits,
) -> tuple[Flags, list[_Search]]:
    store, tip, outage = context.store, None, []
    try:
        tip = await source.pin(None) if source else None
    except ProviderError as error:  # the lists and the graphs can still answer
        source, outage = None, [str(error)]
    await ensure_labels(context)
    with store.transaction() as db:
        flags = Flags.load(db)
    histories = ScreenedHistories(store, source, tip)

    async def search_one(address: bytes) -> _Search:
        if address in flags.services:
            return _Search(looked_at=["not its payers, since a service's money is its customers'"])
        rows, end = await histories.own(address)
        histories.has_failed = False
        if source:
            source.limit_calls(source.calls + reach.calls_each)
        exposure = await ExposureSearch(histories, pricing, flags, reach.hops).run(address, rows)
        if source:
            source.limit_calls(None)
        halted = source.halted if source else None
        problems = [
            *outage,
            end is None and f"Its own history is not {'fetched' if tip else 'stored'} whole.",
            (end is None or exposure.rest["unread"]) and halted,
            histories.has_failed and _PAYER_FAILED,
            pricing.problem,
        ]
        up_to = "which are not all" if end is None else f"up to block {end:,}"
        looked_at = [
            f"its {count(len(rows), 'transfer')}, {up_to}",
            f"{count(reach.hops, 'hop')} back, through {count(exposure.payers_read, 'payer')}",
        ]
        return _Search(exposure, looked_at, [each for each in problems if isinstance(each, str)])

    searches = []
    async with open_pricing(store, histories.scope(), context.settings.price_service) as pricing:
        for done, address in enumerate(addresses):
            stage = f"Screening address {done + 1:,} of {len(addresses):,}"
            context.progress(Progress(stage, source.calls if source else 0))
            searches.append(await search_one(address))
    run.outcome = "incomplete" if any(each.problems for each in searches) else "complete"
    return flags, searches


def _opinions(
    context: JobContext, model: "Model | None", addresses: Sequence[bytes], limits: CrawlLimits
) -> Sequence[ModelOpinion | None]:
    if model is None:
        return [None] * len(addresses)
    from scamgraph.jobs.scoring import score_addresses

    scores = score_addresses(context, model, addresses, limits, update=False).scores
    return [ModelOpinion(each.score, each.verdict, each.reasons) for each in scores]


def _what_is_stored(db: Connection) -> tuple[list[str], list[str]]:
    """What every answer rests on, and what is wrong with that."""
    sources = [source for source in source_status(db) if source.flagged]
    oldest = min((source.synced_at for source in sources if source.synced_at), default=None)
    lists = f"the lists of {count(len(sources), 'source')}"
    if oldest:
        lists += f", the stalest synced {ago(oldest)}"
    return [lists, count(len(list_graphs(db)), "stored graph")], [] if sources else [_NO_LISTS]
