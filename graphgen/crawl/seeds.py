"""The main job: decides which graph is meant and where it ends, and has it built."""

import asyncio
import hashlib
import re
from collections.abc import Sequence

from msgspec.structs import replace

from graphgen.crawl.bounds import offline_tip
from graphgen.crawl.builder import Builder
from graphgen.crawl.versions import Versions
from graphgen.rules.options import GraphOptions
from graphgen.rules.ties import Ties
from graphgen.store.graphs import mark_latest, remove_graph
from graphgen.store.records import GraphSpec, StoredGraph
from ingest.address import ZERO_ADDRESS, to_hex
from ingest.errors import InputError
from ingest.labels.label import usual_min_sources
from ingest.store.coverage import Tip
from ingest.tasks import both

_NAME = re.compile(r"\w[\w .-]{0,79}")


def graph_lock(name: str) -> str:
    return f"graph {name}"


def name_graph(name: str | None, seeds: Sequence[bytes] | None, options: GraphOptions) -> str:
    """`seeds` are addresses or transaction hashes; None stands for the consensus seeds."""
    if name is not None:
        if not _NAME.fullmatch(name):
            raise InputError("A graph's name is up to 80 letters, digits, spaces, dots and dashes.")
        return name
    if seeds is None:
        is_usual = options.min_sources == usual_min_sources(options.source is not None)
        return (options.source or "consensus") + ("" if is_usual else f"-{options.min_sources}")
    if len(set(seeds)) == 1:
        # Both ends, since vanity and look-alike addresses share their first digits.
        return f"{to_hex(seeds[0])[:10]}-{seeds[0].hex()[-6:]}"
    digest = hashlib.sha256(b"".join(sorted(set(seeds)))).hexdigest()
    return f"{len(set(seeds))}-seeds-{digest[:8]}"


async def crawl(builder: Builder, spec: GraphSpec, *, keep_end: bool = False) -> StoredGraph:
    """An unfinished graph resumes at its end block; so does any with `keep_end`."""
    store, source = builder.store, builder.source
    if ZERO_ADDRESS in (spec.named_seeds or ()):
        raise InputError("The zero address cannot be a seed: nobody holds its key.")
    async with store.lock(graph_lock(spec.name)):
        with store.transaction() as db:
            versions = Versions.of(db, spec.name)
            previous = versions.like(spec)
            if versions.unfinished and previous is versions.graph and not keep_end:
                remove_graph(db, versions.unfinished)  # the user has gone back to what they had
        if stored := versions.graph:
            ties = previous.spec.ties if previous else Ties(links=stored.spec.ties.links)
            spec = replace(spec, marks=stored.spec.marks, ties=ties)
        pinned: Tip | None = None
        if previous:
            pinned = previous.tip if keep_end and previous.tip.hash else previous.unfinished_tip
        labelling = None
        if source:
            tip, labelling = await both(
                source.pin(pinned), asyncio.to_thread(builder.labelling, spec)
            )
        elif pinned:
            tip = pinned
        else:
            tip = offline_tip(store, spec)
            if previous and previous.tip.hash and previous.tip.number > tip.number:
                tip = previous.tip  # balances vouch for blocks that no history was read in
        graph = await builder.build(spec, tip, labelling)
        with store.transaction() as db:
            mark_latest(db, spec.name)
        return graph
