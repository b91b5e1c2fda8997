"""What the user is told of a transaction that gives no seed."""

from collections.abc import Sequence
from decimal import Decimal

from graphgen.rules.theft.thieves import Doubt
from graphgen.store.summary_records import Amount, TheftParty
from ingest.asset import is_nft_text
from ingest.chains import Chain
from ingest.mined import MinedTransaction
from ingest.transfer import Kind

_CANDIDATES_SHOWN, _ASSETS_SHOWN = 20, 3
_DOUBTS: dict[Doubt, str] = {
    "only_services": "paid only known services or fees",
    "no_loser": "has no clear loser, as with a trade",
    "unrelated": "holds unrelated payments",
    "unclear": "does not show which of its parties is a thief",
}


def why_nothing_moved(tx: MinedTransaction) -> str | None:
    if any(row.failed and row.kind == Kind.NORMAL for row in tx.transfers):
        return "failed, so it moved nothing. Look for a later one that succeeded."
    if any(row.value and not row.failed and row.sender != row.receiver for row in tx.transfers):
        return None
    if any(row.kind == Kind.TOKEN and not row.value for row in tx.transfers):
        return (
            "holds only token transfers of zero value: a bait, which plants look-alike addresses "
            "in histories. Give the hash of the payment that followed it."
        )
    return "moved nothing. If it was an approval, give the hash of the transfer that used it."


def describe_candidates(
    tx_hash: str, doubt: Doubt, candidates: Sequence[TheftParty], chain: Chain
) -> str:
    crawl = " ".join(["scamgraph crawl", *chain.in_command])
    lines = [f"Transaction {tx_hash} {_DOUBTS[doubt]}, so nobody is taken for its thief."]
    if candidates:
        lines.append("These gained by it. If you know which is the thief, run its command:")
    for party in candidates[:_CANDIDATES_SHOWN]:
        gains = ", ".join(map(_rounded, party.amounts[:_ASSETS_SHOWN]))
        more = ", and more" * bool(party.amounts[_ASSETS_SHOWN:])
        usd = "no price" if party.usd is None else f"${party.usd:,.2f}"
        lines.append(f"  {party.address} gained {gains}{more} ({usd})")
        lines.append(f"    {crawl} --seeds {tx_hash}:{party.address}")
    if rest := candidates[_CANDIDATES_SHOWN:]:
        lines.append(f"  … and {len(rest):,} that gained less.")
    return "\n".join(lines)


def _rounded(each: Amount) -> str:
    units = Decimal(each.amount)
    if is_nft_text(each.asset):
        return f"{units} {each.symbol}"
    return f"{units:,.2f} {each.symbol}" if units >= 1 else f"{units:.4g} {each.symbol}"
