"""Fills a graph's slots for controls: with the likes of given accounts, and with recent ones."""

from collections.abc import Callable, Sequence
from itertools import chain, compress, repeat

import numpy as np

from graphgen.store.control_slots import NOBODY, Filled, Slot
from scamgraph.detect.accounts import LEAST_PAYMENTS
from scamgraph.detect.arrays import Array
from scamgraph.detect.ledger import DAY, HOUR, Ledger
from scamgraph.detect.matching import (
    CLOSE,
    START_UNIT,
    UNMATCHED,
    distance,
    is_alike,
    match,
    profile,
)
from scamgraph.jobs.candidates import Candidates, Histories, Wish

# A round tries one account for each open slot, up to a limit. A search ends after so many rounds
# or tries, or once three rounds in a row have together filled less than this share of their tries.
MOST_ROUNDS, A_ROUND, LEAST_GAIN = 16, 150, 0.033
TRIES_A_SLOT, SPARE_TRIES = 1.25, 400
MOST_ROWS = 1_000  # of a candidate's history, unless an account to be matched is busier
SLOTS_A_BLOCK = 2


class ControlSearch:
    def __init__(
        self, candidates: Candidates, random: np.random.Generator, tell: Callable[[str], None]
    ) -> None:
        self._candidates, self._random, self._tell = candidates, random, tell

    async def like(self, peers: Histories, slots: Sequence[Slot], spare: Histories) -> Filled:
        """Fills each slot with an account like its peer: a `spare` one, or else a new one."""
        row_of = {address: row for row, address in enumerate(peers.addresses)}
        owners = np.array([row_of[slot.peer] for slot in slots], np.int64)
        reused = match(profiles(peers.payments)[owners], profiles(spare.payments))
        filled, is_open = _filled(slots, reused, spare.addresses), reused == UNMATCHED
        slots, owners, chosen = [*compress(slots, is_open)], owners[is_open], reused[is_open]
        wanted = profiles(peers.payments)[owners]
        found, offered, left = list[bytes](), wanted[:0], list[int]()
        while True:
            alike, close = _fits(wanted, offered, chosen)
            self._candidates.praise({found[row] for row in chosen[alike]})
            still_open = int((~close).sum() + (~alike).sum() + 1) // 2  # a far match is half a one
            if not self._goes_on(left, still_open, "Matching controls"):
                break
            lacking, far = (self._random.permutation(owners[s]) for s in (~alike, alike & ~close))
            wanting = np.resize([*lacking, *far], _tries(left)[-1])
            most_rows = max(MOST_ROWS, 4 * int(peers.payments.count[wanting].max()))
            wishes = self._wishes(peers.payments, wanting)
            if len(left) > 1:  # whoever has no match yet may have none in its own time
                ever = wishes[: len(lacking) : 2]
                wishes[: len(lacking) : 2] = [w._replace(first=0, last=np.inf) for w in ever]
            drawn = await self._candidates.draw(wishes, most_rows)
            found += drawn.addresses
            offered = np.vstack([offered, profiles(drawn.payments)])
            chosen = match(wanted, offered)
        return filled | _filled(slots, chosen, found)

    async def recent(self, since: float, slots: Sequence[Slot], spare: Histories) -> Filled:
        """Accounts of any size that were mostly active after `since`, and most of all lately."""
        end = self._candidates.end_time
        found, left = _active_after(spare, since), list[int]()
        while self._goes_on(left, len(slots) - len(found), "Drawing recent controls"):
            blocks = _tries(left)[-1] // SLOTS_A_BLOCK
            # Evenly by the logarithm of their age, from an hour to the whole time.
            ages = HOUR * ((end - since) / HOUR) ** self._random.random(blocks)
            wishes = [
                Wish(
                    max(end - 4 * age - 7 * DAY, since),
                    end - age / 4 + DAY,
                    end - age,
                    MOST_ROWS,
                    MOST_ROWS,
                )
                for age in ages.repeat(SLOTS_A_BLOCK)
            ]
            found += _active_after(
                await self._candidates.draw(wishes, MOST_ROWS, blocks_first=True), since
            )
        return dict(zip(slots, chain(found, repeat(NOBODY)), strict=False))

    def _goes_on(self, left: list[int], open_slots: int, stage: str) -> bool:
        """Whether to try another round. Adds to `left`, the open slots before each round."""
        left.append(open_slots)
        self._tell(f"{stage}, round {len(left)}: {max(open_slots, 0):,} to find")
        is_spent = (
            len(left) > MOST_ROUNDS
            or sum(_tries(left)[:-1]) >= TRIES_A_SLOT * left[0] + SPARE_TRIES
            or (len(left) > 3 and left[-4] - open_slots < LEAST_GAIN * sum(_tries(left)[-4:-1]))
        )
        return open_slots > 0 and not is_spent and not self._candidates.problem

    def _wishes(self, peers: Ledger, wanting: Array) -> list[Wish]:
        times, count = peers["time"], peers.count[wanting]
        # Squaring favours a peer's early blocks, where those who began with it are found.
        rows = (self._random.random(len(wanting)) ** 2 * count).astype(np.int64)
        starts, moments = times[peers.start[wanting]], times[peers.start[wanting] + rows]
        return [
            Wish(start - START_UNIT, max(start + START_UNIT, moment + 1), moment, sent, 2 * size)
            for start, moment, sent, size in zip(
                starts, moments, peers.sent.count[wanting], count, strict=True
            )
        ]


def profiles(payments: Ledger) -> Array:
    started, sent_first = (payments.first(payments[name]) for name in ("time", "outgoing"))
    return profile(started, payments.count, sent_first, payments.sent.count > 0)


def _filled(slots: Sequence[Slot], rows: Array, addresses: Sequence[bytes]) -> Filled:
    pairs = zip(slots, rows, strict=True)
    return {slot: NOBODY if row == UNMATCHED else addresses[row] for slot, row in pairs}


def _tries(left: list[int]) -> list[int]:
    """For each round, by its open slots. The last few slots get several tries a round, so that they
    do not take many rounds. Many slots take several rounds, so that the search can learn."""
    most = max(A_ROUND, left[0] // 8)
    return [min(max(slots, min(4 * slots, 32)), most) for slots in left]


def _fits(wanted: Array, offered: Array, chosen: Array) -> tuple[Array, Array]:
    """Which slots have a match of their sort and size, and which of those are close in time."""
    alike, close = chosen != UNMATCHED, chosen != UNMATCHED
    pairs = wanted[alike], offered[chosen[alike]]
    alike[close] = is_alike(*pairs)
    close[close] = distance(*pairs) <= CLOSE
    return alike, alike & close


def _active_after(accounts: Histories, since: float) -> list[bytes]:
    paid = accounts.payments
    fits = (paid.median(paid["time"]) > since) & (paid.count >= LEAST_PAYMENTS)
    return [address for address, fit in zip(accounts.addresses, fits, strict=True) if fit]
