"""The tables of graphs, events and runs. A change here needs a migration."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Numeric,
    SmallInteger,
    Table,
    Text,
    func,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from ingest.store.schema import Amount, Moment, metadata, transfer_columns

graphs = Table(
    "graphs",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("options", JSONB, nullable=False),
    Column("named_seeds", ARRAY(LargeBinary)),  # null: the consensus seeds
    Column("controls", ARRAY(LargeBinary), nullable=False),
    Column("end_block", Integer, nullable=False),
    Column("end_hash", LargeBinary, nullable=False),  # empty: built with no provider
    Column("final_block", Integer, nullable=False),
    Column("first_block", Integer, nullable=False),
    Column("last_block", Integer, nullable=False),
    Column("complete", Boolean, nullable=False),
    Column("summary", JSONB, nullable=False),
    Column("pinned_at", Moment, nullable=False),  # when the end block was the head
    Column("crawled_at", Moment, nullable=False),
    Column("pending_tip", JSONB),  # the end of a crawl that has begun and not been saved
    Column("thefts", JSONB, nullable=False, server_default="[]"),
    Column("marks", JSONB, nullable=False, server_default="[]"),
    Column("assets", ARRAY(LargeBinary), nullable=False, server_default="{}"),
    Column("quiet_through", Integer),  # until it is whole: the last block that brings no events
    Column("end_time", BigInteger),  # of the end block, where it is known
    Column("max_history", BigInteger),  # as last given; null: the default
    Column("ties", JSONB, nullable=False, server_default="{}"),
    Column("crossed", JSONB, nullable=False, server_default="{}"),  # what its case has come to
    Column("crossing_due", Boolean, nullable=False, server_default="false"),  # that is outdated
)

seals = Table(
    "seals",
    metadata,
    Column("graph", Text, primary_key=True),  # by name, as a seal is begun before a first build
    Column("through", Integer, nullable=False),
    Column("made_at", Moment, nullable=False),
    Column("last_block", Integer, nullable=False),
    Column("asked_prices", Boolean, nullable=False),
    Column("digest", LargeBinary),
    Column("sealed_at", Moment),
)

# Nodes and edges have no foreign key, whose check on every row would double the cost of a save.
graph_nodes = Table(
    "graph_nodes",
    metadata,
    Column("graph_id", Integer, primary_key=True),
    Column("address", LargeBinary, primary_key=True),
    Column("hop", SmallInteger),
    Column("role", Text),
    Column("stop", Text),
    Column("name", Text),
    Column("owner", Text),
    Column("label", SmallInteger),
    Column("votes", SmallInteger, nullable=False),
    Column("complete", Boolean, nullable=False),
    Column("expanded", Boolean, nullable=False),  # its history is part of the graph's making
    Column("whole_at", Moment),  # of an incomplete node: when it last was complete
    Column("business", Text),
    Column("cleared", Text),
)

# A copy of each transfer, so that a graph stays as it was when another's crawl replaces rows.
graph_edges = Table(
    "graph_edges",
    metadata,
    *transfer_columns(),
    Column("traced", Amount, nullable=False),
    Column("graph_id", Integer, nullable=False),
    Column("position", Integer, nullable=False),
    Column("usd", Double),  # of the transfer's day; null where there is no price
    Column("traced_usd", Double),
    Column("taint", LargeBinary),  # what its receiver came to hold, as `Subgraph.passed`
    Column("rule", Text),  # this and the next two: see funding.py; null if it is not traced
    Column("paid_by", Integer),
    Column("funding", LargeBinary),
    Column("fresh", Amount),  # the units that were first traced here, if any
    # From a deposit address, so the same money again.
    Column("is_sweep", Boolean, nullable=False, server_default="false"),
    Index("graph_edges_by_sender", "graph_id", "sender"),
    Index("graph_edges_by_receiver", "graph_id", "receiver"),
    Index("graph_edges_by_position", "graph_id", "position"),
)

graph_outcomes = Table(
    "graph_outcomes",
    metadata,
    Column("graph_id", Integer, nullable=False),
    Column("address", LargeBinary, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("asset", LargeBinary, nullable=False),
    Column("amount", Numeric, nullable=False),
    Column("usd", Double),  # of the day on which it left a seed
    Column("taint", LargeBinary),
    Index("graph_outcomes_by_address", "graph_id", "address"),
)

graph_seed_outcomes = Table(
    "graph_seed_outcomes",
    metadata,
    Column("graph_id", Integer, nullable=False),
    Column("seed", LargeBinary),  # null for a blend's; the view graph_seed_parts has each seed's
    Column("outcome", Text, nullable=False),
    Column("address", LargeBinary),
    Column("usd", Double),
    Column("parts", Integer),
    Column("priced_parts", Integer),
    Column("blend", Integer),
    Index("graph_seed_outcomes_by_seed", "graph_id", "seed"),
    Index("graph_seed_outcomes_by_address", "graph_id", "address"),
)

# Many seeds whose money has mixed share their outcomes, which would else be as many as the pairs.
graph_blends = Table(
    "graph_blends",
    metadata,
    Column("graph_id", Integer, nullable=False),
    Column("blend", Integer, nullable=False),
    Column("seed", LargeBinary, nullable=False),
    Column("share", Double, nullable=False),
    Index("graph_blends_by_blend", "graph_id", "blend"),
)

events = Table(
    "events",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("graph_id", Integer, ForeignKey(graphs.c.id, ondelete="CASCADE"), nullable=False),
    Column("found_at", Moment, nullable=False, server_default=func.now()),
    Column("told_at", Moment),
    Column("details", JSONB, nullable=False),
    Column("awaited", LargeBinary),  # its key, while only a draft of the graph holds it
    Column("alert_due", Boolean, nullable=False, server_default="false"),
    Column("alerted", ARRAY(LargeBinary), nullable=False, server_default="{}"),  # destinations
    Index("events_by_graph", "graph_id", "id"),
)

alert_destinations = Table(
    "alert_destinations",
    metadata,
    Column("key", LargeBinary, primary_key=True),  # as in `events.alerted`
    Column("first_used_at", Moment, nullable=False),
)

address_notes = Table(
    "address_notes",
    metadata,
    Column("address", LargeBinary, primary_key=True),
    Column("name", Text, nullable=False),
    Column("note", Text, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("command", Text, nullable=False),
    Column("started_at", Moment, nullable=False, server_default=func.now()),
    Column("ended_at", Moment),
    Column("outcome", Text),  # complete, incomplete, failed or interrupted; null if it never ended
    Column("calls", BigInteger),
    Column("message", Text),
)
