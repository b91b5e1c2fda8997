# pragma version ~=0.4.0
"""Sells whatever it has been approved for, at the price that the buyer sends."""

interface Collection:
    def transferFrom(sender: address, receiver: address, token_id: uint256): nonpayable
    def safeTransferFrom(
        sender: address, receiver: address, token_id: uint256, copies: uint256, data: Bytes[32]
    ): nonpayable


@external
@payable
def buy(collection: Collection, seller: address, token_id: uint256):
    extcall collection.transferFrom(seller, msg.sender, token_id)
    send(seller, msg.value)


@external
@payable
def buy_copies(collection: Collection, seller: address, token_id: uint256, copies: uint256):
    extcall collection.safeTransferFrom(seller, msg.sender, token_id, copies, b"")
    send(seller, msg.value)
