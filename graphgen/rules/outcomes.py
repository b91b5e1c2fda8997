"""Where a dollar that left a seed can end. Each has exactly one outcome."""

from ingest.labels.label import StopLabel

OUTCOMES = {
    "exchange": "Reached an exchange",
    "mixer": "Went into a mixer",
    "bridge": "Left by a bridge",
    "service": "Reached another stop",
    "held": "Is still held",
    "gone": "Is gone, with no transfer to show it",
    "deposited": "Was deposited in a contract",
    "returned": "Went back to a payer",
    "swap_loss": "Was lost in a swap",
    "mingled": "Was mingled with other money",
    "small": "Went on in sums too small to follow",
    "hop_limit": "Went on past the last hop",
    "unread": "Reached an address that is not read yet",
    "fees": "Was spent on gas",
}
_AT_STOP = {
    "exchange": "exchange",
    "deposit": "exchange",
    "mixer": "mixer",
    "bridge": "bridge",
    "hub": "mingled",
}
# The endings at no named service and with no holder.
DEAD_ENDS = ("gone", "mingled", "returned", "swap_loss", "hop_limit", "small")
# The stops whose owner can be asked who took the money, or that hide it.
CASH_OUT_STOPS = ("exchange", "deposit", "mixer")


def outcome_at(stop: StopLabel) -> str:
    return _AT_STOP.get(stop.kind, "service")
