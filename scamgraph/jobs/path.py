"""`path`: how money went from one address to another, and that answer in words."""

from graphgen.query.open_case import on_trails_elsewhere, open_case
from graphgen.query.paths.path import MoneyPath, UnstoredError, find_path, find_path_across
from graphgen.query.paths.path_search import MOST_ADDRESSES, MOST_TRANSFERS
from graphgen.store.graphs import list_graphs, require_graph
from ingest.address import to_hex
from ingest.errors import InputError
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.ens import resolve_address
from scamgraph.words import count


def read_path(context: JobContext, source: str, target: str, graph: str | None) -> MoneyPath:
    ends = resolve_address(context, source), resolve_address(context, target)
    with context.store.transaction() as db:
        graphs = list_graphs(db) if graph is None else [require_graph(db, graph)]
    for one in (one for one in graphs if one.case.parts or one.spec.ties.home is not None):
        with open_case(context.store, one.name) as case:
            if ends[0] != ends[1] and (found := find_path_across(case, *ends)):
                return found
    try:
        with context.store.transaction(snapshot=True) as db:
            return find_path(db, *ends, graph)
    except UnstoredError as error:
        for other, _ in on_trails_elsewhere(context.store, error.address, graph):
            raise InputError(
                f"No traced value was found to go the whole way, and {to_hex(error.address)} is "
                f"known only on {other.chain().name}. Other paths are searched on one --chain."
            ) from None
        raise


def explain_path(found: MoneyPath) -> str:
    match found.answer:
        case "traced":
            began = f" It began with the theft {found.theft.tx_hash}." if found.theft else ""
            dust = " On one leg it is only dust." if found.has_dust else ""
            return f"Traced value went the whole way, in the graph {found.graph}.{dust}{began}"
        case "untraced":
            dust = " One of them is dust, which anyone can send." if found.has_dust else ""
            return (
                "These transfers follow one another, but no traced value was found to go the "
                f"whole way. That does not show that it is the same money.{dust}"
            )
        case "none":
            return (
                f"There is no path up to block {found.block:,}, other than through a service or "
                "an address that is marked as an end, or in a token that is on no list. That is "
                "certain: every address that could be on one is read whole."
            )
        case "unread":
            more = ", …" if found.unread_count > len(found.unread) else ""
            return (
                "No path was found in the store, but that is not certain. One could lead through "
                f"{count(found.unread_count, 'address')} that the store lacks part of, or that "
                f"had too many transfers to search: {', '.join(found.unread)}{more}."
            )
    return (
        f"No path was found within {MOST_ADDRESSES:,} addresses and {MOST_TRANSFERS:,} transfers, "
        "where the search stops. There may be one. Try an address that lies between the two."
    )
