"""The tables of labels. A change here needs a migration."""

from sqlalchemy import Column, Date, ForeignKey, Index, LargeBinary, Table, Text

from ingest.store.schema import Moment, metadata

label_lists = Table(
    "label_lists",
    metadata,
    Column("list", Text, primary_key=True),  # a public file, a user's file, or a service
    Column("source", Text, nullable=False),  # who maintains it
    Column("copy_of", Text),  # the source whose vote it is, if not its own
    Column("synced_at", Moment),  # the last success
    Column("error", Text),  # why the last try failed, if it did
    Column("absent_at", Moment),  # when the mirror was last found to lack it
)

labels = Table(
    "labels",
    metadata,
    Column("list", Text, ForeignKey(label_lists.c.list, ondelete="CASCADE"), primary_key=True),
    Column("address", LargeBinary, primary_key=True),
    Column("category", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("listed_on", Date),  # as the list states it
    Column("first_seen", Moment, nullable=False),
    Index("labels_by_address", "address"),
)

label_checks = Table(
    "label_checks",
    metadata,
    Column("service", Text, primary_key=True),
    Column("address", LargeBinary, primary_key=True),
    Column("checked_at", Moment, nullable=False),
)
