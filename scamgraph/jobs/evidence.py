"""`evidence`: a folder for one service, holder or issuer, with nothing else of the case."""

from pathlib import Path
from urllib.parse import urlsplit

from msgspec import to_builtins

from graphgen.export.folder import file_digest, publish
from graphgen.export.formats import write_tables
from graphgen.query.cases.evidence import read_evidence
from graphgen.query.open_case import open_case
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.ens import resolve_name
from scamgraph.web.evidence.letter import asset_totals, render_letter
from scamgraph.web.evidence.tables import evidence_tables

LETTER = "letter.html"


def write_evidence(context: JobContext, name: str, subject: str, folder: Path) -> list[Path]:
    """`subject` is a service's or an issuer's name, or an address. It fetches nothing."""
    subject = resolve_name(context, subject)
    with open_case(context.store, name) as case:
        evidence = read_evidence(case, subject)
    chain, graph = evidence.main
    price_host = urlsplit(context.settings.price_service or "").hostname

    def write(draft: Path) -> None:
        write_tables(evidence_tables(evidence, graph.last_block), "csv", draft)
        digests = {file.name: file_digest(file) for file in sorted(draft.iterdir())}
        letter = render_letter(evidence, case.home, price_host, digests)
        (draft / LETTER).write_text(letter, encoding="utf-8")

    manifest: dict[str, object] = {
        "made_by": "scamgraph evidence",
        "service": evidence.owner,
        "address": evidence.address,
        "chain_id": chain.id,
        "block": graph.last_block,
        "complete": case.home.is_whole,
        "rule": graph.spec.options.rule,
        "totals": [total._asdict() for total in asset_totals(evidence.entries)],
        "ended_usd": evidence.ended_usd,
    }
    if evidence.traced_on[1:]:
        manifest["blocks"] = {one.chain.name: one.graph.last_block for one in evidence.traced_on}
    if evidence.held:
        manifest["held"] = to_builtins(evidence.held)
    return publish(folder, manifest, write)
