"""Asks tokens whether a thief may still take them from the wallet."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from graphgen.rules.losses.wallet import Suspicion, WalletHistory
from graphgen.store.assets import Asset
from ingest.address import parse_address, to_hex
from ingest.asset import contract_of, is_nft
from ingest.errors import ProviderError
from ingest.fetch.contract_calls import WORD, ask_number, encode_call
from ingest.fetch.source import Source
from scamgraph.jobs.losses.answer import WalletWarning

MOST_APPROVALS = 20  # each costs a call or two
# Uniswap's contract, which keeps approvals of its own. It has this address on every chain.
PERMIT2 = parse_address("0x000000000022d473030f116ddee9f6b43ac78ba3")


class Approval(NamedTuple):
    spender: bytes
    asset: bytes  # of a collection, any one of its NFTs
    was_used: bool


def possible_approvals(wallet: WalletHistory, found: Sequence[Suspicion]) -> list[Approval]:
    """Those that were used, and then the same spenders' of the other assets that the wallet has."""
    takings = [one for one in reversed(found) if one.spenders]
    called = {one.root.receiver for one in wallet.dealings if one.root and one.is_signed}
    known = {*wallet.market.listed, *called}
    held = [asset for asset in wallet.held_assets if asset and contract_of(asset) in known]
    held.sort(key=lambda asset: contract_of(asset) not in called)
    pairs = [Approval(s, r.asset, True) for one in takings for s in one.spenders for r in one.rows]
    pairs += [Approval(s, asset, False) for asset in held for one in takings for s in one.spenders]
    unique: dict[tuple[bytes, bytes], Approval] = {}
    for one in pairs:
        if one.asset:
            unique.setdefault((one.spender, contract_of(one.asset)), one)
    return list(unique.values())[:MOST_APPROVALS]


async def approval_warnings(
    source: Source | None,
    owner: bytes,
    approvals: Sequence[Approval],
    assets: Mapping[bytes, Asset],
) -> list[WalletWarning]:
    warnings = []
    for one in approvals:
        spender, symbol = to_hex(one.spender), assets[one.asset].symbol
        what = f"the collection of {symbol}" if is_nft(one.asset) else symbol
        is_open = await _is_open(source, owner, one) if source else None
        if is_open:
            said = f"{spender} can still take {what} from the wallet. Revoke that approval."
            warnings.append(WalletWarning("open_approval", spender, said))
        elif is_open is None and one.was_used:
            said = f"It could not be asked whether {spender} can still take {what}. Check that."
            warnings.append(WalletWarning("unknown_approval", spender, said))
    return warnings


async def _is_open(source: Source, owner: bytes, one: Approval) -> bool | None:
    token = contract_of(one.asset)
    question = "isApprovedForAll" if is_nft(one.asset) else "allowance"
    units = await ask_number(source, token, f"{question}(address,address)", owner, one.spender)
    if units != 0 or is_nft(one.asset):
        return None if units is None else units > 0
    with suppress(ProviderError):
        call = encode_call("allowance(address,address,address)", owner, token, one.spender)
        if (answer := await source.call_contract(PERMIT2, call)) is not None:
            units, expiry = (int.from_bytes(answer[at : at + WORD]) for at in (0, WORD))
            return units > 0 and expiry > time.time()
    return None
