"""What a rollup's balance may differ by, with no row missing.

A sender there also pays for its data on mainnet, and some explorers give its gas price as 0. A
deposit from mainnet is listed as a free payment to oneself, and what it mints has no row.
"""

_MOST_A_TRANSACTION = 5 * 10**15  # wei
# However many they are, so that a long history cannot hide a large payment among its fees.
_MOST_IN_ALL, _MOST_SHARE_OF_RECEIPTS = 5 * 10**16, 100


def fits_l1_fees(surplus: int, sent: int, received: int, deposited: int) -> bool:
    """`surplus`: what it holds beyond its rows. `sent` counts transactions; the others are wei."""
    in_all = max(_MOST_IN_ALL, received // _MOST_SHARE_OF_RECEIPTS)
    most = min(sent * _MOST_A_TRANSACTION, in_all)
    return any(0 <= minted - surplus <= most for minted in (0, deposited))
