"""The time of the scams, and the time after it. An account belongs where its middle payment is."""

import numpy as np

from scamgraph.detect.arrays import Array
from scamgraph.detect.ledger import DAY

# A few stragglers among the scams do not stretch their era.
SCAMS_WITHIN, MARGIN = 0.95, 180 * DAY


def end_of_era(scams_active_at: Array) -> float:
    return float(np.nanquantile(scams_active_at, SCAMS_WITHIN)) + MARGIN
