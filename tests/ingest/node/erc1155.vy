# pragma version ~=0.4.0
"""The transfers and approvals of ERC-1155. Anyone can mint."""

event TransferSingle:
    operator: indexed(address)
    sender: indexed(address)
    receiver: indexed(address)
    token_id: uint256
    copies: uint256

event TransferBatch:
    operator: indexed(address)
    sender: indexed(address)
    receiver: indexed(address)
    ids: DynArray[uint256, 8]
    copies: DynArray[uint256, 8]

balanceOf: public(HashMap[address, HashMap[uint256, uint256]])
isApprovedForAll: public(HashMap[address, HashMap[address, bool]])


@external
def mint(receiver: address, token_id: uint256, copies: uint256):
    self.balanceOf[receiver][token_id] += copies
    log TransferSingle(
        operator=msg.sender, sender=empty(address), receiver=receiver, token_id=token_id, copies=copies
    )


@external
def setApprovalForAll(operator: address, approved: bool):
    self.isApprovedForAll[msg.sender][operator] = approved


@external
def safeTransferFrom(
    sender: address, receiver: address, token_id: uint256, copies: uint256, data: Bytes[32]
):
    self._move(sender, receiver, token_id, copies)
    log TransferSingle(
        operator=msg.sender, sender=sender, receiver=receiver, token_id=token_id, copies=copies
    )


@external
def safeBatchTransferFrom(
    sender: address,
    receiver: address,
    ids: DynArray[uint256, 8],
    copies: DynArray[uint256, 8],
    data: Bytes[32],
):
    for place: uint256 in range(len(ids), bound=8):
        self._move(sender, receiver, ids[place], copies[place])
    log TransferBatch(operator=msg.sender, sender=sender, receiver=receiver, ids=ids, copies=copies)


@internal
def _move(sender: address, receiver: address, token_id: uint256, copies: uint256):
    assert msg.sender == sender or self.isApprovedForAll[sender][msg.sender]
    self.balanceOf[sender][token_id] -= copies
    self.balanceOf[receiver][token_id] += copies
