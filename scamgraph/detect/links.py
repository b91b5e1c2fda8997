"""Each account's distinct payees."""

from hashlib import blake2b

import numpy as np
import polars as pl

from scamgraph.detect.ledger import Ledger


def payee_links(ledger: Ledger, parties: pl.Series, accounts: pl.Series) -> pl.DataFrame:
    """`parties` and `accounts` are the addresses behind the ledger's numbers.

    A row has the `account`'s position, the payee's `address`, and the digests `party` and `member`
    of the two. Forged rows make no link.
    """
    payments = ledger.payments.sent.rows
    links = payments.select("account", "party").filter(pl.col("party") >= 0).unique()
    numbers, place = np.unique(links["party"], return_inverse=True)
    addresses = parties.gather(numbers)
    return links.with_columns(
        address=addresses.gather(place),
        party=digests(addresses).gather(place),
        member=digests(accounts).gather(links["account"]),
    )


def digests(addresses: pl.Series) -> pl.Series:
    """A 64-bit hash of each address, so that a model file, which people pass on, lists none."""
    joined = b"".join(blake2b(each.encode(), digest_size=8).digest() for each in addresses)
    return pl.Series(np.frombuffer(joined, "<i8"))
