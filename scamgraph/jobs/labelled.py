"""The accounts that a model learns from: those that the user labelled, or a graph's."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time

import numpy as np
import polars as pl

from graphgen.crawl.limits import CrawlLimits
from graphgen.query.cases.crews import seed_crews
from graphgen.query.frames import nodes_frame
from graphgen.store.control_slots import listed_scams, load_slots
from graphgen.store.records import StoredGraph
from ingest.address import parse_address, to_hex
from ingest.errors import InputError, ProviderError
from ingest.kinds import FUNGIBLE_KINDS
from ingest.labels.sources import source_status
from ingest.transfer import DAY, Kind
from scamgraph.detect.accounts import LEAST_EXAMPLES, Accounts
from scamgraph.detect.arrays import Array
from scamgraph.detect.crews import join_crews
from scamgraph.detect.listed import IS_SCAM, label_dates, learnable_scams, service_addresses
from scamgraph.detect.splits import Split
from scamgraph.detect.stored import Ends, read_accounts, whole_histories
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.histories import fetch_for_graph, fetch_to_head, whole_for_graph
from scamgraph.jobs.own_labels import LabelSet, Table, parse_day, read_labels
from scamgraph.jobs.priced_accounts import read_priced

log = logging.getLogger(__name__)

Day = str | date
MOST_UNPRICED = 0.05  # the share of the accounts that may be left out for want of prices


@dataclass(frozen=True)
class Labelled:
    accounts: Accounts
    labels: Array
    kinds: list[Kind]
    origin: str  # where the labels come from, in words
    given: LabelSet
    left_out: int
    unfetched: int = 0  # of those left out: their histories or prices could not be had
    graph: StoredGraph | None = None

    def split(self, context: JobContext, how: str | None, cutoff: Day | None) -> Split:
        """By default at random or, given a cutoff, by time."""
        how = how or ("time" if cutoff else "random")
        dates, crews = self.given.dates, self._crews(context) if how == "crew" else {}
        start = None if cutoff is None else _midnight(parse_day(cutoff, "--cutoff"))
        listed_at = {address: _midnight(day) + DAY for address, day in dates.items()}
        split = Split(how, start, listed_at, crews)
        scams = self.accounts.take(self.labels == 1).addresses
        if how == "crew" and not crews:
            log.warning("No crew is known among these accounts, so the split is a random one.")
        if how == "time" and (undated := len({*scams} - dates.keys())):
            log.warning(
                "%s of the scams have no label date. They count as known from their first payment.",
                f"{undated:,}",
            )
        return split

    def _crews(self, context: JobContext) -> Mapping[str, str]:
        if self.given.crews:
            return self.given.crews
        with context.store.transaction(snapshot=True) as db:
            traced = seed_crews(db, self.graph) if self.graph else []
        return join_crews(self.accounts.take(self.labels == 1), (crew.seeds for crew in traced))


def from_labels(
    context: JobContext,
    labels: Table,
    fetch: CrawlLimits | None,
    as_of: Day | None = None,
    dollars: bool = False,
) -> Labelled:
    """The accounts that the user labelled. Given `fetch`, lacking histories are fetched first.

    Only the kinds of transfer that all of them have are read: one that only some had would tell
    how they were collected.
    """
    given = read_labels(labels, context.settings.chain)
    _require_both(list(given.classes.values()), f"In {given.name} there are", "Add more of each.")
    given = _as_of(given, as_of)
    classes = given.classes
    if fetch:
        with context.store.transaction() as db:
            lacking = classes.keys() - whole_histories(db, classes, FUNGIBLE_KINDS).keys()
        fetch_to_head(context, sorted(lacking), FUNGIBLE_KINDS, fetch)
    with context.store.transaction(snapshot=True) as db:
        whole = {kind: whole_histories(db, classes, [kind]) for kind in FUNGIBLE_KINDS}
        services = service_addresses(db)
    usable = max(whole.values(), key=len).keys()
    kinds = [kind for kind in FUNGIBLE_KINDS if usable <= whole[kind].keys()]
    ends = {address: min(whole[kind][address] for kind in kinds) for address in usable}
    cure = "Import them with `scamgraph import --complete-for`, or pass --fetch."
    found = _load(context, given, ends, kinds, services, cure, dollars, online=bool(fetch))
    return replace(found, unfetched=found.unfetched + (len(classes) - len(ends) if fetch else 0))


def from_graph(
    context: JobContext,
    graph: StoredGraph,
    limits: CrawlLimits,
    as_of: Day | None = None,
    dollars: bool = False,
) -> Labelled:
    """A graph's scams and controls. Fetches what the store lacks, up to the graph's last block."""
    with context.store.transaction(snapshot=True) as db:
        nodes = nodes_frame(db, graph).with_columns(
            label=pl.when(IS_SCAM).then(1).otherwise("label")
        )
        labelled = dict(nodes.drop_nulls("label").select("address", "label").rows())
        drawn = learnable_scams(db, graph).keys() & listed_scams(load_slots(db, graph.id)[0])
        labelled |= dict.fromkeys(map(to_hex, sorted(drawn)), 1)
        dates, services = label_dates(db, labelled), service_addresses(db, graph)
        sources = "; ".join(f"{one.source}: {one.age}" for one in source_status(db) if one.flagged)
    cure = (
        "Draw ordinary accounts with `scamgraph controls`, or pass --labels."
        if sum(labelled.values()) >= LEAST_EXAMPLES
        else "Its scams are its seeds. Crawl more of them, or pass --labels."
    )
    _require_both(list(labelled.values()), f"The graph {graph.name} has", cure)
    name = f"the graph {graph.name}, whose scams are {_seeds_in_words(graph, sources)}"
    if drawn:
        name += f", and {len(drawn):,} more that any source lists"
    classes = {parse_address(address): label for address, label in labelled.items()}
    given, kinds = _as_of(LabelSet(name, classes, dates), as_of), graph.spec.options.transfer_kinds
    fetch_for_graph(context, graph, given.classes, kinds, limits)
    with context.store.transaction() as db:
        ends = whole_for_graph(db, graph, given.classes, kinds)
    cure = "Run this again with a provider, or with a higher --max-calls or --max-history."
    found = _load(context, given, ends, kinds, services, cure, dollars)
    return replace(found, unfetched=found.unfetched + len(given.classes) - len(ends), graph=graph)


def _midnight(day: date) -> float:
    """The time at which the day begins."""
    return datetime.combine(day, time(), UTC).timestamp()


def _seeds_in_words(graph: StoredGraph, sources: str) -> str:
    options = graph.spec.options
    if graph.spec.named_seeds is not None:
        return "the seeds that it was given"
    if options.source:
        return f"those that {options.source} lists"
    return f"listed by {options.min_sources} or more sources ({sources})"


def _as_of(given: LabelSet, as_of: Day | None) -> LabelSet:
    """Without the scams that cannot be shown to have been listed by that day."""
    if as_of is None:
        return given
    day = parse_day(as_of, "--labels-as-of")
    known = {address for address, listed in given.dates.items() if listed <= day}
    classes = {a: label for a, label in given.classes.items() if not label or to_hex(a) in known}
    later = len(given.classes) - len(classes)
    cure = f"The other {later:,} scams were listed later, or have no label date."
    _require_both(list(classes.values()), f"As of {day} there are", cure)
    log.info("Left out: %s scams that were listed after %s, or have no date.", f"{later:,}", day)
    return replace(given, name=f"{given.name}, as of {day}", classes=classes)


def _load(
    context: JobContext,
    given: LabelSet,
    ends: Ends,
    kinds: list[Kind],
    services: frozenset[str],
    cure: str,
    dollars: bool,
    online: bool = True,
) -> Labelled:
    classes = given.classes
    accounts = _in_dollars(context, ends, kinds, services, online) if dollars else None
    if accounts is None:
        with context.store.transaction(snapshot=True) as db:
            accounts = read_accounts(db, ends, kinds, services)
    unpriced = len(ends) - len(accounts)
    labels = np.array([classes[parse_address(each)] for each in accounts.addresses], np.int64)
    active = accounts.payments > 0
    accounts, labels = accounts.take(active), labels[active]
    if lacking := sorted(classes.keys() - ends.keys()):
        message = (
            f"The store has no whole history for {len(lacking):,} of the {len(classes):,} "
            f"labelled addresses, such as {to_hex(lacking[0])}"
        )
        _require_both(labels.tolist(), f"{message}. That leaves", cure)
        log.warning("%s: they are left out. %s", message, cure)
    if idle := int((~active).sum()):
        _require_both(labels.tolist(), "The accounts with any payment are", "Add more of each.")
        log.info("Left out for having no payments: %s of the labelled addresses.", f"{idle:,}")
    return Labelled(
        accounts, labels, kinds, given.name, given, len(classes) - len(labels), unpriced
    )


def _in_dollars(
    context: JobContext, ends: Ends, kinds: list[Kind], services: frozenset[str], online: bool
) -> Accounts | None:
    """None where prices are missing, and the user has chosen to do without them or a network."""
    priced = read_priced(context, ends, kinds, services)
    if not priced.unpriced:
        return priced.accounts
    lack = (
        f"Prices are missing for {len(priced.unpriced):,} of {len(ends):,} accounts. {priced.why}"
    )
    if len(priced.unpriced) <= MOST_UNPRICED * len(ends):
        log.warning("%s They are left out.", lack)
        return priced.accounts
    if online and context.settings.price_service:
        raise ProviderError(f"{lack} For a model in ether instead, set SCAMGRAPH_PRICE_URL=none.")
    log.warning("%s So this model reads ether, not dollars, and misses scams in tokens.", lack)
    return None


def _require_both(labels: list[int], subject: str, cure: str) -> None:
    scams, ordinary = labels.count(1), labels.count(0)
    if min(scams, ordinary) < LEAST_EXAMPLES:
        need = "both classes, with " if bool(scams) != bool(ordinary) else ""
        raise InputError(
            f"{subject} {scams:,} scams and {ordinary:,} ordinary accounts; a model needs "
            f"{need}at least {LEAST_EXAMPLES} of each. {cure}"
        )
