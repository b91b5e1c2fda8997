"""Puts the moves of many accounts in one order, in which money is sent before it is received."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

from graphgen.rules.taint.account import Account
from graphgen.rules.taint.moves import Move
from graphgen.rules.taint.packing import PackedMoves, unpack

Turn = tuple[Account, Move]
_ONLY_SENDS, _BOTH, _ONLY_RECEIVES = range(3)


def schedule(accounts: Iterable[Account]) -> Iterator[Turn]:
    """Each account's moves keep their own order.

    Receipts in a row are put off until the last of them, which is faster. Not so a seed's or a busy
    account's, since others can tell when those have come: by a refund, or by its being a hub.
    """
    turns: dict[int, list[Turn]] = {}  # by moment: a block's three phases follow each other
    moments: list[int] = []
    parts: list[tuple[int, int, Account, bytes]] = []

    def add_turns(moment: int, own: list[Turn]) -> None:
        if (together := turns.setdefault(moment, own)) is own:
            heapq.heappush(moments, moment)
        else:
            together += own

    def add(account: Account, moves: Sequence[Move]) -> None:
        can_wait = not (account.history.may_be_hub or account.seed)
        earlier, last = None, len(moves) - 1
        put_off: list[Turn] = []
        for place, move in enumerate(moves):
            block = move.block
            if block == earlier or (place < last and moves[place + 1].block == block):
                phase = _BOTH
            else:
                phase = _ONLY_RECEIVES if not move.sent else _BOTH if move.received else _ONLY_SENDS
            if phase == _ONLY_RECEIVES and can_wait and not move.signed:
                put_off.append((account, move))
            else:
                if put_off:
                    add_turns(3 * put_off[-1][1].block + _ONLY_RECEIVES, put_off)
                    put_off = []
                add_turns(3 * block + phase, [(account, move)])
            earlier = block
        if put_off:
            add_turns(3 * put_off[-1][1].block + _ONLY_RECEIVES, put_off)

    for place, account in enumerate(accounts):
        if isinstance(moves := account.history.moves, PackedMoves):
            parts += [(first, place, account, part) for first, part in moves.parts]
        else:
            add(account, list(moves))
    parts.sort(key=itemgetter(0, 1), reverse=True)
    while moments or parts:
        if parts and (not moments or 3 * parts[-1][0] <= moments[0]):
            *_, account, part = parts.pop()
            if not account.is_closed:
                add(account, unpack(part))
            continue
        together = turns.pop(moment := heapq.heappop(moments))
        yield from _senders_first(together) if moment % 3 == _BOTH else together


def _senders_first(turns: list[Turn]) -> Iterator[Turn]:
    """Where two accounts wait for each other, one goes ahead, and takes its receipt late."""
    queues: defaultdict[bytes, deque[Turn]] = defaultdict(deque)
    for turn in turns:
        queues[turn[0].address].append(turn)
    unsent: defaultdict[bytes, dict[bytes, None]] = defaultdict(dict)  # senders, by transaction
    for account, move in turns:
        if move.sent:
            unsent[move.sent[0].tx_hash][account.address] = None
    for first in queues:
        awaited: dict[bytes, bytes | None] = {first: None}  # a stack: who must send what
        while awaited:
            address, tx_hash = next(reversed(awaited.items()))
            queue = queues[address]
            if not queue or (tx_hash and address not in unsent[tx_hash]):
                awaited.popitem()
                continue
            move = queue[0][1]
            senders = unsent.get(move.received[0].tx_hash, {}) if move.received else {}
            # One who only receives may be paid by way of contracts that are not followed.
            payers = (row.sender for row in move.received) if move.sent else reversed(senders)
            if payer := next(
                (one for one in payers if one in senders and one not in awaited), None
            ):
                awaited[payer] = move.received[0].tx_hash
                continue
            if move.sent:
                unsent[move.sent[0].tx_hash].pop(address, None)
            yield queue.popleft()
