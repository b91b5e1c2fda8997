"""The made-up chains from which earlier releases wrote the files `released-*`."""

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


def misread_chain(pay):
    """Commit 768abd9 wrote `released-0009.backup` and `.bundle` from it, and accused Birch."""
    rows = [
        (1, "friend", "decoy", ETHER // 1_000),
        (2, "decoy", "birch", ETHER // 1_000),
        (3, "victim", "seed", 100 * ETHER),
        (4, "seed", "decoy", 60 * ETHER),
        (5, "seed", "mule", 40 * ETHER),
        (6, "mule", "deposit", 40 * ETHER),
        (7, "deposit", "hot", 40 * ETHER),
    ]
    return [pay(*row, tx=row[0]) for row in rows]
