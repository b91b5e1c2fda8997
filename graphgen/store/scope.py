"""Reads the stored transfers that lie within a graph's blocks, kinds and assets."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby, starmap
from operator import attrgetter

from sqlalchemy import Connection

from graphgen.rules.options import GraphOptions
from ingest.chains import MAINNET, Chain
from ingest.store.coverage import Span, Tip, find_gaps
from ingest.store.database import driver, exact_cursor
from ingest.store.tokens import load_tokens
from ingest.store.writer import COLUMNS
from ingest.transfer import ETH, MAX_BLOCK, Kind, Transfer

_IN_SCOPE = """kind = ANY(%(kinds)s::smallint[])
    AND block BETWEEN %(first)s AND %(last)s AND timestamp BETWEEN %(since)s AND %(until)s"""
_IN_RANGE = f"NOT failed AND sender <> receiver AND {_IN_SCOPE}"
# An asset that is not followed has no floor, and the comparison is then not true.
_COUNTS = f"""{_IN_RANGE}
    AND value > (%(floors)s::numeric[])[array_position(%(assets)s::bytea[], asset)]"""

# Only the sender's own history is sure to give a nonce, and a transfer must be one in both.
_FIELDS = COLUMNS.replace("nonce", "NULL")
_OF_ADDRESSES = f"""
SELECT found.* FROM unnest(%(addresses)b::bytea[]) AS address,
LATERAL (SELECT {_FIELDS} FROM transfers WHERE {{end}} = address AND {{wanted}}
         ORDER BY block LIMIT %(limit)s) AS found
"""
_READ_BY_GRAPH = f"""
SELECT {_FIELDS} FROM transfers WHERE block = ANY(%(blocks)b::int[]) AND {_COUNTS} AND (
    SELECT bool_or(expanded) FROM graph_nodes
    WHERE graph_id = %(graph)s AND address IN (sender, receiver))
"""
_PAID_TO = f"""
SELECT {_FIELDS} FROM transfers WHERE receiver = ANY(%(addresses)b::bytea[]) AND {_IN_RANGE}
  AND value > 0
"""
_OF_TRANSACTION = f"SELECT {COLUMNS} FROM transfers WHERE tx_hash = %(hash)s"
_UNFOLLOWED = f"""
SELECT asset, count(*) FROM transfers
WHERE sender = ANY(%(addresses)b::bytea[]) AND {_IN_RANGE}
  AND value > 0 AND kind = {Kind.TOKEN.value} AND asset <> ALL(%(assets)s::bytea[])
GROUP BY asset ORDER BY count(*) DESC, asset
"""
_TOO_LONG = """
SELECT address FROM unnest(%(addresses)b::bytea[]) AS address
WHERE EXISTS (
    SELECT FROM transfers WHERE sender = address AND block BETWEEN %(first)s AND %(last)s
    UNION ALL
    SELECT FROM transfers WHERE receiver = address AND block BETWEEN %(first)s AND %(last)s
    OFFSET %(cap)s)
"""


@dataclass
class Beginning:
    """An address's stored rows up to a block, failed and empty ones included."""

    transfers: list[Transfer] = field(default_factory=list)
    last: int = MAX_BLOCK


@dataclass(frozen=True)
class Scope:
    """A graph's options, with the blocks that they come to."""

    options: GraphOptions
    first: int
    last: int
    chain: Chain = MAINNET

    @property
    def assets(self) -> list[bytes]:
        return self.options.assets_on(self.chain)

    def gaps(
        self, db: Connection, addresses: Collection[bytes], tip: Tip, *, of_nfts: bool = False
    ) -> dict[bytes, list[Span]]:
        kinds = self.options.nft_kinds if of_nfts else self.options.transfer_kinds
        return find_gaps(db, addresses, kinds, self.first, self.last, tip.hash or None)

    def sent(
        self, db: Connection, addresses: Collection[bytes], limit: int | None = None
    ) -> dict[bytes, list[Transfer]]:
        """Each address's earliest `limit` counting transfers out, in block order."""
        found = defaultdict(list)
        for transfer in self._of_addresses(db, "sender", addresses, limit):
            found[transfer.sender].append(transfer)
        return found

    def received(self, db: Connection, addresses: Collection[bytes]) -> dict[bytes, list[Transfer]]:
        found = defaultdict(list)
        for transfer in self._of_addresses(db, "receiver", addresses, None):
            found[transfer.receiver].append(transfer)
        return found

    def paid_to(
        self,
        db: Connection,
        addresses: Collection[bytes],
        kinds: Collection[Kind],
        period: tuple[int, int],
    ) -> list[Transfer]:
        """In any asset, from one second to another."""
        details = self._bounds(addresses) | {"kinds": [int(kind) for kind in kinds]}
        details["since"], details["until"] = period[0], min(period[1], self._last_second)
        return read_transfers(db, _PAID_TO, details)

    def read_by_graph(
        self, db: Connection, graph_id: int, blocks: Collection[int]
    ) -> list[Transfer]:
        """The counting transfers in these blocks, of the histories that a stored graph rests on."""
        details = {"graph": graph_id, "blocks": list(blocks), "floors": self._floors(db)}
        return read_transfers(db, _READ_BY_GRAPH, self._bounds(()) | details)

    def beginnings(
        self,
        db: Connection,
        addresses: Collection[bytes],
        kinds: Collection[Kind],
        limit: int | None,
    ) -> dict[bytes, Beginning]:
        """Each is cut before the block in which it has sent or received `limit` rows."""
        wanted = [int(kind) for kind in self.options.all_kinds if kind in kinds]
        details = self._bounds(sorted(addresses)) | {"kinds": wanted, "limit": limit}
        found = {address: Beginning() for address in addresses}
        for end, others in (("sender", ""), ("receiver", " AND sender <> receiver")):
            query = _OF_ADDRESSES.format(end=end, wanted=_IN_SCOPE + others)
            for address, group in groupby(read_transfers(db, query, details), attrgetter(end)):
                rows, beginning = list(group), found[address]
                beginning.transfers += rows
                if len(rows) == limit:
                    beginning.last = min(beginning.last, rows[-1].block - 1)
        return found

    def unfollowed_tokens(
        self, db: Connection, senders: Collection[bytes], followed: Collection[bytes]
    ) -> dict[bytes, int]:
        """How many transfers left the senders in each of the other tokens."""
        details = self._bounds(senders) | {"assets": list(followed)}
        return dict(driver(db).execute(_UNFOLLOWED, details, prepare=False).fetchall())

    def too_long(self, db: Connection, addresses: Collection[bytes], cap: int) -> set[bytes]:
        """Those of which `cap` rows or more are stored, counting or not."""
        if not addresses:
            return set()
        found = driver(db).execute(_TOO_LONG, self._bounds(addresses) | {"cap": cap - 1})
        return {address for (address,) in found}

    def _of_addresses(
        self, db: Connection, end: str, addresses: Collection[bytes], limit: int | None
    ) -> list[Transfer]:
        if not addresses:
            return []
        details = self._bounds(sorted(addresses)) | {"limit": limit, "floors": self._floors(db)}
        return read_transfers(db, _OF_ADDRESSES.format(end=end, wanted=_COUNTS), details)

    def _floors(self, db: Connection) -> list[int]:
        assets = self.assets
        if self.options.min_value == "0":
            return [0] * len(assets)
        tokens = load_tokens(db, assets)
        return [self.options.floor(18 if a == ETH else tokens[a].decimals) for a in assets]

    def _bounds(self, addresses: Collection[bytes]) -> dict[str, object]:
        since = self.options.since
        return {
            "addresses": list(addresses),
            "kinds": [int(kind) for kind in self.options.transfer_kinds],
            "assets": self.assets,
            "first": self.first,
            "last": self.last,
            "since": int(since.timestamp()) if isinstance(since, datetime) else 0,
            "until": self._last_second,
        }

    @property
    def _last_second(self) -> int:
        until = self.options.until
        return int(until.timestamp()) if isinstance(until, datetime) else 2**62


def stored_transaction(db: Connection, tx_hash: bytes) -> list[Transfer]:
    return read_transfers(db, _OF_TRANSACTION, {"hash": tx_hash})


def read_transfers(db: Connection, query: str, details: dict[str, object]) -> list[Transfer]:
    """Runs a query that selects the fields of `Transfer`."""
    return list(starmap(Transfer, exact_cursor(db).execute(query, details).fetchall()))
