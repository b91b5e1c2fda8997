"""Every error that scamgraph raises on purpose. A message names the cause and the cure."""

from datetime import datetime


class ScamgraphError(Exception):
    """The job failed."""

    exit_code = 1


class InputError(ScamgraphError):
    """An option, address or file cannot be used as given."""

    exit_code = 2


class StoreError(ScamgraphError):
    """The database cannot be reached or used."""


class ProviderError(ScamgraphError):
    """A provider did not give what was asked. Other requests to it may still succeed."""


class TransientError(ProviderError):
    """The same call may succeed later."""


class ThrottledError(TransientError):
    """The provider is being asked too fast."""


class TooLargeError(ProviderError):
    """The range, batch or reply is too large; a smaller one may succeed."""


class BlockSetAsideError(ProviderError):
    """A history cannot be read whole up to `block`. The blocks after it may be."""

    def __init__(self, message: str, block: int) -> None:
        super().__init__(message)
        self.block = block


class MissingHistoryError(ProviderError):
    """The provider has dropped the blocks or the state that the call needs."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"history is missing ({reason}); start from a later block, "
            "or use an archive node or an explorer"
        )


class ProviderDownError(ProviderError):
    """No call to this provider can succeed in this run: a wrong key or URL, or an outage."""


class ChainRefusedError(ProviderDownError):
    """The provider works, but it or the user's plan lacks this chain."""


class QuotaSpentError(ProviderDownError):
    """The provider's daily quota is used up."""

    exit_code = 3

    def __init__(self, provider: str, resets_at: datetime) -> None:
        super().__init__(
            f"The daily quota of {provider} is spent; come back after "
            f"{resets_at:%Y-%m-%d %H:%M} UTC, or pass --wait."
        )
        self.resets_at = resets_at


class WorkersHaltedError(ProviderDownError):
    """Every worker has paused, its quota spent or its providers down."""

    exit_code = 3


class BudgetSpentError(ProviderDownError):
    """The run has made as many calls as it was allowed."""

    exit_code = 3
