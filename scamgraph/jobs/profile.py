"""Gathers what the lists, the store and the graphs say of one address."""

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from graphgen.query.cases.place import Place, read_place
from graphgen.query.frames import histories_frame
from graphgen.query.nodes import find_node
from graphgen.query.open_case import on_trails_elsewhere
from graphgen.query.ranking import find_ranked, read_basis
from graphgen.rules.marks import Mark
from graphgen.store.graphs import list_graphs, require_graph
from graphgen.store.notes import AddressNote, load_notes
from graphgen.store.rankings import Ranked, RankingBasis
from ingest.address import to_hex
from ingest.kinds import FUNGIBLE_KINDS
from ingest.labels.consensus import Listing, listings
from ingest.labels.stops import built_in_labels
from ingest.store.database import Store, stored_chain
from ingest.store.verdicts import State, load_checks
from scamgraph.detect.risk import RiskDay, risk_profile
from scamgraph.detect.stored import whole_histories


class StoredHistory(Struct, frozen=True):
    transfers: int  # that are stored
    whole: bool
    whole_to: dict[str, int | None]  # for each kind of transfer, the block up to which it is whole
    check: str  # how its last check ended: a `State`
    evidence: str


class Risk(Struct, frozen=True):
    """Aparecium's five risk points, and the type that they resemble, which is no verdict."""

    points: dict[str, float]  # in seconds, ETH and payments
    described: dict[str, str]
    address_type: str
    daily: list[RiskDay]  # each day on which it paid or was paid


class Profile(Struct, frozen=True):
    address: str
    name: str | None
    listings: list[Listing]
    history: StoredHistory
    risk: Risk | None  # None if none of its payments is stored
    graphs: list[str]  # all that hold it, the latest first
    place: Place | None
    mark: Mark | None  # under `innocent`, the listings and the risk are left out
    ranked: Ranked | None  # an inference of `classify`, in the graph of `place`
    ranking: RankingBasis | None
    note: AddressNote | None  # the user's own
    chain: str  # of which all this is said
    other_chains: list[str] = []  # on which a case has it on its trail


def read_profile(store: Store, address: bytes, graph_name: str | None) -> Profile:
    """Of this chain, unless a case has the address on its trail only on another."""
    with store.transaction(snapshot=True) as db:
        profile = _profile(db, address, graph_name)
    trails = on_trails_elsewhere(store, address, graph_name)
    if trails and not (profile.place and profile.place.hop is not None):
        other, graph = trails[0]
        with other.transaction(snapshot=True) as db:
            there = _profile(db, address, graph.name)
        lists, note = there.listings or profile.listings, profile.note or there.note
        profile = replace(there, listings=lists, note=note)
    chains = {other.chain().name for other, _ in trails} - {profile.chain}
    return replace(profile, other_chains=sorted(chains))


def _profile(db: Connection, address: bytes, graph_name: str | None) -> Profile:
    """With no name, the graph is the latest that has it on its trail or, failing that, at all."""
    if graph_name is not None:
        graph_name = require_graph(db, graph_name).name  # a case's name stands for its part here
    graphs = list_graphs(db)
    held = [(graph, node) for graph in graphs if (node := find_node(db, graph, address))]
    wanted = [(graph, node) for graph, node in held if graph_name in (None, graph.name)]
    chosen = min(wanted, key=lambda pair: pair[1].hop is None, default=None)
    marking = [chosen[0]] if chosen else [g for g in graphs if graph_name in (None, g.name)]
    mark = next((m for g in marking for m in g.spec.marks if m.address == to_hex(address)), None)
    is_innocent = mark is not None and mark.kind == "innocent"
    history, risk = _history_and_risk(db, address)
    names = [
        chosen and chosen[1].name,
        *(label.name for label in built_in_labels(db) if label.address == address),
    ]
    return Profile(
        to_hex(address),
        next(filter(None, names), None),
        [] if is_innocent else listings(db, address),
        history,
        None if is_innocent else risk,
        [graph.name for graph, _ in held],
        read_place(db, *chosen) if chosen else None,
        mark,
        find_ranked(db, chosen[0], address) if chosen else None,
        read_basis(db, chosen[0]) if chosen else None,
        load_notes(db).get(to_hex(address)),
        stored_chain(db).name,
    )


def _history_and_risk(db: Connection, address: bytes) -> tuple[StoredHistory, Risk | None]:
    ends = {
        str(kind): whole_histories(db, [address], [kind]).get(address) for kind in FUNGIBLE_KINDS
    }
    is_whole = None not in ends.values()
    rows = histories_frame(db, [address])
    check = load_checks(db, [address]).get(address)
    state, evidence = check.verdict if check else (State.UNCHECKED, "No crawl has checked it.")
    history = StoredHistory(len(rows), is_whole, ends, str(state), evidence)
    if is_whole:  # what is stored after its end is a few rows of many
        rows = rows.filter(rows["block"] <= min(end or 0 for end in ends.values()))
    found = risk_profile(rows, to_hex(address))
    return history, Risk(**vars(found)) if found else None
