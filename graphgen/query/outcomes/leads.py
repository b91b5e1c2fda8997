"""Puts a lead's grounds into words. A lead adds to no total, and accuses nobody."""

from collections.abc import Container, Mapping

from graphgen.query.outcomes.rows import add_up, dollars
from graphgen.rules.subgraph import Pointer
from graphgen.store.assets import Asset
from graphgen.store.summary_records import Lead
from ingest.address import to_hex

MOST_LEADS = 1_000
_GROUNDS = {
    "matching_transfer": (
        "{via} has much other money. It received {paid}, and {blocks} sent {got} to {target}. "
        "That could be a stranger's withdrawal."
    ),
    "mixer_withdrawal": (
        "{paid} went into a mixer in {count}, and {blocks} the mixer paid notes of the same size "
        "to {target}, which is on the trail. They could as well be a stranger's notes."
    ),
    "shared_settlement": (
        "{via} received {paid}, and in the same transaction paid {got} to {target}. It settled "
        "others' orders too, and this could be one of theirs."
    ),
    "doubtful_swap": (
        "{payer} paid {paid} to {target}, which is no listed service, and got {got}, which has no "
        "price or is worth far less. That is traced as a swap, but could be a payment in disguise."
    ),
}


def describe_lead(lead: Pointer, assets: Mapping[bytes, Asset], followed: Container[bytes]) -> Lead:
    """`followed`: the addresses that are marked `follow`."""
    first, sequel = lead.pairs[0]
    paid, got = assets[first.asset], assets[sequel.asset]
    amount = got.amount(sum(out.value for _, out in lead.pairs))
    reached = [out if out.receiver == lead.target else row for row, out in lead.pairs]
    asset = assets[reached[0].asset]
    count = len(lead.pairs)
    grounds = _GROUNDS[lead.kind].format(
        via=to_hex(first.receiver),
        payer=to_hex(first.sender),
        target=to_hex(lead.target),
        paid=f"{paid.amount(sum(row.value for row, _ in lead.pairs))} {paid.symbol}",
        got=f"{amount} {got.symbol}",
        count=f"{count:,} notes" if count > 1 else "one note",
        blocks=f"{sequel.block - first.block:,} blocks later",
    )
    return Lead(
        lead.kind,
        to_hex(reached[0].sender if lead.kind == "doubtful_swap" else first.receiver),
        to_hex(lead.target),
        asset.id,
        asset.symbol,
        asset.amount(sum(row.value for row in reached)),
        add_up([dollars(lead.taint)]),
        [to_hex(row.tx_hash) for row, _ in lead.pairs],
        [to_hex(out.tx_hash) for _, out in lead.pairs],
        grounds,
        lead.is_followed(followed),
    )
