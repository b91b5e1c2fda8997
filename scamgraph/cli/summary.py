"""A graph's summary, for people and as JSON."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from scamgraph.cli.console import console, note, say, table
from scamgraph.cli.crossings import print_crossings
from scamgraph.cli.freezes import print_freezes
from scamgraph.cli.thefts import print_thefts
from scamgraph.words import amount, count, dollars, first_few, percent

if TYPE_CHECKING:
    from graphgen.query.outcomes.all_chains import AllChains
    from graphgen.store.summary_records import Amount, BorrowedPrice, Checks, Held, Problem, Summary
    from scamgraph.api.graph import Graph

_EXITS_SHOWN, _HOLDERS_SHOWN, _LEADS_SHOWN, _TOKENS_SHOWN = 15, 5, 3, 5
_CHECKS_NAMED = 2


def summary_json(graph: "Graph") -> dict[str, object]:
    from msgspec.structs import asdict

    head = {"graph": graph.name, "complete": graph.complete, "end_block": graph.end_block}
    freezes = [one for each in (graph, *graph.parts().values()) for one in each.freezes()]
    beyond = {"crossings": graph.crossings(), "freezes": freezes}
    return head | asdict(graph.summary) | beyond | {"all_chains": graph.all_chains}


def print_summary(graph: "Graph") -> None:
    summary, case, parts = graph.summary, graph.all_chains, graph.parts()
    say(
        f"Graph {graph.name}: {count(summary.addresses, 'address')} and "
        f"{count(summary.edges, 'transfer')} from {count(summary.seeds, 'seed')}, up to block "
        f"{graph.end_block:,}. {'Complete' if graph.complete else 'INCOMPLETE'}.",
        "bold",
    )
    print_thefts(summary.thefts)
    _print_outcomes(case, graph.stored.spec.beginning)
    _print_exits(case)
    print_crossings(graph)
    _print_held("Still held", case.held, case.chains[0].chain)
    _print_held("Deposited in", summary.deposited)
    for chain, part in parts.items():
        _print_held(f"Deposited, on {chain}, in", part.summary.deposited)
    _print_held(f"Not yet sent by the seeds ({dollars(summary.at_seeds_usd)})", summary.at_seeds)
    for each in (graph, *parts.values()):
        print_freezes(each)
    _print_sold_nfts(summary)
    _print_dead_ends(case)
    _print_leads(summary)
    for chain, part in parts.items():
        _print_leads(part.summary, f" on {chain}")
    hops = table("Hop", *(f">{hop}" for hop in range(len(summary.by_hop[:21]))))
    hops.add_row("Addresses", *(f"{addresses:,}" for addresses in summary.by_hop[:21]))
    if summary.by_hop:
        say()
        console().print(hops)
    if told := describe_checks(summary.checks):
        say(f"\n{told}")
    _print_limits(graph)
    if summary.seeds > 1 and any(one.deposit_addresses for one in summary.exits):
        say("\nTo see which seeds share a deposit address or a collector, run `scamgraph crews`.")
    say("\n`scamgraph victims` lists who lost, and `scamgraph funders` who paid the first gas.")


def describe_checks(checks: "Checks") -> str | None:
    if not (total := checks.checked + checks.unchecked + checks.doubted):
        return None
    parts = [f"Histories checked: {checks.checked:,} of {total:,}."]
    for title, number, addresses in (
        ("Doubted", checks.doubted, checks.doubted_addresses),
        ("Could not be checked", checks.unchecked, checks.unchecked_addresses),
    ):
        if number:
            more = f", and {number - _CHECKS_NAMED:,} more" if number > _CHECKS_NAMED else ""
            parts.append(f"{title}: {', '.join(addresses[:_CHECKS_NAMED])}{more}.")
    parts += [
        f"{one.address} has {amount(one.balance)} {one.symbol}, though its transfers leave it "
        f"{amount(one.listed)}."
        for one in checks.shortfalls[:_CHECKS_NAMED]
    ]
    return " ".join(parts)


def print_problems(problems: Sequence["Problem"]) -> None:
    for problem in problems[:5]:
        named = ", ".join(problem.addresses[:3]) + (", …" if problem.count > 3 else "")
        unread = f" Not fully read: {count(problem.count, 'address')} ({named})."
        note(problem.reason + unread * bool(problem.count), "yellow")


def _print_outcomes(case: "AllChains", began: str) -> None:
    from graphgen.rules.outcomes import OUTCOMES

    say()
    if not case.outcome_amounts:
        say("Nothing that is followed has left the seeds.")
        return
    left = case.left_usd
    began += f", on {count(len(case.chains), 'chain')}" if case.chains[1:] else ""
    say(f"Of the {dollars(left)} that {began}:" if left else f"Of what {began}:", "bold")
    rows = table("Outcome", ">Dollars", ">Share", "Assets")
    for outcome, amounts in case.outcome_amounts.items():
        usd = case.dollars(outcome)
        share = percent(usd / left) if usd is not None and left else ""
        rows.add_row(OUTCOMES[outcome], dollars(usd), share, _assets(amounts))
    console().print(rows)


def _print_exits(case: "AllChains") -> None:
    exits = [one for one in case.exits if any(total.traced != "0" for total in one.totals)]
    rows = table("Reached", "Kind", ">Dollars", "Traced", ">Transfers", ">Deposit addresses")
    for one in exits[:_EXITS_SHOWN]:
        traced = [total for total in one.totals if total.traced != "0"]
        traced.sort(key=lambda total: -(total.traced_usd or 0))
        rows.add_row(
            f"{one.owner} on {one.chain}" if case.chains[1:] else one.owner,
            one.business or one.stop,
            dollars(one.usd),
            first_few([f"{amount(total.traced)} {total.symbol}" for total in traced]),
            f"{sum(total.transfers for total in one.totals):,}",
            f"{one.deposit_addresses or ''}",
        )
    if exits:
        say()
        console().print(rows)
    if rest := exits[_EXITS_SHOWN:]:
        say(f"… and {len(rest):,} more; see --json or `scamgraph report`.")


def _print_held(title: str, holders: Sequence["Held"], here: str | None = None) -> None:
    rows = table(title, ">Dollars", "Assets", "")
    notable = [one for one in holders if one.usd is None or one.usd >= 1]
    for one in notable[:_HOLDERS_SHOWN]:
        there = f"on {chain}" if (chain := getattr(one, "chain", here)) != here else None
        remark = ", ".join(filter(None, (there, one.name, "unchecked" * (one.checked is False))))
        rows.add_row(one.address, dollars(one.usd), _assets(one.amounts), remark)
    if notable:
        say()
        console().print(rows)
    if notable[_HOLDERS_SHOWN:]:
        say("… and more; see --json or `scamgraph report`.")


def _print_sold_nfts(summary: "Summary") -> None:
    if summary.sold_nfts:
        say(
            "\nNFTs that were sold. The proceeds are traced, and the buyers are not followed:",
            "bold",
        )
    for one in summary.sold_nfts[:_HOLDERS_SHOWN]:
        say(f"  {one.amount} {one.symbol} went to its new owner {one.owner}.")
    if rest := summary.sold_nfts[_HOLDERS_SHOWN:]:
        say(f"… and {len(rest):,} more; see --json.")


def _print_dead_ends(case: "AllChains") -> None:
    from graphgen.rules.outcomes import OUTCOMES

    if case.dead_ends:
        say("\nDead ends, at no named service and with no holder:", "bold")
    for one in case.dead_ends:
        where = one.address + f" on {one.chain}" * (one.chain != case.chains[0].chain)
        say(f"  {dollars(one.usd)} at {where}: {OUTCOMES[one.outcome].lower()}.")
        say(f"    {one.reason} To go on:")
        say(f"    {one.command}")


def _print_leads(summary: "Summary", where: str = "") -> None:
    leads = [lead for lead in summary.leads if not lead.followed]
    if leads:
        say(
            f"\n{count(len(leads), 'lead')}{where}, in no total. To follow one, give the address "
            "that was paid to `scamgraph mark ADDRESS follow`.",
            "bold",
        )
    for lead in leads[:_LEADS_SHOWN]:
        say(f"  {dollars(lead.usd)}: {lead.grounds}")


def _print_limits(graph: "Graph") -> None:
    summary, options = graph.summary, graph.options
    least = summary.least_traced_usd
    if summary.unpriced_transfers:
        lacking = (
            "No prices are known"
            if summary.left_usd is None
            else f"No price is known for {count(summary.unpriced_transfers, 'transfer')} from seeds"
        )
        by_share = ", and is followed by its share of what its seed sent" if least else ""
        say(f"\n{lacking}. Such value is in no dollar figure until it is sold{by_share}.")
    if borrowed := [_borrowed(price) for price in summary.borrowed_prices]:
        say(f"\nThe nearest day's price stands in for: {first_few(borrowed)}.")
    if least and least > options.min_traced:
        say(
            f"\nTo read at most {count(options.max_addresses, 'address')} (--max-addresses), the "
            f"least sum followed was raised to {dollars(least)}. "
            f"{dollars(summary.dollars('small'))} lies below it."
        )
    if tokens := summary.unfollowed_tokens:
        named = [f"{token.symbol or '?':.20} {token.address}" for token in tokens]
        why = "could be forged" if least else "are not followed"
        say(
            f"\nTokens whose transfers from a seed {why} (see --token): "
            f"{first_few(named, _TOKENS_SHOWN)}."
        )


def _borrowed(price: "BorrowedPrice") -> str:
    why = "missing" if price.refused_usd is None else f"${price.refused_usd:.4g} is not believed"
    return f"{price.symbol} on {price.day} ({why}; taken from {price.taken_from})"


def _assets(amounts: Sequence["Amount"]) -> str:
    largest = sorted(amounts, key=lambda each: -(each.usd or 0))
    return first_few([f"{amount(each.amount)} {each.symbol}" for each in largest])
