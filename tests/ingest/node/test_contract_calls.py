"""Freezes, approvals and ENS names, asked of real contracts."""

import json

import pytest
from eth_utils import keccak

from ingest.address import to_hex
from ingest.errors import InputError
from ingest.fetch.ens import REGISTRY, UNIVERSAL_RESOLVER
from scamgraph import Workspace
from tests.graphgen.value_rules import DOLLAR, USDC, USDT
from tests.ingest.node.anvil import calldata
from tests.support.world import run

FOO_ETH = "0xde9b09fd7c5f901e23a3f19fecc54828e9c848539801e86591bd9801b019f84f"  # from EIP-137
TOKEN = """
event Transfer:
    sender: indexed(address)
    receiver: indexed(address)
    amount: uint256

balanceOf: public(HashMap[address, uint256])
allowance: public(HashMap[address, HashMap[address, uint256]])
{question}: public(HashMap[address, bool])

@external
def mint(to: address, amount: uint256):
    self.balanceOf[to] += amount
    log Transfer(sender=empty(address), receiver=to, amount=amount)

@external
def transfer(to: address, amount: uint256):
    assert not self.{question}[msg.sender]
    self.balanceOf[msg.sender] -= amount
    self.balanceOf[to] += amount
    log Transfer(sender=msg.sender, receiver=to, amount=amount)

@external
def approve(spender: address, amount: uint256):
    self.allowance[msg.sender][spender] = amount

@external
def transferFrom(owner: address, to: address, amount: uint256):
    self.allowance[owner][msg.sender] -= amount
    self.balanceOf[owner] -= amount
    self.balanceOf[to] += amount
    log Transfer(sender=owner, receiver=to, amount=amount)

@external
def freeze(holder: address, frozen: bool):
    self.{question}[holder] = frozen
"""
NAMES = """
addr: public(HashMap[bytes32, address])

@external
def point(node: bytes32, to: address):
    self.addr[node] = to

@external
@view
def resolver(node: bytes32) -> address:
    assert self.addr[node] != empty(address)
    return self

@external
@view
def resolve(name: Bytes[100], data: Bytes[36]) -> (Bytes[32], address):
    assert keccak256(name) == {wire_name}
    return abi_encode(self.addr[extract32(data, 4)]), self
"""


def install(anvil, source, at):
    made = anvil.deploy(anvil.accounts[0], source)
    anvil.call("anvil_setCode", to_hex(at), anvil.call("eth_getCode", made, "latest"))

    def send(sender, *call):
        anvil.send(sender, to_hex(at), data=calldata(*call))
        anvil.mine()

    return send


@pytest.mark.parametrize(
    ("token", "question", "issuer"),
    [(USDT, "isBlackListed", "Tether"), (USDC, "isBlacklisted", "Circle")],
    ids=["USDT", "USDC"],
)
def test_the_answer_follows_the_blacklist(anvil, database_url, tmp_path, token, question, issuer):
    owner, victim, seed, one, other = anvil.accounts[:5]
    send = install(anvil, TOKEN.format(question=question), token)
    send(owner, "mint(address,uint256)", victim, 9_000 * DOLLAR)
    send(victim, "transfer(address,uint256)", seed, 9_000 * DOLLAR)
    send(seed, "transfer(address,uint256)", one, 5_000 * DOLLAR)
    send(seed, "transfer(address,uint256)", other, 4_000 * DOLLAR)
    with Workspace(database_url=database_url, rpc=anvil.url, no_sync=True) as workspace:

        def refreshed():
            workspace.refresh()
            return [(each.address, each.status) for each in workspace.graph().freezes()]

        workspace.crawl([seed])
        assert refreshed() == [(one, "not_frozen"), (other, "not_frozen")]
        send(owner, "freeze(address,bool)", one, 1)
        send(one, "transfer(address,uint256)", victim, DOLLAR)  # which the token refuses
        assert refreshed() == [(one, "frozen"), (other, "not_frozen")]
        assert workspace.graph().freezes()[0].amount == "5000"
        workspace.graph().evidence(issuer, tmp_path / "out")
        held = json.loads((tmp_path / "out/manifest.json").read_text())["held"]
        assert [each["status"] for each in held] == ["frozen", "not_frozen"]
        send(owner, "freeze(address,bool)", one, 0)
        assert refreshed() == [(one, "not_frozen"), (other, "not_frozen")]


def test_an_approval_is_open_until_it_is_revoked(anvil, database_url):
    owner, victim, thief = anvil.accounts[:3]
    send = install(anvil, TOKEN.format(question="isBlackListed"), USDT)
    send(owner, "mint(address,uint256)", victim, 9_000 * DOLLAR)
    send(victim, "approve(address,uint256)", thief, 9_000 * DOLLAR)
    send(thief, "transferFrom(address,address,uint256)", victim, thief, 4_000 * DOLLAR)
    with Workspace(database_url=database_url, rpc=anvil.url, no_sync=True) as workspace:
        found = workspace.losses(victim)
        (loss,) = found.losses
        assert (found.complete, loss.certainty, loss.thief) == (True, "likely", thief)
        assert [(each.kind, each.address) for each in found.warnings] == [("open_approval", thief)]
        assert workspace.crawl(found.seeds).freezes()[0].amount == "4000"
        send(victim, "approve(address,uint256)", thief, 0)
        assert workspace.losses(victim).warnings == []


@pytest.mark.parametrize("contract", [UNIVERSAL_RESOLVER, REGISTRY], ids=to_hex)
def test_a_name_stands_for_its_address(anvil, database_url, contract):
    owner, thief, mule = anvil.accounts[:3]
    wire_name = to_hex(keccak(b"\x03foo\x03eth\0"))
    send = install(anvil, NAMES.format(wire_name=wire_name), contract)
    send(owner, "point(bytes32,address)", FOO_ETH, thief)
    anvil.send(thief, mule, 10**18)
    anvil.mine()
    with Workspace(database_url=database_url, rpc=anvil.url, no_sync=True) as workspace:
        assert workspace.crawl("Foo.ETH").nodes().filter(role="seed")["address"][0] == thief
        assert workspace.path("foo.eth", mule).answer == "traced"
        for name, why in [("nobody.eth", "gives no address"), ("f\u043eo.eth", "plain letters")]:
            with pytest.raises(InputError, match=f"is an ENS name, but .*{why}"):
                workspace.show(name)
    with (
        Workspace(database_url=database_url, offline=True) as workspace,
        pytest.raises(InputError, match="is an ENS name, but this run is offline"),
    ):
        workspace.screen(", ".join([*anvil.accounts, "foo.eth"]))
    if contract == REGISTRY:
        settings = {"SCAMGRAPH_DATABASE_URL": database_url, "ETH_RPC_URL": anvil.url}
        assert f"foo.eth is {thief}" in run("note", "foo.eth", "Ours", **settings).stderr
