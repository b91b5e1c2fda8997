"""The contracts that are known with no list: those of `contracts.csv`.

A name there starts with the contract's owner. Its evidence is a real `receipt` in which the
contract acts, a public `list` of labels, or public `code` that calls it.
"""

import csv
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from ingest.address import parse_address


class Contract(NamedTuple):
    kind: str
    name: str

    @property
    def owner(self) -> str:
        return self.name.partition(":")[0]


@cache
def known_contracts(chain_id: int) -> dict[bytes, Contract]:
    rows = csv.DictReader(files("ingest").joinpath("contracts.csv").read_text().splitlines())
    return {
        parse_address(row["address"]): Contract(row["kind"], row["name"])
        for row in rows
        if {"all", str(chain_id)} & set(row["chains"].split())
    }
