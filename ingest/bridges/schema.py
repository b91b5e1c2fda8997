"""The tables of departures and payouts. A change here needs a migration."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Integer, LargeBinary, Table, Text

from ingest.store.schema import Amount, metadata

bridge_receipts = Table(
    "bridge_receipts",  # those that were read, whether or not they hold a departure
    metadata,
    Column("tx_hash", LargeBinary, primary_key=True),
    Column("decoder", Integer, nullable=False, server_default="0"),  # the version that read it
)

departures = Table(
    "departures",
    metadata,
    Column("tx_hash", ForeignKey(bridge_receipts.c.tx_hash, ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("bridge", Text, nullable=False),
    Column("chain", Text, nullable=False),
    Column("chain_id", BigInteger),
    Column("recipient", Text),
    Column("with_call", Boolean, nullable=False),
    Column("reference", Text),
    Column("memo", Text),
    Column("sender", LargeBinary),
    Column("amount", Amount),
    Column("checked", Boolean, nullable=False),
)

payouts = Table(
    "payouts",
    metadata,
    Column("tx_hash", ForeignKey(bridge_receipts.c.tx_hash, ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("bridge", Text, nullable=False),
    Column("reference", Text, nullable=False),
    Column("chain_id", BigInteger),
)
