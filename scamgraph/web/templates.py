"""Loads the templates of a page. Whatever is put into them is escaped."""

from functools import cache

import jinja2

from ingest.address import to_hex
from scamgraph.words import amount, cents, count, dollars, every_digit, percent


@cache
def templates(folder: str) -> jinja2.Environment:
    loaded = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    loaded.filters |= {
        "amount": amount,
        "cents": cents,
        "counted": count,
        "dollars": dollars,
        "every_digit": every_digit,
        "hex": to_hex,
        "percent": percent,
    }
    return loaded
