"""Arguments that take one address or file, or several."""

from collections.abc import Iterable
from pathlib import Path

from scamgraph.jobs.context import JobContext
from scamgraph.jobs.ens import resolve_items

Items = str | Path | Iterable[str | Path]


def with_addresses(context: JobContext, items: Items) -> list[str | Path]:
    """As `listed`, with each ENS name turned into its address."""
    return resolve_items(context, listed(items))


def listed(items: Items) -> list[str | Path]:
    return [items] if isinstance(items, str | Path) else list(items)
