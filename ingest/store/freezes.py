"""What tokens' contracts have said of whether an address is frozen."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from ingest.store.schema import freezes

Answers = Mapping[tuple[bytes, bytes], bool]  # by holder and token


def save_freezes(db: Connection, answers: Answers, block: int) -> None:
    """The chain had reached `block` when they were given."""
    for (holder, token), frozen in sorted(answers.items()):
        row = insert(freezes).values(address=holder, token=token, frozen=frozen, block=block)
        db.execute(row.on_conflict_do_update(constraint=freezes.primary_key, set_=row.excluded))


def load_freezes(db: Connection, holders: Collection[bytes], since_block: int) -> Answers:
    """An older answer is left out, as a freeze may have come or gone since."""
    is_wanted = freezes.c.address.in_(holders), freezes.c.block >= since_block
    rows = db.execute(select(freezes).where(*is_wanted))
    return {(row.address, row.token): row.frozen for row in rows}
