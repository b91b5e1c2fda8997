"""The order that a payer writes for THORChain or Maya, to its router or straight to a vault."""

import re

LONGEST_MEMO = 250  # bytes; a longer one is ignored
# SWAP:ASSET:RECIPIENT:..., of which it takes the asset's chain, the sign after it, and the recipient.
SWAP_MEMO = re.compile(
    r"(?:swap|s|=<?):([a-z]+)(?:([./~-])[^:]*)?(?::([^:/]*).*)?", re.IGNORECASE | re.DOTALL
)
