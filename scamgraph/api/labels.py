"""`workspace.labels`: who lists which address."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from graphgen.crawl.progress import Progress
from ingest.address import to_hex
from ingest.errors import InputError
from ingest.labels.catalog import BUILT_IN, SOURCES
from ingest.labels.consensus import require_seeds
from ingest.labels.label import usual_min_sources
from ingest.labels.left_out import leave_out
from ingest.labels.sources import SourceStatus, source_status
from ingest.labels.stops import built_in_labels
from scamgraph.api.items import Items, listed, with_addresses
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.running import run_to_end

if TYPE_CHECKING:
    from ingest.labels.check import CheckResult, ServiceReport
    from ingest.labels.own_lists import ListImport
    from ingest.labels.sync import SyncResult


@dataclass(frozen=True)
class Seed:
    address: str
    sources: list[str]


class Labels:
    def __init__(self, context: JobContext) -> None:
        self._context = context
        with context.store.transaction() as db:
            leave_out(db, context.settings.leave_out)

    def sync(
        self, mirror: str | Path | None = None, *, accept_shrunken: bool = False
    ) -> "SyncResult":
        """Downloads the public lists. Those in `failures` keep their last good copy."""
        from ingest.labels.sync import sync_labels

        context = self._context
        if mirror is None:
            context.settings.refuse_empty("label_mirror")
        elif not mirror:
            raise InputError("The mirror is given but empty. Name one, or leave it out.")
        location = str(mirror) if mirror else context.settings.label_mirror
        if not location or "://" in location:
            self._require_network()
        context.progress(Progress("Syncing labels"))
        return run_to_end(sync_labels(context.store, location, accept_shrunken=accept_shrunken))

    def import_file(
        self, path: str | Path, source: str, category: str | None = None
    ) -> "ListImport":
        """Adds your own list, as one vote or as stops. Importing a file again replaces it."""
        from ingest.labels.own_lists import import_list

        return import_list(self._context.store, path, source, category)

    def remove(self, source: str) -> int:
        """Removes the files imported as `source`, and counts them."""
        from ingest.labels.own_lists import remove_lists

        return remove_lists(self._context.store, source)

    def check(
        self,
        addresses: Items = (),
        *,
        services: str | Collection[str] = (),
        min_sources: int = 3,
        max_calls: int | None = None,
    ) -> "CheckResult":
        """Asks label services about `addresses`, or else about those in the store."""
        from ingest.files.lists.addresses import read_addresses
        from ingest.labels.check import check_labels

        self._require_network()
        _require_positive("--min-sources", min_sources)
        _require_positive("--max-calls", max_calls)
        context, settings, named = self._context, self._context.settings, listed(addresses)
        settings.refuse_empty("nametag_url", "metadata_url", "ethplorer_url")
        access = {
            "etherscan": (settings.nametag_url, settings.etherscan_api_key),
            "blockscout": (settings.metadata_url, settings.blockscout_api_key),
            "ethplorer": (settings.ethplorer_url, settings.ethplorer_api_key),
        }

        def show(reports: "list[ServiceReport]") -> None:
            checked = sum(report.checked for report in reports)
            context.progress(Progress("Checking labels", addresses=checked))

        return run_to_end(
            check_labels(
                context.store,
                {name: url for name, (url, _) in access.items()},
                {name: key.get_secret_value().strip() for name, (_, key) in access.items() if key},
                only=[services] if isinstance(services, str) else services,
                addresses=read_addresses(with_addresses(context, named), settings.chain)
                if named
                else None,
                min_sources=min_sources,
                max_calls=max_calls,
                rate=settings.rate,
                on_progress=show,
            )
        )

    def seeds(self, min_sources: int | None = None, source: str | None = None) -> list[Seed]:
        """The addresses that enough sources list. If there is none, raises an InputError.

        Three sources are enough by default. Given `source`, it must be one, and is enough alone.
        """
        _require_positive("--min-sources", min_sources)
        least = min_sources or usual_min_sources(source is not None)
        with self._context.store.transaction() as db:
            found = require_seeds(db, least, source and source.strip().lower())
        return [Seed(to_hex(address), sources) for address, sources in found.items()]

    def sources(self) -> list[SourceStatus]:
        """Each source's size, age, origin and licence."""
        with self._context.store.transaction() as db:
            sources, built_in = source_status(db), built_in_labels(db)
        if built_in:
            origin, licence, age = SOURCES[BUILT_IN]
            size = len({label.address for label in built_in})
            own = SourceStatus(BUILT_IN, size, 0, None, None, None, age, origin, licence)
            sources.insert(0, own)
        return sources

    def _require_network(self) -> None:
        if self._context.settings.offline:
            raise InputError("This needs the network, and the setting `offline` is on.")


def _require_positive(name: str, number: int | None) -> None:
    if number is not None and number < 1:
        raise InputError(f"{name} must be 1 or more.")
