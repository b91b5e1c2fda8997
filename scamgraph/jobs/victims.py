"""`victims`: the list, and its CSV file."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from graphgen.export.formats import safe_for_spreadsheets
from graphgen.query.cases.victims import Victim, read_victims
from graphgen.store.graphs import require_graph
from graphgen.store.notes import AddressNote, load_notes
from scamgraph.jobs.context import JobContext
from scamgraph.output import optional_draft

_FIRST_BYTES = b"address,name,basis,"
_SCHEMA = {
    **dict.fromkeys(("address", "name", "basis"), pl.String),
    **dict.fromkeys(("usd", "refunded_usd"), pl.Float64),
    **dict.fromkeys(("amounts", "first_utc", "last_utc", "tx_hashes", "paid_to"), pl.String),
}


def list_victims(context: JobContext, name: str, out: str | Path | None = None) -> list[Victim]:
    with optional_draft(out, _FIRST_BYTES) as draft:
        with context.store.transaction(snapshot=True) as db:
            victims, notes = read_victims(db, require_graph(db, name)), load_notes(db)
        if draft:
            draft.write_text(victims_csv(victims, notes), "utf-8")
    return victims


def victims_csv(victims: Sequence[Victim], notes: Mapping[str, AddressNote]) -> str:
    rows = [
        (
            one.address,
            notes.get(one.address, AddressNote(one.address)).name or None,
            one.basis,
            one.usd,
            one.refunded_usd,
            "; ".join(f"{each.amount} {each.symbol}" for each in one.amounts),
            f"{one.first:%Y-%m-%d %H:%M:%S}",
            f"{one.last:%Y-%m-%d %H:%M:%S}",
            " ".join(one.tx_hashes),
            " ".join(one.paid_to),
        )
        for one in victims
    ]
    frame = pl.DataFrame(rows, _SCHEMA, orient="row")
    return safe_for_spreadsheets(frame).write_csv(float_scientific=False)
