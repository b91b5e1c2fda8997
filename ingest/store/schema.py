"""The tables of facts. A change here needs a migration."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Date,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Numeric,
    PrimaryKeyConstraint,
    SmallInteger,
    Table,
    Text,
)
from sqlalchemy.dialects.postgresql import INT4MULTIRANGE

metadata = MetaData()
Amount = Numeric(78, 0)
Moment = DateTime(timezone=True)


def transfer_columns() -> list[Column[object]]:
    """The fields of `Transfer`."""
    types = {
        "timestamp": BigInteger,
        "gas_used": BigInteger,
        "block": Integer,
        "tx_index": Integer,
        "repeat": Integer,
        "kind": SmallInteger,
        "failed": Boolean,
        "tx_hash": LargeBinary,
        "sender": LargeBinary,
        "receiver": LargeBinary,
        "asset": LargeBinary,
        "value": Amount,
        "gas_price": Amount,
        "nonce": BigInteger,
        "has_calldata": Boolean,
        "memo": Text,
    }
    optional = {"tx_index", "gas_used", "gas_price", "nonce", "has_calldata", "memo"}
    return [Column(name, type_, nullable=name in optional) for name, type_ in types.items()]  # type: ignore[arg-type]


chain = Table(
    "chain",
    metadata,
    Column("singleton", Boolean, CheckConstraint("singleton"), primary_key=True),
    Column("chain_id", BigInteger, nullable=False),
)

transfers = Table(
    "transfers",
    metadata,
    *transfer_columns(),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("origin", Text, nullable=False),
    Column("import_file", Integer),  # counts only while the origin is a file
    # The key doubles as the index by sender: indexes are most of the cost of a write.
    PrimaryKeyConstraint("sender", "block", "fingerprint"),
    Index("transfers_by_receiver", "receiver", "block"),
    Index("transfers_by_block", "block"),
)

coverage = Table(
    "coverage",
    metadata,
    Column("address", LargeBinary, primary_key=True),  # empty: every address
    Column("kind", SmallInteger, primary_key=True),
    Column("origin", Text, primary_key=True),
    Column("final", INT4MULTIRANGE, nullable=False),
    Column("provisional", INT4MULTIRANGE, nullable=False),  # holds only under `tip`
    Column("tip", LargeBinary, nullable=False),
    Column("read_at", Moment, nullable=False),
)

# The fields of `Tip`, for each end block that a run has pinned.
tips = Table(
    "tips",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("hash", LargeBinary, nullable=False),
    Column("final", Integer, nullable=False),
    Column("seen_at", Moment, nullable=False),
    Column("timestamp", BigInteger),
)

omissions = Table(
    "omissions",
    metadata,
    Column("address", LargeBinary, primary_key=True),  # whose history lacks the transfer
    Column("sender", LargeBinary, primary_key=True),
    Column("block", Integer, primary_key=True),
    Column("fingerprint", LargeBinary, primary_key=True),
)

checks = Table(
    "checks",
    metadata,
    Column("address", LargeBinary, primary_key=True),
    Column("state", Text, nullable=False),
    Column("evidence", Text, nullable=False),
    Column("first_block", Integer, nullable=False),
    Column("last_block", Integer, nullable=False),
    Column("tip", LargeBinary, nullable=False),
    Column("is_whole", Boolean, nullable=False),
    Column("rows", BigInteger, nullable=False),
    Column("omissions", BigInteger, nullable=False),
    Column("net", Numeric, nullable=False),
    Column("balance", Amount),
)

tokens = Table(
    "tokens",
    metadata,
    Column("address", LargeBinary, primary_key=True),
    Column("symbol", Text),
    Column("name", Text),
    Column("decimals", SmallInteger),
)

listed_tokens = Table(
    "listed_tokens",  # every token that a synced list has ever held, as the list describes it
    metadata,
    Column("address", LargeBinary, primary_key=True),
    Column("symbol", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("decimals", SmallInteger, nullable=False),
    Column("source", Text, nullable=False),
    Column("shares_symbol", Boolean, nullable=False),  # with the coin or another listed token
)

providers_without_receipts = Table(
    "providers_without_receipts",
    metadata,
    Column("provider", Text, primary_key=True),
    Column("refused_at", Moment, nullable=False),
)

left_out_sources = Table(
    "left_out_sources",  # the setting `leave_out`, as the last command that used labels had it
    metadata,
    Column("source", Text, primary_key=True),
)

allowances = Table(
    "allowances",
    metadata,
    Column("account", Text, primary_key=True),  # the host and a digest of the key, never the key
    Column("day", Date, nullable=False),
    Column("used", BigInteger, nullable=False),
    Column("next_slot", Moment, nullable=False),
    Column("resets_at", Moment),  # this and the next: where the provider states them
    Column("plan", BigInteger),  # calls a day
)

balances = Table(
    "balances",
    metadata,
    Column("address", LargeBinary, primary_key=True),
    Column("wei", Amount, nullable=False),
    Column("block", Integer),  # the end block of the run that asked: it is of that block or later
    Column("tip", LargeBinary),  # that block's hash
    Column("since", Integer),  # a block by which it was this already; null until one is known
)

# The fields of `TokenBalance`.
token_balances = Table(
    "token_balances",
    metadata,
    Column("address", LargeBinary, primary_key=True),
    Column("token", LargeBinary, primary_key=True),
    Column("units", Numeric, nullable=False),
    Column("listed", Numeric, nullable=False),
    Column("block", Integer, nullable=False),
    Column("tip", LargeBinary, nullable=False),
    Column("doubt", Text),
)

freezes = Table(
    "freezes",
    metadata,
    Column("address", LargeBinary, primary_key=True),
    Column("token", LargeBinary, primary_key=True),
    Column("frozen", Boolean, nullable=False),
    Column("block", Integer, nullable=False),  # that the chain had reached when it was asked
)

imports = Table(
    "imports",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("imported_at", Moment, nullable=False),
    Column("reading", Text, nullable=False),  # the options that said how to read its files
)


def _of_import() -> Column[int]:
    return Column("import_id", ForeignKey("imports.id", ondelete="CASCADE"), nullable=False)


import_files = Table(
    "import_files",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    _of_import(),
    Column("name", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("transfers", BigInteger, nullable=False),
    Column("estimates_blocks", Boolean, nullable=False),
)

# What a file says of a transfer whose stored row came from another file. An undo may need it.
spare_transfers = Table(
    "spare_transfers",
    metadata,
    *transfer_columns(),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("import_file", Integer, nullable=False),
    Index("spare_transfers_by_sender", "sender", "block"),
)

import_coverage = Table(
    "import_coverage",
    metadata,
    _of_import(),
    Column("address", LargeBinary),
    Column("kind", SmallInteger),
    Column("blocks", INT4MULTIRANGE, nullable=False),
    PrimaryKeyConstraint("address", "kind", "import_id"),
)

# The tokens whose decimals no provider has confirmed.
import_decimals = Table(
    "import_decimals",
    metadata,
    Column("address", LargeBinary, primary_key=True),
    Column("import_id", Integer, primary_key=True),
    Column("decimals", SmallInteger, nullable=False),
)
