"""The CSV files of the evidence. A transfer's figures are those of the export's `edges.csv`."""

import polars as pl
from msgspec.structs import asdict

from graphgen.query.cases.evidence import Evidence
from graphgen.query.legs import Leg
from graphgen.rules.grounds import Rule
from ingest.address import to_hex


def number_links(evidence: Evidence) -> dict[int, int]:
    """From 1, in time order. A position would tell how large the rest of the case is."""
    return {position: number for number, position in enumerate(evidence.links, 1)}


def evidence_tables(evidence: Evidence, block: int) -> dict[str, pl.DataFrame]:
    numbers = number_links(evidence)
    stops = {to_hex(node.address): node.stop for node in evidence.receivers}
    transfers = []
    for leg in evidence.entries:
        stop, sweep = stops[leg.target], evidence.sweeps.get(leg.target)
        weakest = evidence.links[leg.position].weakest
        about_target = {
            "target_is": "inferred deposit address" if stop == "deposit" else stop or "holder",
            "swept_to": sweep and sweep.wallet,
            "sweep_tx_hash": sweep and sweep.tx_hash,
            "rule": leg.rule,
            "weakest_step": numbers[weakest],
            "weakest_rule": evidence.links[weakest].rule.value,
        }
        transfers.append(_row(numbers[leg.position], leg) | about_target | {"chain": leg.chain})
    paths = [
        _row(numbers[position], link.leg)
        | {
            "mostly_paid_by": None if link.paid_by is None else numbers[link.paid_by],
            "is_lead": link.rule == Rule.LEAD,
            "rule": link.rule.value,
            "is_inference": link.rule.is_inference,
            "returned_in": link.returned_in,
            "chain": link.leg.chain,
        }
        for position, link in evidence.links.items()
    ]
    held = [{"block": block} | asdict(one) for one in evidence.held]
    gas = [
        {"address": one.address, "role": one.role}
        | {"time_utc": f"{paid.time:%Y-%m-%d %H:%M:%S}", "block": paid.block}
        | {name: getattr(paid, name) for name in ("tx_hash", "payer", "symbol", "amount")}
        for one in evidence.first_gas
        if (paid := one.payment)
    ]
    named = {"transfers": transfers, "paths": paths, "held": held, "first_gas": gas}
    return {
        name: pl.DataFrame(rows, infer_schema_length=None) for name, rows in named.items() if rows
    }


def _row(number: int, leg: Leg) -> dict[str, object]:
    return {
        "number": number,
        "time_utc": f"{leg.time:%Y-%m-%d %H:%M:%S}",
        "block": leg.block,
        "tx_hash": leg.tx_hash,
        "kind": leg.kind,
        "source": leg.source,
        "target": leg.target,
        "asset": leg.asset,
        "symbol": leg.symbol,
        "amount": leg.amount,
        "traced": leg.traced,
        "usd": leg.usd,
        "traced_usd": leg.traced_usd,
    }
