"""Groups of scams that a split keeps together. They accuse nobody, so they may be wide."""

from collections.abc import Iterable, Sequence

import networkx as nx
import polars as pl

from scamgraph.detect.accounts import Accounts
from scamgraph.detect.models.associates import MOST_ACCOUNTS


def join_crews(scams: Accounts, traced: Iterable[Sequence[str]]) -> dict[str, str]:
    """Each scam's crew, which is named after its first member. One that works alone has none.

    `traced` are the crews that a crawl found. A shallow crawl finds few, so scams are also joined
    if one paid the other, or both paid one address that is no service.
    """
    addresses = scams.addresses
    links = scams.links.filter(~pl.col("service"), pl.len().over("address") <= MOST_ACCOUNTS)
    network: nx.Graph[str] = nx.Graph()
    network.add_edges_from(
        (addresses[row], payee) for row, payee in links["account", "address"].rows()
    )
    network.add_edges_from((crew[0], member) for crew in traced for member in crew)
    known = {*addresses}
    crews = (group & known for group in nx.connected_components(network))
    return {member: min(crew) for crew in crews if len(crew) > 1 for member in crew}
