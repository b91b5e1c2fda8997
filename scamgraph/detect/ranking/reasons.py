"""Says why an address got its score: the facts of those topics that moved the score most."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from graphgen.query.roles import standing
from graphgen.rules.grounds import MEANINGS, Rule
from scamgraph.detect.ranking.facts import RULES, TrailFacts
from scamgraph.detect.ranking.scores import KnownMasks, TrailScores, is_judged
from scamgraph.words import count, dollars, duration, percent

MOST_LEARNED = 3
Row = dict[str, Any]


class RankReasons:
    def __init__(self, facts: TrailFacts, known: KnownMasks, found: TrailScores) -> None:
        self._facts, self._known, self._found = facts, known, found
        self._judged = is_judged(facts)
        self._start = facts.edges["timestamp"].to_numpy().min()
        self._main_payer, self._main_payee = (facts.flows.argmax(axis=axis) for axis in (0, 1))
        self._rows = facts.table.to_dicts()
        self._sayers: dict[str, Callable[[int, Row], str | None]] = {
            "loot": self._loot,
            "share": self._share,
            "timing": self._timing,
            "onward": self._onward,
            "rules": self._rules,
            "payers": self._payers,
            "payees": self._payees,
            "walks": self._walks,
        }

    def of(self, place: int) -> list[str]:
        node, row = self._facts.nodes[place], self._rows[place]
        if not self._judged[place]:
            title, basis = standing(node, {})
            return [f"not judged: {_lower(title)}", _lower(basis).removesuffix(".")]
        reasons = [self._money(place, row)]
        if self._found.pushes:
            reasons += self._learned(place, row)
        else:
            reasons += filter(None, (self._share(place, row), self._onward(place, row)))
        rule = self._main_rule(place)
        if rule and rule.is_inference:
            reasons.append(f"the trace to it is inferred: {_lower(MEANINGS[rule])[:-1]}")
        if node.stop or node.cleared:
            reasons.append(_lower(standing(node, {}).title))
        if node.votes:
            reasons.append(f"listed by {count(node.votes, 'source')}, which is not in the score")
        return reasons

    def _learned(self, place: int, row: Row) -> list[str]:
        pushes = {topic: by[place] for topic, by in self._found.pushes.items()}
        sign = 1 if sum(pushes.values()) > 0 else -1
        likeness = "raises its score" if sign > 0 else "lowers its score"
        reasons: list[str] = []
        for topic in sorted(self._sayers, key=lambda topic: -sign * pushes.get(topic, 0)):
            if sign * pushes.get(topic, 0) <= 0 or len(reasons) == MOST_LEARNED:
                break
            if fact := self._sayers[topic](place, row):
                reasons.append(f"{fact} ({likeness})")
        return reasons

    def _money(self, place: int, row: Row) -> str:
        if not row["in_traced"]:
            is_payer = self._facts.nodes[place].role == "payer"
            return "got no traced value" + ", and paid toward a seed" * is_payer
        usd = self._facts.traced_usd[place]
        got = "traced value with no price" if usd is None else f"{dollars(usd)} of traced value"
        return f"got {got} in {count(row['in_traced'], 'transfer')}, at hop {row['hop']}"

    def _loot(self, place: int, _: Row) -> str:
        return f"it got {percent(self._facts.share_of_loot[place])} of what the seeds sent"

    def _share(self, _: int, row: Row) -> str | None:
        side, verb = ("out", "sent") if row["out_traced"] else ("in", "was sent")
        if not row[f"{side}_traced"]:
            return None
        return f"{percent(row[f'{side}_share'])} of what it {verb} is traced"

    def _timing(self, _: int, row: Row) -> str | None:
        if row["in_first"] is None:
            return None
        return (
            f"was first paid on {datetime.fromtimestamp(self._start + row['in_first'], UTC):%F}"
            + f", and last {duration(row['span'])} later" * bool(row["span"])
        )

    def _onward(self, place: int, row: Row) -> str | None:
        if not row["in_traced"]:
            return None
        if not row["out_traced"]:
            is_read = self._facts.nodes[place].expanded
            return "was not seen to pass any on" if is_read else "its own history was not read"
        # Dollars are those of each transfer's day, so more may seem to leave than came.
        share, wait = percent(min(row["passed_on"], 1)), duration(max(row["wait"], 0))
        return f"passed on {share} to {count(row['out_parties'], 'address')}, first after {wait}"

    def _main_rule(self, place: int) -> Rule | None:
        shares = self._facts.by_rule[place]
        return Rule(RULES[shares.argmax()]) if shares.any() else None

    def _rules(self, place: int, _: Row) -> str | None:
        rule = self._main_rule(place)
        return rule and f"most of its traced value came by the rule {rule.value}"

    def _payers(self, place: int, row: Row) -> str | None:
        main = self._name(self._main_payer[place])
        return f"the conduct of its payers, chiefly {main}" if row["in_traced"] else None

    def _payees(self, place: int, row: Row) -> str | None:
        main = self._name(self._main_payee[place])
        return f"the conduct of its payees, chiefly {main}" if row["out_traced"] else None

    def _walks(self, place: int, _: Row) -> str | None:
        nearest = self._found.nearest
        if nearest is None:
            return None
        if self._found.pushes["walks"][place] < 0:
            return "lies in another part of the graph, by the walks"
        return f"lies near {self._name(nearest[place])}, by the walks"

    def _name(self, place: int) -> str:
        address, known = self._facts.addresses[place], self._known
        if known.seeds[place] or known.scams[place]:
            return f"the {'seed' if known.seeds[place] else 'known scam'} {address}"
        return address


def _lower(text: str) -> str:
    return text if text.isupper() else text[0].lower() + text[1:]
