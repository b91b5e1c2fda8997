# pragma version ~=0.4.3
# Moves ETH, and logs events, in each way that a decoder can get wrong.

event Transfer:
    sender: indexed(address)
    receiver: indexed(address)
    amount: uint256

event Approval:
    owner: indexed(address)
    spender: indexed(address)
    amount: uint256


@deploy
@payable
def __init__():
    pass


@external
@payable
def forward(to: address):
    raw_call(to, b"", value=msg.value)


@external
@payable
def forward_in_halves(to: address):
    raw_call(to, b"", value=msg.value // 2)
    raw_call(to, b"", value=msg.value // 2)


@external
@payable
def forward_then_revert(to: address):
    raw_call(to, b"", value=msg.value)
    log Transfer(sender=msg.sender, receiver=to, amount=1)
    raise "undone"


@external
@payable
def try_then_refund(other: address, to: address):
    data: Bytes[36] = abi_encode(to, method_id=method_id("forward_then_revert(address)"))
    succeeded: bool = raw_call(other, data, value=msg.value, revert_on_failure=False)
    assert not succeeded
    raw_call(msg.sender, b"", value=msg.value)


@external
@payable
def delegate(implementation: address, to: address):
    data: Bytes[36] = abi_encode(to, method_id=method_id("forward(address)"))
    raw_call(implementation, data, is_delegate_call=True)


@external
@payable
def spawn():
    child: address = create_minimal_proxy_to(self, value=msg.value)


@external
def destroy(heir: address):
    selfdestruct(heir)


@external
def log_transfers(sender: address, receiver: address, amount: uint256, times: uint256):
    log Approval(owner=sender, spender=receiver, amount=amount)
    for _: uint256 in range(times, bound=16):
        log Transfer(sender=sender, receiver=receiver, amount=amount)


@external
def log_oddities(sender: address, receiver: address):
    topic: bytes32 = keccak256("Transfer(address,address,uint256)")
    source: bytes32 = convert(sender, bytes32)
    target: bytes32 = convert(receiver, bytes32)
    huge: bytes32 = convert(max_value(uint256), bytes32)
    raw_log([topic, source, target, huge], b"")  # an NFT
    raw_log([topic], abi_encode(sender, receiver))
    raw_log([topic, source, target], abi_encode(huge, huge))
    raw_log([topic, huge, target], huge)
    raw_log([], b"")
