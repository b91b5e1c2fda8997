"""Makes transfers of traces: the root is the transaction, and the calls below it are internal."""

from functools import lru_cache

from ingest.files.columns import Fields
from ingest.files.converter import Converter
from ingest.files.formats import EDGES, FAILS_WITH_CALLER, INTERNAL, NORMAL
from ingest.files.job import LeftOutError, Remarks
from ingest.files.layouts import Layout
from ingest.files.lookups import Lookups
from ingest.files.values import NOTHING, parse_path
from ingest.files.vocabulary import has_failed, kind_said
from ingest.transfer import Transfer

_INTERLEAVED = 1_024  # transactions whose traces an exporter's threads may mix


class Traces:
    def __init__(self, lookups: Lookups, converter: Converter, remarks: Remarks) -> None:
        self._lookups, self._converter, self._remarks = lookups, converter, remarks
        # For each recent transaction, whether each of its calls so far was undone.
        self._undone = lru_cache(_INTERLEAVED)(lambda *transaction: dict[tuple[str, ...], bool]())

    def decode(self, row: Fields, layout: Layout) -> Transfer | None:
        if row.frame in ("reward", "daofork", "genesis"):
            return None  # no transaction moved these
        path = parse_path(row.frame_path)
        undone = self._undone(row.block, row.position, row.hash)
        # A failed call's children show no error of their own.
        own, above = has_failed(row, True), undone.get(path[:-1]) if path else False
        is_nested = FAILS_WITH_CALLER in layout.traits or layout.format is EDGES
        is_told = row.tx_status if is_nested else own is not None
        if above is None and not own and (is_nested or not is_told):
            above = self._lookups.has_failed_above(row.hash, path) or None
        failed = bool(own or above)
        if is_known := failed or above is not None or is_told:
            undone[path] = failed
        if path and failed:
            return None
        kind = INTERNAL if path else NORMAL
        if row.heir.lower() not in NOTHING and row.sender.lower() in NOTHING:
            row = row._replace(sender=row.created, value=row.bequest or row.value)
        if not row.sender:
            raise LeftOutError(kind, "the trace does not say who paid")
        if not (tx_hash := row.hash or self._lookups.outcome_of(row).hash):
            raise ValueError("these traces hold no hashes. Import them with their transactions")
        if path and row.value.lower() in NOTHING and kind_said(row.call_type):
            return None  # a static call has no amount
        # A trace's gas leaves out the transaction's base cost.
        row = row._replace(hash=tx_hash, gas_used="")
        transfer = self._converter.convert(row, layout, kind, failed)
        if not transfer or (path and not transfer.value):
            return None
        if not is_known:
            self._remarks.assume(
                "the calls above this one do not stand before it, and one of them may have failed",
                "Import the traces unsorted and unfiltered",
                "such calls count as successful",
            )
        return transfer
