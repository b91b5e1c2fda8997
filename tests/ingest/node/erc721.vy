# pragma version ~=0.4.0
"""The transfers and approvals of ERC-721. Anyone can mint."""

event Transfer:
    sender: indexed(address)
    receiver: indexed(address)
    token_id: indexed(uint256)

event ApprovalForAll:
    owner: indexed(address)
    operator: indexed(address)
    approved: bool

ownerOf: public(HashMap[uint256, address])
isApprovedForAll: public(HashMap[address, HashMap[address, bool]])


@external
def mint(receiver: address, token_id: uint256):
    assert self.ownerOf[token_id] == empty(address)
    self.ownerOf[token_id] = receiver
    log Transfer(sender=empty(address), receiver=receiver, token_id=token_id)


@external
def setApprovalForAll(operator: address, approved: bool):
    self.isApprovedForAll[msg.sender][operator] = approved
    log ApprovalForAll(owner=msg.sender, operator=operator, approved=approved)


@external
def transferFrom(sender: address, receiver: address, token_id: uint256):
    assert self.ownerOf[token_id] == sender
    assert msg.sender == sender or self.isApprovedForAll[sender][msg.sender]
    self.ownerOf[token_id] = receiver
    log Transfer(sender=sender, receiver=receiver, token_id=token_id)
