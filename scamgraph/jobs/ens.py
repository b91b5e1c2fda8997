"""Turns the ENS names that a person typed into addresses, and says which."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

from graphgen.crawl.limits import CrawlLimits
from graphgen.store.runs import Run
from ingest.address import ENS_PATTERN, parse_address, to_hex
from ingest.chains import MAINNET
from ingest.errors import InputError, ProviderError
from ingest.fetch.source import Source
from scamgraph.jobs.context import JobContext

log = logging.getLogger(__name__)

_WORD = re.compile(r"[^\s,]+")


def resolve_address(context: JobContext, typed: str) -> bytes:
    return parse_address(resolve_name(context, typed))


def resolve_items(context: JobContext, items: Iterable[str | Path]) -> list[str | Path]:
    """An item may hold several words. A file stays one, whatever it is called."""
    return [
        _WORD.sub(lambda word: resolve_name(context, word[0]), item)
        if isinstance(item, str) and _has_name(item)
        else item
        for item in items
    ]


def resolve_name(context: JobContext, typed: str) -> str:
    """Any other text than an ENS name comes back as it is."""
    if not ENS_PATTERN.fullmatch(name := typed.strip()):
        return typed

    async def look_up(source: Source | None, _: Run) -> bytes | str:
        """The address, or why there is none."""
        from ingest.fetch.ens import NoAddressError, resolve  # slow to load

        if source is None:
            return "this run is offline"
        try:
            if context.store.chain_id() is None:
                await source.capabilities()  # its providers give a new database its chain
            if context.store.chain().listed_as != MAINNET.id:
                return "it may have another address on this chain than on mainnet"
            return await resolve(source, name)
        except (NoAddressError, ProviderError) as error:
            return str(error).rstrip(".")

    found, _ = context.run("look up a name", CrawlLimits(), look_up)
    if isinstance(found, str):
        raise InputError(f"{name!r} is an ENS name, but {found}. Give the address itself.")
    log.info("%s is %s today. A name's owner can change that.", name, to_hex(found))
    return to_hex(found)


def _has_name(item: str) -> bool:
    from ingest.files.lists.choices import exists  # the readers of files are slow to load

    return any(map(ENS_PATTERN.fullmatch, _WORD.findall(item))) and not exists(Path(item))
