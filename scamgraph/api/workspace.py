"""The Python API's starting point."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from graphgen.crawl.limits import MAX_HISTORY, CrawlLimits
from graphgen.crawl.progress import Watcher, ignore_progress
from graphgen.store.events import Event, mark_told
from graphgen.store.graphs import list_graphs, require_graph
from graphgen.store.notes import AddressNote, load_notes
from ingest.chains import chain_with_id
from ingest.errors import InputError
from ingest.store.chain_store import open_store
from ingest.store.database import Store
from ingest.store.embedded import EmbeddedServer
from scamgraph.api.graph import Graph
from scamgraph.api.items import Items, listed, with_addresses
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.ens import resolve_address
from scamgraph.jobs.running import run_to_end
from scamgraph.settings import Settings

if TYPE_CHECKING:
    from graphgen.export.bundle import Bundle
    from graphgen.query.cases.status import Status
    from graphgen.query.paths.path import MoneyPath
    from ingest.files.importer import ImportResult
    from scamgraph.api.database import Database
    from scamgraph.api.detection import Detection
    from scamgraph.api.imports import Imports
    from scamgraph.api.labels import Labels
    from scamgraph.jobs.backfill import BackfillResult
    from scamgraph.jobs.doctor.findings import Diagnosis
    from scamgraph.jobs.events import Since
    from scamgraph.jobs.losses.answer import WalletLosses
    from scamgraph.jobs.profile import Profile
    from scamgraph.jobs.refresh import RefreshResult
    from scamgraph.jobs.scoring import Model
    from scamgraph.screening.answer import Screened
    from scamgraph.server.running import Server


class Workspace:
    """One database, and the providers that fill it.

    Takes any setting as a keyword: `Workspace(home="case-12", rpc="http://localhost:8545")`.
    Methods import what they need when called, so that the quick ones start quickly.
    """

    def __init__(self, *, progress: Watcher = ignore_progress, **settings: Any) -> None:
        self.settings = Settings.load(**settings)
        self.progress = progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections. The embedded server keeps running, for others to use."""
        if store := self.__dict__.get("store"):
            store.close()

    @cached_property
    def store(self) -> Store:
        url, chain = self.settings.database_url, self.settings.chain
        first = url.get_secret_value() if url else EmbeddedServer(self.settings.home).start()
        return open_store(first, chain_with_id(chain) if chain else None)

    @property
    def context(self) -> JobContext:
        return JobContext(self.settings, self.store, self.progress)

    @property
    def labels(self) -> "Labels":
        from scamgraph.api.labels import Labels

        return Labels(self.context)

    @property
    def db(self) -> "Database":
        from scamgraph.api.database import Database

        return Database(self.store)

    @property
    def imports(self) -> "Imports":
        from scamgraph.api.imports import Imports

        return Imports(self.store)

    @property
    def detection(self) -> "Detection":
        from scamgraph.api.detection import Detection

        return Detection(self.context)

    def crawl(
        self,
        seeds: Items | None = None,
        *,
        graph: str | None = None,
        max_calls: int | None = None,
        max_history: int | None = None,
        wait: bool = False,
        refetch: bool = False,
        distributed: bool = False,
        **options: Any,
    ) -> Graph:
        """Follows the money from addresses, transaction hashes or files of them.

        With no seeds it takes the consensus seeds. `options` are those of `scamgraph crawl`, such
        as `max_hops=4` or `stop_at=["exchange"]`. Check `complete` on the result.
        """
        from scamgraph.jobs.crawl import Request, run_crawl

        named = None if seeds is None else with_addresses(self.context, seeds)
        request = Request.of(named, graph, options, self.settings.chain)
        limits = CrawlLimits(max_calls, max_history, wait, refetch, distributed)
        return Graph(self.context, *run_crawl(self.context, request, limits))

    def refresh(
        self,
        graph: str | None = None,
        *,
        max_calls: int | None = None,
        max_age: timedelta | None = None,
        max_history: int | None = None,
        wait: bool = False,
        distributed: bool = False,
        mark_told: bool = True,
    ) -> "RefreshResult[Graph]":
        """Syncs the labels, and brings one graph or all of them up to the head of the chain.

        Without `mark_told`, its events come again until they are given to `mark_told()`.
        """
        from scamgraph.jobs.refresh import run_refresh

        limits = CrawlLimits(max_calls, max_history, wait, distributed=distributed)
        age = self.settings.max_age if max_age is None else max_age
        result: RefreshResult[Any] = run_refresh(self.context, graph, limits, age)
        if mark_told:
            self.mark_told(result.events)
        return self._with_handles(result)

    def keep_refreshing(
        self,
        every: timedelta,
        on_round: "Callable[[RefreshResult[Graph]], bool | None]",
        graph: str | None = None,
        *,
        max_calls: int | None = None,
        max_history: int | None = None,
        wait: bool = False,
        distributed: bool = False,
    ) -> None:
        """Refreshes in rounds until `on_round` returns False. A round that fails is only logged.

        A round's events count as told once `on_round` has returned. `max_calls` is for each round.
        """
        from scamgraph.jobs.watching import Watch

        def tell(result: "RefreshResult[Any]") -> bool | None:
            goes_on = on_round(self._with_handles(result))
            self.mark_told(result.events)
            return goes_on

        limits = CrawlLimits(max_calls, max_history, wait, distributed=distributed)
        Watch(self.context, graph, limits, every, tell).run()

    def _with_handles(self, result: "RefreshResult[Any]") -> "RefreshResult[Graph]":
        graphs = [replace(one, graph=Graph(self.context, one.graph)) for one in result.graphs]
        return replace(result, graphs=graphs)

    def events(self, graph: str | None = None, *, since: "Since | None" = None) -> list[Event]:
        """The events of one graph or all, oldest first. `since` is a date, or an age: "7d"."""
        from scamgraph.jobs.events import read_events

        return read_events(self.store, graph, since)

    def mark_told(self, events: Sequence[Event]) -> None:
        """No later refresh tells these again."""
        with self.store.transaction() as db:
            mark_told(db, [event.id for event in events])

    def backfill(
        self,
        from_block: int,
        to_block: int | None = None,
        *,
        kinds: str | Sequence[str] | None = None,
        max_calls: int | None = None,
        wait: bool = False,
        refetch: bool = False,
        distributed: bool = False,
    ) -> "BackfillResult":
        """Stores every transfer of a range of blocks, from a node."""
        from scamgraph.jobs.backfill import run_backfill

        limits = CrawlLimits(max_calls, MAX_HISTORY, wait, refetch, distributed)
        return run_backfill(self.context, from_block, to_block, kinds, limits)

    def import_files(
        self, paths: Items, complete_for: Items | None = None, **options: Any
    ) -> "ImportResult":
        """Stores the transfers in files. `options` are those of `scamgraph import`."""
        from ingest.files.importer import import_files

        whole = None if complete_for is None else listed(complete_for)
        return import_files(self.store, listed(paths), whole, **options)

    def graph(self, name: str | None = None) -> Graph:
        """A stored graph: with no name, the one that was last crawled."""
        with self.store.transaction() as db:
            return Graph(self.context, require_graph(db, name))

    def graphs(self) -> list[Graph]:
        with self.store.transaction() as db:
            return [Graph(self.context, stored) for stored in list_graphs(db)]

    def show(self, address: str, graph: str | None = None) -> "Profile":
        """What is stored of an address: its labels, its behaviour, and its paths in a graph."""
        from scamgraph.jobs.profile import read_profile

        return read_profile(self.store, resolve_address(self.context, address), graph)

    def losses(
        self,
        address: str,
        *,
        max_calls: int | None = None,
        max_history: int | None = None,
        wait: bool = False,
    ) -> "WalletLosses":
        """What looks like theft in a victim's wallet. Give its `seeds` to `crawl`."""
        from scamgraph.jobs.losses.search import find_losses

        limits = CrawlLimits(max_calls, max_history, wait)
        return find_losses(self.context, [resolve_address(self.context, address)], limits)[0]

    def note(
        self, address: str, note: str | None = None, *, name: str | None = None
    ) -> AddressNote:
        """Gives it a name and a note, which steer nothing. None keeps one, and "" removes it."""
        from scamgraph.jobs.notes import change_note

        return change_note(self.store, resolve_address(self.context, address), name, note)

    def notes(self) -> dict[str, AddressNote]:
        """By address."""
        with self.store.transaction() as db:
            return load_notes(db)

    def screen(
        self,
        addresses: Items,
        *,
        model: "Model | None" = None,
        out: str | Path | None = None,
        max_calls: int | None = None,
        wait: bool = False,
        **reach: int,
    ) -> "list[Screened]":
        """For each address: its listings, its traced money, its exposure and a model's verdict.

        `reach` takes `hops` and `calls_each`. `out` is a CSV file. Check `complete` on each.
        """
        from scamgraph.api.screening import screen_items

        return screen_items(
            self.context, addresses, model, out, CrawlLimits(max_calls, wait=wait), reach
        )

    def serve(self, graph: str | None = None, *, port: int = 0) -> "Server":
        """Serves the live page in the background, until the result is closed. Open its `url`."""
        from scamgraph.server.running import Server

        return Server(self.context, None if graph is None else self.graph(graph).name, port)

    def path(self, source: str, target: str, graph: str | None = None) -> "MoneyPath":
        """How money went from one address to another, in time order. It fetches nothing."""
        from scamgraph.jobs.path import read_path

        return read_path(self.context, source, target, graph)

    def load_bundle(self, path: str | Path) -> "Bundle":
        """Fills this database, which must be empty, with the graph of a bundle."""
        from graphgen.export.bundle import load_bundle

        return load_bundle(self.store, Path(path).expanduser())

    def status(self) -> "Status":
        from graphgen.query.cases.status import read_status

        return read_status(self.store)

    def doctor(self, *, alerts: bool = False) -> "Diagnosis":
        """Tries the database and every service. With `alerts`, each alert URL gets a message."""
        from scamgraph.jobs.doctor.run import diagnose

        return run_to_end(diagnose(self.settings, lambda: self.store, send_alerts=alerts))

    def work(self) -> None:
        """Fetches for distributed runs on the same database, until interrupted."""
        from ingest.fetch.workers.worker import work

        if self.settings.offline:
            raise InputError("A worker fetches, so it cannot be offline.")
        run_to_end(work(self.store, self.settings.providers))
