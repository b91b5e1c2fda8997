# pragma version ~=0.4.3
# A token that sells itself for ETH at a fixed rate, keeps deposits, and sends to many at once.

event Transfer:
    sender: indexed(address)
    receiver: indexed(address)
    amount: uint256

RATE: constant(uint256) = 1000

balanceOf: public(HashMap[address, uint256])
deposits: HashMap[address, uint256]


@deploy
@payable
def __init__():
    self.balanceOf[self] = 10**30


@external
def transfer(receiver: address, amount: uint256):
    self._move(msg.sender, receiver, amount)


@external
@payable
def buy():
    self._move(self, msg.sender, msg.value * RATE)


@external
def sell(amount: uint256):
    self._move(msg.sender, self, amount)
    send(msg.sender, amount // RATE)


@external
@payable
def deposit():
    self.deposits[msg.sender] += msg.value


@external
def withdraw():
    amount: uint256 = self.deposits[msg.sender]
    self.deposits[msg.sender] = 0
    send(msg.sender, amount)


@external
@payable
def multisend(one: address, other: address):
    send(one, msg.value // 2)
    send(other, msg.value // 2)


@internal
def _move(sender: address, receiver: address, amount: uint256):
    self.balanceOf[sender] -= amount
    self.balanceOf[receiver] += amount
    log Transfer(sender=sender, receiver=receiver, amount=amount)
