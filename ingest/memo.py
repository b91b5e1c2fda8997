"""The order that a payer writes for THORChain or Maya, to its router or straight to a vault."""

import re

LONGEST_MEMO = 250  # bytes; a longer one is ignored
# SWAP:ASSET:RECIPIENT:... Its groups are the asset's chain, the sign after that, and the recipient.
SWAP_MEMO = re.compile(
    r"(?:swap|s|=<?):([a-z]+)(?:([./~-])[^:|]*)?(?::([^:/|]*)(?:[:/][^|]*)?)?"
    r"(?:\|.*)?",  # what follows a bar is only passed on
    re.IGNORECASE | re.DOTALL,
)
