"""What the templates and the scripts are told of a graph. Every total is the summary's."""

from typing import Any

from sqlalchemy import Connection

from graphgen.query.cases.held_funds import freezable_funds
from graphgen.query.cases.links import stated_links
from graphgen.query.legs import count_on_trail
from graphgen.query.nodes import read_nodes
from graphgen.query.outcomes.all_chains import all_chains
from graphgen.query.outcomes.crossings import by_recipient, read_crossings
from graphgen.query.outcomes.summary import MOST_HOLDERS
from graphgen.query.parties import read_parties
from graphgen.query.ranking import read_basis
from graphgen.rules.grounds import MEANINGS
from graphgen.rules.outcomes import OUTCOMES
from graphgen.store.assets import load_assets
from graphgen.store.cases import part_name
from graphgen.store.notes import load_notes
from graphgen.store.records import StoredGraph
from graphgen.store.summary_records import Exit
from ingest.address import parse_address, to_hex
from ingest.chains import chain_with_id
from ingest.store.database import stored_chain
from scamgraph.web.report.lists import LISTS

SERVICES_LISTED = 1_000


def template_fields(db: Connection, graph: StoredGraph) -> dict[str, Any]:
    summary, assets = graph.summary, load_assets(db, graph.assets)
    first_seeds = LISTS["seeds"](db, graph, range(1)).items if summary.seeds == 1 else []
    return {
        "graph": graph,
        "chain": stored_chain(db),
        "only_seed": next(
            iter(read_parties(db, graph, [parse_address(s.address) for s in first_seeds])), None
        ),
        "outcomes": OUTCOMES,
        "problems": [problem.reason for problem in graph.problems[:3]],
        "services": [
            {"index": index, "exit": each, "is_dust": _is_dust(each)}
            for index, each in enumerate(summary.exits[:SERVICES_LISTED])
        ],
        "most_holders": MOST_HOLDERS,
        "onward": by_recipient(read_crossings(db, graph)),
        "followed": [assets[key].symbol for key in graph.assets],
        "on_trail": (sum(summary.by_hop), count_on_trail(db, graph)),
        "case": all_chains(graph, stored_chain(db)),
        "home": _home(graph),
        "freezes": freezable_funds(db, graph),
        "links": stated_links(graph),
        "ranking": read_basis(db, graph),
        "shares_deposits": summary.seeds > 1
        and LISTS["shared_deposits"](db, graph, range(1)).total,
        "has_origins": bool(LISTS["origins"](db, graph, range(1)).total),
    }


def shared_data(db: Connection, graph: StoredGraph) -> dict[str, object]:
    """For the scripts of the file and of the live page alike."""
    notes = load_notes(db)  # of all graphs, so that a report must take only its own
    noted = read_nodes(db, graph, "address = ANY(%s)", [*map(parse_address, notes)])
    return {
        "graph": graph.name,
        "outcomes": OUTCOMES,
        "inferences": {rule.value: said for rule, said in MEANINGS.items() if rule.is_inference},
        "outcome_amounts": graph.summary.outcome_amounts,
        "seeds": graph.summary.seeds,
        "at_seeds": graph.summary.at_seeds,
        # A graph of release 0.3.0 lists no more than this.
        "lists_all_at_seeds": len(graph.summary.at_seeds) != MOST_HOLDERS,
        "notes": {(own := to_hex(node.address)): notes[own] for node in noted},
        "marks": graph.spec.marks,
        "services": [
            {
                "kind": each.stop,
                "owner": each.owner,
                "transfers": sum(total.transfers for total in each.totals),
            }
            for each in graph.summary.exits[:SERVICES_LISTED]
        ],
    }


def _home(graph: StoredGraph) -> dict[str, str] | None:
    if graph.spec.ties.home is None:
        return None
    chain = chain_with_id(graph.spec.ties.home)
    return {"chain": chain.name, "graph": graph.spec.name.removesuffix(part_name("", chain))}


def _is_dust(service: Exit) -> bool:
    """It got less than a dollar, and nothing that has no price."""
    traced = [total.traced_usd for total in service.totals if total.traced != "0"]
    return None not in traced and (service.usd or 0) < 1
