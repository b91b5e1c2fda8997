"""Asks the contracts of USDT and USDC whether a graph's largest holders are frozen."""

from graphgen.query.cases.held_funds import freezable_funds
from graphgen.store.records import StoredGraph
from ingest.address import parse_address
from ingest.fetch.contract_calls import ask_number
from ingest.fetch.source import Source
from ingest.issuers import freezable_tokens
from ingest.store.database import Store
from ingest.store.freezes import save_freezes

MOST_ASKED = 20  # each costs a call


async def ask_about_freezes(store: Store, source: Source, graph: StoredGraph) -> None:
    """Once for each end block. What cannot be asked stays unknown, and the graph stays complete."""
    with store.transaction() as db:
        due = [one for one in freezable_funds(db, graph)[:MOST_ASKED] if one.status == "unknown"]
    tokens, answers = freezable_tokens(store.chain()), {}
    silent = set[bytes]()
    for holder, token in dict.fromkeys(
        (parse_address(one.address), parse_address(one.asset)) for one in due
    ):
        if token not in silent:
            answer = await ask_number(source, token, tokens[token].question, holder)
            if answer in (0, 1):
                answers[holder, token] = bool(answer)
            else:
                silent.add(token)
    with store.transaction() as db:
        save_freezes(db, answers, graph.tip.number)
