"""`evidence`: a folder for one service, holder or issuer, with nothing else of the case."""

from pathlib import Path
from urllib.parse import urlsplit

from msgspec import to_builtins

from graphgen.export.folder import file_digest, publish
from graphgen.export.formats import write_tables
from graphgen.query.cases.evidence import read_evidence
from graphgen.store.graphs import require_graph
from ingest.store.database import stored_chain
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.ens import resolve_name
from scamgraph.web.evidence.letter import asset_totals, render_letter
from scamgraph.web.evidence.tables import evidence_tables

LETTER = "letter.html"


def write_evidence(context: JobContext, name: str, subject: str, folder: Path) -> list[Path]:
    """`subject` is a service's or an issuer's name, or an address. It fetches nothing."""
    subject = resolve_name(context, subject)
    with context.store.transaction(snapshot=True) as db:
        graph, chain = require_graph(db, name), stored_chain(db)
        evidence = read_evidence(db, graph, subject)
    price_host = urlsplit(context.settings.price_service or "").hostname

    def write(draft: Path) -> None:
        write_tables(evidence_tables(evidence, graph.last_block), "csv", draft)
        digests = {file.name: file_digest(file) for file in sorted(draft.iterdir())}
        letter = render_letter(evidence, graph, chain, price_host, digests)
        (draft / LETTER).write_text(letter, encoding="utf-8")

    manifest: dict[str, object] = {
        "made_by": "scamgraph evidence",
        "service": evidence.owner,
        "address": evidence.address,
        "chain_id": chain.id,
        "block": graph.last_block,
        "complete": graph.is_whole,
        "rule": graph.spec.options.rule,
        "totals": [total._asdict() for total in asset_totals(evidence.entries)],
        "ended_usd": evidence.ended_usd,
    }
    if evidence.held:
        manifest["held"] = to_builtins(evidence.held)
    return publish(folder, manifest, write)
