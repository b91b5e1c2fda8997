"""What a graph says of each of its addresses. None of it depends on who is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.preprocessing import normalize

from graphgen.rules.grounds import Rule
from graphgen.store.records import Node
from ingest.address import to_hex
from scamgraph.detect.arrays import Array
from scamgraph.detect.embedding.embed import PaymentGraph
from scamgraph.detect.ledger import ETHER

RULES = [rule.value for rule in Rule]
Topics = dict[str, Array]  # columns of features, under the reason that would speak of them

_SIZEABLE = 0.05  # of an address's largest transfer: dust does not set its times
_NOMINAL_USD = 1_000  # stands for the usual transfer of a graph with no price at all
_TRACE = 1e-9  # the weight of an untraced edge, which counts only where no edge is traced
_TIMES = ("first", "last", "middle", "opened", "closed")
_TOPICS = {
    "money": "in_worth in_largest in_median in_transfers in_parties in_round hop",
    "share": "in_share out_share",
    "timing": " ".join(f"{side}_{time}" for side in ("in", "out") for time in _TIMES) + " span",
    "onward": "out_worth out_largest out_median out_transfers out_parties out_round passed_on "
    "wait held_for is_deposit is_stop",
}
_OF_NEIGHBOURS = (
    "in_worth in_transfers in_parties in_share in_middle out_parties out_share passed_on held_for "
    "is_deposit is_stop"
)


@dataclass(frozen=True)
class TrailFacts:
    """Addresses are known by their place in `nodes`."""

    nodes: Sequence[Node]
    edges: pl.DataFrame  # a graph's edges among the nodes, with `payer`, `payee` and `worth`

    @classmethod
    def of(cls, nodes: Sequence[Node], edges: pl.DataFrame) -> "TrailFacts":
        places = pl.Enum([to_hex(node.address) for node in nodes])
        payer, payee = (
            pl.col(end).cast(places, strict=False).to_physical().cast(pl.Int64)
            for end in ("source", "target")
        )
        numbered = edges.with_columns(payer=payer, payee=payee).drop_nulls(["payer", "payee"])
        return cls(nodes, _with_worth(numbered))

    @cached_property
    def addresses(self) -> list[str]:
        return [to_hex(node.address) for node in self.nodes]

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row for each address."""
        table = pl.DataFrame(
            {
                "hop": [node.hop for node in self.nodes],
                "is_deposit": [node.stop == "deposit" for node in self.nodes],
                "is_stop": [node.stop is not None for node in self.nodes],
            }
        ).with_row_index()
        for side, near, far in (("in", "payee", "payer"), ("out", "payer", "payee")):
            named = {f"{side}_{name}": each for name, each in _sums(far).items()}
            sums = self.edges.group_by(index=pl.col(near).cast(pl.UInt32)).agg(**named)
            table = table.join(sums, on="index", how="left", maintain_order="left")
        col = pl.col
        return table.with_columns(
            passed_on=col("out_worth") / col("in_worth"),
            wait=col("out_first") - col("in_first"),
            held_for=col("out_middle") - col("in_middle"),
            span=col("in_last") - col("in_first"),
        )

    @cached_property
    def worth(self) -> Array:
        """Of the traced value that each received."""
        return self.table["in_worth"].fill_null(0).to_numpy()

    @cached_property
    def share_of_loot(self) -> Array:
        """What each received, of all that the seeds sent."""
        loot = self.flows.sum(axis=1)[[node.role == "seed" for node in self.nodes]].sum()
        result: Array = (self.worth / max(loot, 1)).clip(0, 1)
        return result

    @cached_property
    def traced_usd(self) -> list[float | None]:
        """What each received: None if it got traced value, and none of that has a price."""
        rows = self.table.select("in_usd", "in_traced").fill_null(0).iter_rows()
        return [None if traced and not usd else round(usd, 6) for usd, traced in rows]

    @cached_property
    def flows(self) -> sparse.csr_array:
        """The traced worth that went from each address to each other."""
        ends = self.edges["payer"].to_numpy(), self.edges["payee"].to_numpy()
        return sparse.csr_array((self.edges["worth"].to_numpy(), ends), (len(self.nodes),) * 2)

    @cached_property
    def by_rule(self) -> Array:
        """For each address, the share of its traced worth that each of `RULES` carried to it."""
        traced = self.edges.filter(pl.col("traced") > 0).drop_nulls("rule")
        cells = traced["payee"], traced["rule"].cast(pl.Enum(RULES)).to_physical()
        worth = np.zeros((len(self.nodes), len(RULES)))
        np.add.at(worth, tuple(each.to_numpy() for each in cells), traced["worth"].to_numpy())
        shares: Array = normalize(worth, "l1")
        return shares

    @cached_property
    def payments(self) -> PaymentGraph:
        """For the walks, which weigh one asset only. So every transfer is given as its dollars."""
        return PaymentGraph(self.edges.with_columns(asset=pl.lit(ETHER), amount="whole_worth"))

    @cached_property
    def places_of_payments(self) -> Array:
        return self.payments.addresses.cast(pl.Enum(self.addresses)).to_physical().to_numpy()

    @cached_property
    def topics(self) -> Topics:
        payers, payees = normalize(self.flows.T, "l1"), normalize(self.flows, "l1")
        own = self._columns(_OF_NEIGHBOURS)
        before, after = payers @ own, payees @ own
        return {topic: self._columns(names) for topic, names in _TOPICS.items()} | {
            "rules": self.by_rule[:, self.by_rule.any(axis=0)],
            "payers": np.hstack([before, payers @ before, payers @ after]),
            "payees": np.hstack([after, payees @ after]),
        }

    def _columns(self, names: str) -> Array:
        values = self.table.select(names.split()).cast(pl.Float64).to_numpy()
        result: Array = np.nan_to_num(np.sign(values) * np.log1p(np.abs(values)), nan=-1)
        return result


def _with_worth(edges: pl.DataFrame) -> pl.DataFrame:
    """`worth` is the traced dollars. Where a price lacks, the asset's usual one stands in; with
    none, its usual traced transfer is taken to be worth as much as the graph's usual one."""
    traced = pl.col("traced")
    usual_usd = pl.col("traced_usd").filter(traced > 0).median().fill_null(_NOMINAL_USD)
    price = pl.coalesce(
        pl.col("usd") / pl.col("amount"),
        (pl.col("usd") / pl.col("amount")).median().over("asset"),
        usual_usd / traced.filter(traced > 0).median().over("asset"),
    )
    price = pl.when(price.is_finite()).then(price).otherwise(0)
    return edges.with_columns(
        worth=traced * price + _TRACE,
        whole_worth=pl.col("amount") * price + _TRACE,
        seconds=(pl.col("timestamp") - pl.min("timestamp")).cast(pl.Float64),
    )


def _sums(far: str) -> dict[str, pl.Expr]:
    worth, seconds = pl.col("worth"), pl.col("seconds")
    sizeable = seconds.filter(worth >= _SIZEABLE * worth.max())
    is_round = (pl.col("amount") * 10).round(6) % 1 == 0
    return {
        "usd": pl.sum("traced_usd"),
        "traced": (pl.col("traced") > 0).sum(),
        "worth": worth.sum(),
        "largest": worth.max(),
        "median": worth.median(),
        "transfers": pl.len(),
        "parties": pl.col(far).n_unique(),
        "share": worth.sum() / pl.sum("whole_worth"),
        "round": (worth * is_round).sum() / worth.sum(),
        "first": sizeable.min(),
        "last": sizeable.max(),
        "middle": (worth * seconds).sum() / worth.sum(),
        "opened": seconds.min(),
        "closed": seconds.max(),
    }
