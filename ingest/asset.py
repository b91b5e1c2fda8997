"""An asset's key: nothing for the coin, a token's contract, or an NFT's contract and then its ID.

Whatever sums, compares or stores by asset thus keeps two NFTs of one collection apart.
"""

from decimal import Context

from ingest.address import to_hex

EXACT = Context(prec=200)  # in which no amount, or sum of amounts, is rounded
_CONTRACT_SIZE, _ID_SIZE = 20, 32


def nft_key(collection: bytes, token_id: int) -> bytes:
    return collection + token_id.to_bytes(_ID_SIZE)


def is_nft(asset: bytes) -> bool:
    return len(asset) > _CONTRACT_SIZE


def contract_of(asset: bytes) -> bytes:
    return asset[:_CONTRACT_SIZE]


def token_id_of(asset: bytes) -> int | None:
    return int.from_bytes(asset[_CONTRACT_SIZE:]) if is_nft(asset) else None


def asset_text(asset: bytes) -> str:
    """A token's address or, of an NFT, ADDRESS:ID."""
    contract = to_hex(contract_of(asset))
    return f"{contract}:{token_id_of(asset)}" if is_nft(asset) else contract


def is_nft_text(text: str) -> bool:
    return text.startswith("0x") and ":" in text
