"""The graph's definition read by brute force, sharing no code with the generator."""

from ingest.address import ZERO_ADDRESS
from ingest.tokens import KNOWN_TOKENS


def counts(t, options):
    return (
        not t.failed
        and t.value > int(options.min_value.removesuffix("wei"))
        and (options.since or 0) <= t.block <= (10**9 if options.until is None else options.until)
        and t.sender != t.receiver
        and (t.asset == b"" or t.asset in KNOWN_TOKENS or "0x" + t.asset.hex() in options.tokens)
        and t.kind.name.lower() in options.kinds
    )


def is_deposit(address, transfers, exchanges):
    sent = [t for t in transfers if t.sender == address]
    owners = {exchanges.get(t.receiver) for t in sent}
    if len(owners) != 1 or None in owners:
        return False
    paid = [t for t in transfers if t.receiver == address and exchanges.get(t.sender) not in owners]
    for sweep in sent:
        alike = [t for t in sent if t.asset == sweep.asset]
        before = max((t.block for t in alike if t.block < sweep.block), default=-1)
        came = [t for t in paid if t.asset == sweep.asset and before < t.block <= sweep.block]
        went = sum(t.value for t in alike if t.block == sweep.block)
        left = sum(t.value for t in came) - went
        prompt = came and sweep.block - max(t.block for t in came) <= 10_000
        if prompt and left <= (0 if sweep.asset else 10**16):
            return True
    return False


def stop_of(address, transfers, labels, exchanges, options):
    if address == ZERO_ADDRESS:
        return "burn"
    if labels.get(address) in options.stop_at:
        return labels[address]
    sends = sum(t.sender == address for t in transfers)
    if "hub" in options.stop_at and sends >= options.hub_sends:
        return "hub"
    if "deposit" in options.stop_at and is_deposit(address, transfers, exchanges):
        return "deposit"
    return None


def brute_force(chain, seeds, labels, exchanges, options):
    """The edges as positions in `chain`, each node's hop, and the stops that a path met."""
    numbered = [(n, t) for n, t in enumerate(chain) if counts(t, options)]
    transfers = [t for _, t in numbered]
    edges = {n for n, t in numbered if t.sender in seeds or t.receiver in seeds}
    hops, stops, walked = dict.fromkeys(seeds, 0), {}, set()

    def walk(at, length, block, outward, ends_here=False):
        if (state := (at, length, block, outward, ends_here)) in walked:
            return
        walked.add(state)
        hops[at] = min(hops.get(at, length), length)
        if length == options.max_hops or ends_here:
            return
        stop = None if at in seeds else stop_of(at, transfers, labels, exchanges, options)
        if stop:
            stops[at] = stop
        if stop and not (stop == "deposit" and outward):
            return
        for n, t in numbered:
            near, far = (t.sender, t.receiver) if outward else (t.receiver, t.sender)
            in_time = block is None or (t.block >= block if outward else t.block <= block)
            if near == at and (in_time or options.strategy == "bfs"):
                edges.add(n)
                walk(far, length + 1, t.block, outward, ends_here=stop == "deposit")

    for outward in {"out": [True], "in": [False], "both": [True, False]}[options.direction]:
        for seed in seeds:
            walk(seed, 0, None, outward)
        for t in transfers:
            if outward and options.expand_payers and t.receiver in seeds:
                walk(t.sender, 1, t.block, outward)
    for n in edges:
        hops.setdefault(chain[n].sender, 1)
        hops.setdefault(chain[n].receiver, 1)
    return edges, hops, stops
