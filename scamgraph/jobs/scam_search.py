"""Draws scams of every year from the lists, to learn from beside a graph's seeds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from scamgraph.jobs.candidates import Candidates

TRIES_A_ROUND, TRIES_A_SCAM = 100, 3
LARGEST_YEAR = 0.25  # the share of the draw that one year may take
MOST_ROWS = 1_000


async def draw_scams(
    candidates: Candidates,
    listed: Mapping[bytes, Sequence[str]],
    kept: Sequence[bytes],
    wanted: int,
    random: np.random.Generator,
    tell: Callable[[str], None],
) -> list[bytes]:
    """`listed` gives each scam's sources. Adds to those that are `kept`, up to `wanted` in all.

    Few lists give dates, so only a history tells a scam's year. Scams that the same sources list
    are much alike, and each round favours the groups that have been giving the years still wanted.
    """
    groups: defaultdict[tuple[str, ...], list[bytes]] = defaultdict(list)
    addresses = sorted(listed.keys() - {*kept})
    for place in random.permutation(len(addresses)):
        groups[tuple(listed[addresses[place]])].append(addresses[place])
    found, years = [*kept], Counter(candidates.years(kept).values())
    tried, seen = Counter[tuple[str, ...]](), {group: Counter[int]() for group in groups}
    most_a_year = max(LARGEST_YEAR * wanted, 1)

    def promise(group: tuple[str, ...]) -> float:
        useful = sum(count for year, count in seen[group].items() if years[year] < most_a_year)
        return float(np.sqrt(len(groups[group])) * ((useful + 1) / (tried[group] + 2)) ** 2)

    while len(found) < wanted and tried.total() < TRIES_A_SCAM * wanted and any(groups.values()):
        tell(f"Drawing listed scams: {wanted - len(found):,} to find")
        weights = np.array([*map(promise, groups)])
        counts = random.multinomial(min(TRIES_A_ROUND, wanted), weights / weights.sum())
        picks = {
            members.pop(): group
            for (group, members), count in zip(groups.items(), counts, strict=True)
            for _ in range(min(count, len(members)))
        }
        tried.update(picks.values())
        whole = await candidates.fetch(picks, MOST_ROWS)
        if candidates.problem:
            break
        for address, year in candidates.years(whole).items():
            seen[picks[address]][year] += 1
            if years[year] < most_a_year and len(found) < wanted:
                years[year] += 1
                found.append(address)
    return found
