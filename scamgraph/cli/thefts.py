"""The thefts with which a summary begins."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from scamgraph.cli.console import console, say, table
from scamgraph.words import amount, dollars, first_few

if TYPE_CHECKING:
    from graphgen.store.summary_records import Theft, TheftParty

_THEFTS_SHOWN, _VICTIMS_SHOWN = 10, 25


def print_thefts(thefts: Sequence["Theft"]) -> None:
    for theft in thefts[:_THEFTS_SHOWN]:
        when = datetime.fromtimestamp(theft.timestamp, UTC)
        say(f"\nThe theft of {when:%Y-%m-%d %H:%M} UTC, {theft.tx_hash}:", "bold")
        rows = table("Who", "Address", ">Dollars", "Assets")
        for part, parties in (
            ("Thief gained", theft.thieves),
            ("Victim lost", theft.victims[:_VICTIMS_SHOWN]),
        ):
            for party in parties:
                rows.add_row(part, party.address, dollars(party.usd), _assets(party))
        console().print(rows)
        if rest := theft.victims[_VICTIMS_SHOWN:]:
            say(f"… and {len(rest):,} more victims; see --json or `scamgraph report`.")
        if not theft.victims:
            say("Its transfers show no clear victim.")
        for party in theft.passed_over:
            say(
                f"{party.address} gained {_assets(party)} ({dollars(party.usd)}), but may be a "
                f"bystander. To follow it too, add the seed {theft.tx_hash}:{party.address}"
            )
    if others := thefts[_THEFTS_SHOWN:]:
        say(f"… and {len(others):,} more thefts; see --json or `scamgraph report`.")


def _assets(party: "TheftParty") -> str:
    return first_few([f"{amount(each.amount)} {each.symbol}" for each in party.amounts])
