"""The made-up chain from which the first release wrote `released-0001.json`."""

from ingest.tokens import KNOWN_TOKENS
from ingest.transfer import Kind

ETHER, USDT = 10**18, list(KNOWN_TOKENS)[1]


def released_chain(pay):
    rows = [
        (1, "victim", "seed", 9 * ETHER, {}),
        (2, "seed", "mule", 8 * ETHER, {}),
        (3, "seed", "bystander", 1, {}),
        (4, "bystander", "shop", ETHER, {}),
        (5, "mule", "deposit", 5 * ETHER, {}),
        (6, "deposit", "hot", 5 * ETHER, {}),
        (7, "seed", "mule", 500 * 10**6, {"asset": USDT}),
        (8, "mule", "heir", ETHER, {"kind": Kind.INTERNAL}),
    ]
    return [pay(*row, tx=row[0], **more) for *row, more in rows]
