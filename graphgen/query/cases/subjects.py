"""Whom a letter is about, from what the user typed."""

import difflib
import logging
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection

from graphgen.query.cases.first_gas import FirstGas, exchange_of, read_first_gas
from graphgen.query.cases.held_funds import (
    LEAST_FREEZABLE,
    HeldFunds,
    freezable_funds,
    funds_held_by,
)
from graphgen.query.nodes import find_node, read_nodes
from graphgen.query.open_case import CaseGraph, OpenCase
from graphgen.query.outcomes.summary import service_of
from graphgen.store.records import Node, StoredGraph
from ingest.address import parse_address, to_hex
from ingest.errors import InputError
from ingest.issuers import issuer_named

log = logging.getLogger(__name__)

_LEFT_OUT = "This leaves out what concerns %s on %s. Write that letter with --chain %s."


class Subject(NamedTuple):
    stop: str  # or "holder", or "issuer"
    owner: str
    address: str | None  # None for a service as a whole, and for an issuer
    nodes: list[Node]
    held: list[HeldFunds]
    first_gas: list[FirstGas]


def find_subjects(case: OpenCase, typed: str) -> list[tuple[CaseGraph, Subject]]:
    """A service is asked about every chain at once. A freeze is of one: the named graph's first."""
    found, failure = [], None
    for member in sorted(case.members, key=lambda member: member is not case.asked):
        try:
            found.append((member, _find_subject(member.db, member.graph, typed)))
        except InputError as error:
            failure = failure or error
    if failure and not found:
        raise failure
    main = found[0][1]
    for member, one in found[1:]:
        if one.held or main.held:
            log.warning(_LEFT_OUT, one.owner, member.chain.name, member.chain.name)
    others = [(member, one) for member, one in found[1:] if not (one.held or main.held)]
    return [
        found[0],
        *((m, one) for m, one in others if one.owner.casefold() == main.owner.casefold()),
    ]


def _find_subject(db: Connection, graph: StoredGraph, typed: str) -> Subject:
    """An exchange's wallet stands for the exchange, whose deposit addresses are swept into it."""
    exits = read_nodes(db, graph, "role = 'exit' AND stop <> 'innocent'")
    # One owner may have stops of several kinds, such as an exchange and a marked service.
    by_owner = defaultdict(list)
    for node in sorted(exits, key=lambda node: service_of(node)[0] != "exchange"):
        by_owner[service_of(node)[1].casefold()].append(node)
    wanted = typed.strip().casefold()
    # An issuer may also be a service on the trail. A freeze is the more urgent.
    if issuer := issuer_named(wanted):
        if held := [one for one in freezable_funds(db, graph) if one.issuer == issuer]:
            holders = [parse_address(one.address) for one in held]
            nodes = read_nodes(db, graph, "address = ANY(%s)", holders)
            return Subject("issuer", issuer, None, nodes, held, [])
        if wanted not in by_owner:
            raise InputError(
                f"In the graph {graph.name}, no holder has ${LEAST_FREEZABLE} or more that "
                f"{issuer} can freeze."
            )
    funded = [(owner, one) for one in read_first_gas(db, graph) if (owner := exchange_of(one))]
    if wanted.startswith("0x") and wanted not in by_owner:
        address = parse_address(typed)
        found = next((node for node in exits if node.address == address), None)
        paid = (o for o, one in funded if one.payment and one.payment.payer == to_hex(address))
        if found and found.stop != "exchange":
            return Subject(*service_of(found), to_hex(address), [found], [], [])
        if not (name := service_of(found)[1] if found else next(paid, None)):
            return _holder(db, graph, address)
        wanted = name.casefold()
    own = [(owner, one) for owner, one in funded if owner.casefold() == wanted]
    if not (nodes := by_owner.get(wanted, [])) and not own:
        hint = _owners_like(graph, wanted, (owner for owner, _ in funded))
        raise InputError(f"The graph {graph.name} reaches no service {typed[:80]!r}.{hint}")
    stop, owner = service_of(nodes[0]) if nodes else ("exchange", own[0][0])
    return Subject(stop, owner, None, nodes, [], [one for _, one in own])


def _holder(db: Connection, graph: StoredGraph, address: bytes) -> Subject:
    node, name = find_node(db, graph, address), to_hex(address)
    if node is None:
        raise InputError(f"{name} is not in the graph {graph.name}.")
    if not (held := funds_held_by(db, graph, address)):
        raise InputError(
            f"{name} is no service or deposit address in the graph {graph.name}, and holds none "
            "of its money."
        )
    return Subject("holder", name, name, [node], held, [])


def _owners_like(graph: StoredGraph, wanted: str, funders: Iterable[str]) -> str:
    reached = (each.owner for each in graph.summary.exits if each.stop != "innocent")
    owners = {owner.casefold(): owner for owner in (*reached, *funders)}
    near = [o for o in owners if wanted in o] or difflib.get_close_matches(wanted, owners)
    choices = ", ".join(owners[each] for each in (near or [*owners])[:5])
    return f" Try {choices}." if choices else ""
