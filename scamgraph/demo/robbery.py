"""The made-up chain of the first tutorial: one wallet that is robbed twice."""

import random

from msgspec.structs import replace

from ingest.chains import MAINNET
from ingest.fetch.contract_calls import encode_call
from ingest.issuers import freezable_tokens
from ingest.transfer import Kind, Transfer
from scamgraph.demo.chain import ETHER, USDT, MadeUpChain

_DOLLAR, _CALL_GAS = 10**6, 60_000
_HOUR, _DAY = 300, 7_200


def make_robbery() -> MadeUpChain:
    """The victim is its only user."""
    return _Robbery().happen()


class _Robbery:
    def __init__(self) -> None:
        self._random, self._block = random.Random(24), 0
        self._chain = MadeUpChain(tokens={USDT.address: USDT})

    def happen(self) -> MadeUpChain:
        chain = self._chain
        victim, landlord, acorn, birch, forger, drainer, runner = self._addresses(7)
        maker, thief, mule, deposit, hoard = self._addresses(5)
        double = landlord[:2] + self._random.randbytes(16) + landlord[-2:]
        chain.services = {
            acorn: ("exchange", "Acorn"),
            birch: ("exchange", "Birch"),
        }
        chain.users, chain.listed_scams, chain.contracts = [victim], [maker], {drainer}

        self._pay(acorn, victim, ETHER)
        self._send(acorn, victim, 40_000)
        self._send(victim, landlord, 1_500, after=_DAY)
        self._call(forger, USDT.address, (victim, double, 0))  # the bait
        self._send(victim, double, 1_500, after=30 * _DAY)

        self._pay(birch, thief, ETHER // 20, after=_DAY)
        self._call(victim, USDT.address, after=_DAY)  # the approval
        self._call(runner, drainer, (victim, maker, 6_000), (victim, thief, 24_000), after=2)
        self._pay(thief, mule, ETHER // 100)
        self._send(thief, mule, 24_000)
        self._send(mule, deposit, 9_000)
        self._send(deposit, acorn, 9_000)
        self._send(mule, hoard, 15_000)

        frozen = freezable_tokens(MAINNET)[USDT.address].question
        chain.answers = {
            encode_call("allowance(address,address)", victim, drainer): 2**256 - 1,
            encode_call(frozen, maker): 1,
        }
        chain.head = self._block + _DAY
        return chain

    def _pay(self, sender: bytes, receiver: bytes, wei: int, after: int = _HOUR) -> Transfer:
        self._block += after
        return self._chain.pay(self._block, self._random.randbytes(32), sender, receiver, wei)

    def _send(self, sender: bytes, receiver: bytes, dollars: int, after: int = _HOUR) -> None:
        self._call(sender, USDT.address, (sender, receiver, dollars), after=after)

    def _call(
        self, signer: bytes, contract: bytes, *moves: tuple[bytes, bytes, int], after: int = _HOUR
    ) -> None:
        """Each move is of USDT."""
        call = replace(self._pay(signer, contract, 0, after), gas_used=_CALL_GAS, has_calldata=True)
        self._chain.transfers[-1] = call
        place = call.block, call.timestamp, call.tx_hash, Kind.TOKEN
        self._chain.transfers += [
            Transfer(*place, sender, receiver, USDT.address, usd * _DOLLAR, tx_index=call.tx_index)
            for sender, receiver, usd in moves
        ]

    def _addresses(self, number: int) -> list[bytes]:
        return [self._random.randbytes(20) for _ in range(number)]
