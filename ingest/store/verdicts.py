"""The outcome of the last check of each history."""

from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection

from ingest.store.database import driver


class State(StrEnum):
    CHECKED = "checked"  # its rows add up to its balance
    PARTLY_CHECKED = "partly_checked"  # they do not, but every transaction that it sent is there
    UNCHECKED = "unchecked"  # nothing speaks for it or against it
    DOUBTED = "doubted"  # a row is known to be missing


class Verdict(NamedTuple):
    state: State
    evidence: str


class Basis(NamedTuple):
    """What a verdict was reached on. It stands for as long as this does."""

    first_block: int
    last_block: int
    tip: bytes
    is_whole: bool  # from the chain's start to its end, so that a balance can check it
    rows: int
    omissions: int
    net: int
    balance: int | None

    @property
    def surplus(self) -> int | None:
        return None if self.balance is None else self.balance - self.net


class Check(NamedTuple):
    verdict: Verdict
    basis: Basis


_FIELDS = (*Verdict._fields, *Basis._fields)
_TYPES = "bytea text text int int bytea bool int8 int8 numeric numeric"
_SAVE = f"""
INSERT INTO checks (address, {", ".join(_FIELDS)})
SELECT * FROM unnest({", ".join(f"%s::{name}[]" for name in _TYPES.split())}) ORDER BY 1
ON CONFLICT (address) DO UPDATE
SET ({", ".join(_FIELDS)}) = ({", ".join(f"excluded.{name}" for name in _FIELDS)})
"""
_LOAD = f"SELECT address, {', '.join(_FIELDS)} FROM checks WHERE address = ANY(%b::bytea[])"


def save_checks(db: Connection, checks: Mapping[bytes, Check]) -> None:
    rows = [(a, str(v.state), v.evidence, *basis) for a, (v, basis) in checks.items()]
    if rows:
        driver(db).execute(_SAVE, [list(column) for column in zip(*rows, strict=True)])


def load_checks(db: Connection, addresses: Collection[bytes]) -> dict[bytes, Check]:
    checks = {}
    found = driver(db).execute(_LOAD, [list(addresses)], prepare=False)
    for address, state, evidence, *figures, net, wei in found:
        basis = Basis._make((*figures, int(net), None if wei is None else int(wei)))
        checks[address] = Check(Verdict(State(state), evidence), basis)
    return checks
