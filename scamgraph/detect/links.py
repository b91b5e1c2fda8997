"""Each account's distinct payers and payees."""

from hashlib import blake2b

import numpy as np
import polars as pl

from scamgraph.detect.ledger import Ledger


def party_links(ledger: Ledger, parties: pl.Series, accounts: pl.Series) -> pl.DataFrame:
    """`parties` and `accounts` are the addresses behind the ledger's numbers.

    A row has the `account`'s position, `outgoing`, the party's `address`, and the digests `party`
    and `member` of the two. Dust and forged rows make no link.
    """
    payments = ledger.undusted.payments.rows
    links = payments.select("account", "outgoing", "party").filter(pl.col("party") >= 0).unique()
    numbers, place = np.unique(links["party"], return_inverse=True)
    addresses = parties.gather(numbers)
    return links.with_columns(
        address=addresses.gather(place),
        party=_digests(addresses).gather(place),
        member=_digests(accounts).gather(links["account"]),
    )


def _digests(addresses: pl.Series) -> pl.Series:
    """So that a model file, which people pass on, lists no address."""
    digests = b"".join(blake2b(each.encode(), digest_size=8).digest() for each in addresses)
    return pl.Series(np.frombuffer(digests, "<i8"))
