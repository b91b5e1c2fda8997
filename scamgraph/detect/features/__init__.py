"""One row of features for each account, for every model and for `nodes.csv`."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl

from scamgraph.detect.dollars import DollarLedger
from scamgraph.detect.features.activity import activity_features
from scamgraph.detect.features.amounts import amount_features
from scamgraph.detect.features.aparecium import address_types, risk_features
from scamgraph.detect.features.base import Feature, Unit
from scamgraph.detect.features.egat import egat_features
from scamgraph.detect.features.habits import habit_features
from scamgraph.detect.features.holding import holding_features
from scamgraph.detect.features.parties import party_features
from scamgraph.detect.features.timing import timing_features
from scamgraph.detect.ledger import Ledger

Family = Callable[[Ledger], Iterator[Feature]]
Glossary = dict[str, tuple[str, Unit]]  # each feature's meaning and unit


def account_features(histories: pl.DataFrame, addresses: Iterable[str]) -> pl.DataFrame:
    """`address`, then a Float32 column for each feature; null where one does not apply.

    An account's row depends on its own transfers alone, to the last bit.
    """
    addresses = list(addresses)
    return feature_frame(Ledger.of(histories, addresses), addresses)


def behaviour_features(ledger: Ledger) -> Iterator[Feature]:
    """None reads the date, the time of day, a block number, gas or an address's bytes."""
    ledger = ledger.undusted
    for each in egat_features(ledger):
        yield each._replace(name=f"clean_{each.name}")
    for family in (
        party_features,
        amount_features,
        timing_features,
        holding_features,
        activity_features,
    ):
        yield from family(ledger)
    if ledger.in_dollars:  # new features go last, where a model from before them stops reading
        yield from habit_features(ledger)


def feature_frame(ledger: Ledger, addresses: list[str]) -> pl.DataFrame:
    families = (egat_features, risk_features, behaviour_features)
    columns = {each.name: each.values for family in families for each in family(ledger)}
    columns["address_type"] = address_types(columns)
    return pl.DataFrame(
        [pl.Series("address", addresses, pl.String)]
        + [
            pl.Series(name, values.astype(np.float32), nan_to_null=True)
            for name, values in columns.items()
        ]
    )


def _glossary(family: Family) -> Glossary:
    return {each.name: (each.phrase, each.unit) for each in family(Ledger.empty())}


def _glossary_in_dollars(family: Family) -> Glossary:
    return {
        name: (phrase.replace("ether", "money"), Unit.DOLLARS if unit is Unit.ETHER else unit)
        for name, phrase, unit, _ in family(DollarLedger.empty())
    }


EGAT = _glossary(egat_features)
RISK = _glossary(risk_features)
BEHAVIOUR = _glossary(behaviour_features)
EGAT_IN_DOLLARS = _glossary_in_dollars(egat_features)
BEHAVIOUR_IN_DOLLARS = _glossary_in_dollars(behaviour_features)
FEATURE_NAMES = [*EGAT, *RISK, *BEHAVIOUR, "address_type"]
