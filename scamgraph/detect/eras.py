"""Times within which accounts are compared. An account belongs where its middle payment is."""

import numpy as np

from scamgraph.detect.arrays import Array
from scamgraph.detect.ledger import DAY

# A few stragglers among the scams do not stretch their era.
SCAMS_WITHIN, MARGIN = 0.95, 180 * DAY


def end_of_era(scams_active_at: Array) -> float:
    return float(np.nanquantile(scams_active_at, SCAMS_WITHIN)) + MARGIN


def era_ends(scams_active_at: Array, controls_active_at: Array, least: int) -> Array:
    """The end of the scams' time, and each new year that leaves `least` controls on either side."""
    ends = [end_of_era(scams_active_at)]
    years = controls_active_at.astype("datetime64[s]").astype("datetime64[Y]")
    for new_year in np.unique(years)[::-1].astype("datetime64[s]").astype(np.float64):
        eras = np.searchsorted(sorted(ends), controls_active_at)
        parted = controls_active_at[eras == np.searchsorted(sorted(ends), new_year)]
        if min((parted <= new_year).sum(), (parted > new_year).sum()) >= least:
            ends.append(new_year)
    return np.sort(ends)
