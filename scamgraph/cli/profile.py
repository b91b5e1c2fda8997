"""What `scamgraph show` prints."""

import math
from typing import TYPE_CHECKING

from scamgraph.cli.console import console, say, table
from scamgraph.words import amount, count, dollars

if TYPE_CHECKING:
    from graphgen.query.cases.place import Place
    from graphgen.query.legs import Leg
    from scamgraph.detect.risk import RiskDay
    from scamgraph.jobs.profile import Profile

_CURVE_WIDTH, _BARS = 60, " ▁▂▃▄▅▆▇█"


def print_profile(profile: "Profile", asked_graph: str | None, *, is_here: bool = True) -> None:
    where = None if is_here else f"on {profile.chain}"
    say("  ".join(filter(None, (profile.address, where, profile.name))), "bold")
    say()
    if profile.note and profile.note.note:
        say(f"Your note: {profile.note.note}\n")
    if mark := profile.mark:
        say(f"Marked {mark.kind}{f': {mark.note}' if mark.note else '.'}\n")
    if not mark or mark.kind != "innocent":
        _print_listings(profile)
        say()
        _print_behaviour(profile)
        say()
    if place := profile.place:
        _print_place(place)
        _print_rank(profile)
    else:
        say(f"It is not in the graph {asked_graph}." if asked_graph else "It is in no graph.")
    if others := [name for name in profile.graphs if not place or name != place.graph]:
        say(f"\nOther graphs that hold it (see --graph): {', '.join(others)}.")
    if profile.other_chains:
        say(f"\nIt is also on the trail on {', '.join(profile.other_chains)} (see --chain).")


def _print_listings(profile: "Profile") -> None:
    if not profile.listings:
        say("No stored list names it, which does not clear it.")
        return
    rows = table("Listed by", "As", "Since", "Name")
    for each in profile.listings:
        since = each.listed_on or f"undated, seen {each.first_seen:%Y-%m-%d}"
        rows.add_row(each.source, each.category, str(since), each.name)
    console().print(rows)


def _print_behaviour(profile: "Profile") -> None:
    history, risk = profile.history, profile.risk
    stored = f"History: {count(history.transfers, 'transfer')} stored"
    if history.whole:
        say(f"{stored}, whole up to block {min(end or 0 for end in history.whole_to.values()):,}.")
    else:
        lacking = ", ".join(kind for kind, end in history.whole_to.items() if end is None)
        doubt = " The points below rest on that part alone." if risk else ""
        say(f"{stored}, NOT whole: {lacking} transfers may be missing.{doubt}", "yellow")
    if history.transfers or history.whole:
        told = f"{history.check.replace('_', ' ').capitalize()}: {history.evidence}"
        say(told, "yellow" if history.check == "doubted" else None)
    if not risk:
        say("No payment of it is stored, so it has no risk points.")
        return
    rows = table("Risk point", ">Value")
    for name, value in risk.described.items():
        rows.add_row(name, value)
    console().print(rows)
    _print_curves(risk.daily)
    say(f'Type: resembles Aparecium\'s "{risk.address_type}". That is a pattern, not a verdict.')


def _print_curves(days: list["RiskDay"]) -> None:
    """A bar is the highest of its days. Only the balance lasts through days without a payment."""
    span = (days[-1].day - days[0].day).days + 1
    if span == 1:
        return
    width = min(span, _CURVE_WIDTH)
    balances, payments, before = [0.0] * width, [0.0] * width, days[0]
    for day in days:
        start, place = ((each.day - days[0].day).days * width // span for each in (before, day))
        for idle in range(start + 1, place):
            balances[idle] = before.final_balance
        balances[place] = max(balances[place], day.peak_balance)
        payments[place], before = max(payments[place], day.payments), day
    say(f"By day, from {days[0].day} to {days[-1].day}:")
    for title, values in (("peak balance", balances), ("payments", payments)):
        top = max(values) or 1
        bars = (_BARS[math.ceil(max(value, 0) / top * (len(_BARS) - 1))] for value in values)
        say(f"  {title:<13}{''.join(bars)}")


def _print_place(place: "Place") -> None:
    from graphgen.rules.grounds import ELSEWHERE

    where = "off the trail" if place.hop is None else f"{place.role} at hop {place.hop}"
    say(f"In the graph {place.graph}: {where}", "bold")
    say(f"{place.standing}. {place.basis}")
    if not place.complete:
        say("INCOMPLETE: its history is not fully read, so transfers may be missing.", "yellow")
    if place.flows:
        rows = table("Asset", ">Received", ">Traced in", ">Sent", ">Traced out")
        for flow in place.flows:
            sums = (flow.received, flow.traced_in, flow.sent, flow.traced_out)
            rows.add_row(flow.symbol, *map(amount, sums))
        console().print(rows)
    _print_outcomes(place)
    for legs in place.paths_from_seeds:
        start = "another chain" if legs[0].rule in ELSEWHERE else "a seed"
        print_path(f"Path from {start}, of the {legs[-1].symbol} that it received", legs)
    for legs in place.paths_to_seeds:
        print_path(f"Path to a seed, of the {legs[0].symbol} that it sent", legs)
    for path in place.paths_to_exits:
        kind = {"deposit": "inferred deposit address", "hub": "inferred hub"}.get(path.stop)
        title = f"Path to {path.owner} ({kind or path.stop}), of its {path.legs[0].symbol}"
        print_path(title, path.legs)
    if place.more_exits:
        say("\nThe search took the largest transfers first; `scamgraph report` lists every exit.")
    elif place.role in ("seed", "relay") and not place.paths_to_exits:
        say("\nNo traced value goes from it to an exit in this graph.")


def _print_rank(profile: "Profile") -> None:
    ranked, basis = profile.ranked, profile.ranking
    if not ranked or not basis:
        return
    place = f"number {ranked.rank:,} of {basis.ranked:,}, score {ranked.score:.2f}"
    say(f"\nIts rank, which is an inference: {place}", "bold")
    for reason in ranked.reasons:
        say(f"    {reason}")
    say(basis.rests_on, "dim")
    if basis.is_outdated:
        say("The graph has changed since it was ranked. Run `scamgraph classify` again.", "yellow")


def _print_outcomes(place: "Place") -> None:
    from graphgen.rules.outcomes import OUTCOMES

    went, ended = table("Its money", ">Dollars"), table("Ended here", ">Dollars", "Amount")
    for outcome, usd in place.outcomes.items():
        went.add_row(OUTCOMES[outcome], dollars(usd))
    for each in place.ended_here:
        ended.add_row(
            OUTCOMES[each.outcome], dollars(each.usd), f"{amount(each.amount)} {each.symbol}"
        )
    for rows in (went, ended):
        if rows.row_count:
            say()
            console().print(rows)


def print_path(title: str, legs: list["Leg"]) -> None:
    from graphgen.rules.grounds import ELSEWHERE, MEANINGS, Rule

    say()
    say(title, "bold")
    at = legs[0].source
    if legs[1:] and legs[1].source == at:  # it starts with a payment into the seed
        at = legs[0].target
    say(f"  {at}")
    for leg in legs:
        if leg.rule in ELSEWHERE and at != leg.source:
            say(f"    ↓ came out{f' on {leg.chain}' * bool(leg.chain)}, by\n  {(at := leg.source)}")
        elif at not in (leg.source, leg.target):
            say(f"    ↓ came back, from a swap or a protocol, to\n  {(at := leg.source)}")
        arrow, at = ("↓", leg.target) if leg.source == at else ("↑", leg.source)
        paid, traced = amount(leg.amount), amount(leg.traced)
        part = "" if traced == paid else f" ({traced} traced)"
        worth = dollars(leg.usd)
        say(f"    {arrow} {paid} {leg.symbol}{part}, {worth}, {leg.time:%Y-%m-%d %H:%M} UTC")
        say(f"      {leg.tx_hash}{f' on {leg.chain}' * bool(leg.chain)}", "dim")
        if leg.rule and Rule(leg.rule).is_inference:
            say(f"      Inferred: {MEANINGS[Rule(leg.rule)]}")
        say(f"  {at}")
