"""A key's daily quota and its next free moment, shared by every process on the database."""

from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from sqlalchemy import text

from ingest.store.database import Store

# A day ends at midnight UTC, unless the provider has said when.
_TODAY = """
INSERT INTO allowances AS held VALUES (:account, current_date, 0, now())
ON CONFLICT (account) DO UPDATE SET
    day = current_date,
    used = CASE WHEN coalesce(held.resets_at > now(), held.day = current_date)
                THEN held.used ELSE 0 END,
    resets_at = CASE WHEN held.resets_at > now() THEN held.resets_at END
RETURNING used, plan, resets_at
"""
_STATED = """
UPDATE allowances SET resets_at = :resets_at, plan = coalesce(:plan, plan),
                      used = coalesce(:used, used)
WHERE account = :account
"""
_ADD = "UPDATE allowances SET used = greatest(used + :calls, 0) WHERE account = :account"
_NEXT_SLOT = """
INSERT INTO allowances AS held
VALUES (:account, current_date, 0, clock_timestamp() + make_interval(secs => :seconds))
ON CONFLICT (account) DO UPDATE
SET next_slot = greatest(held.next_slot, clock_timestamp()) + make_interval(secs => :seconds)
RETURNING extract(epoch FROM next_slot - clock_timestamp())::float - :seconds
"""


class Day(NamedTuple):
    """Where a key stands in its quota's day."""

    used: int
    plan: int | None  # calls a day, where the provider has stated them
    resets_at: datetime | None


def next_reset() -> datetime:
    """The end of the UTC day."""
    return datetime.combine(datetime.now(UTC).date() + timedelta(days=1), time(), UTC)


def today(store: Store, account: str) -> Day:
    with store.transaction() as db:
        return Day(*db.execute(text(_TODAY), {"account": account}).one())


def record_stated(
    store: Store, account: str, resets_at: datetime, plan: int | None, used: int | None
) -> None:
    """What the provider says of the key's day. None leaves a figure as it is."""
    with store.transaction() as db:
        db.execute(text(_TODAY), {"account": account})
        stated = {"account": account, "resets_at": resets_at, "plan": plan, "used": used}
        db.execute(text(_STATED), stated)


def lease_calls(store: Store, account: str, wanted: int, daily_limit: int) -> int:
    """Takes up to `wanted` calls out of today's quota, and says how many it got."""
    with store.transaction() as db:
        used = db.scalar(text(_TODAY), {"account": account})
        granted = max(min(wanted, daily_limit - int(used)), 0)
        db.execute(text(_ADD), {"account": account, "calls": granted})
    return granted


def return_calls(store: Store, account: str, unused: int) -> None:
    with store.transaction() as db:
        db.execute(text(_ADD), {"account": account, "calls": -unused})


def reserve_slot(store: Store, account: str, seconds: float) -> float:
    """Books the next `seconds` of the key's time, and says how long until they begin."""
    with store.transaction() as db:
        db.execute(text("SET LOCAL synchronous_commit = off"))
        return float(db.scalar(text(_NEXT_SLOT), {"account": account, "seconds": seconds}))
