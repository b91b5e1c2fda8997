"""The `value` strategy by brute force, for chains of plain payments that each have an index.

It goes through the whole chain again and again, and shares no code with the product.
"""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import groupby
from statistics import median

AT_STOP = {"exchange": "exchange", "mixer": "mixer", "bridge": "bridge", "protocol": "deposited"}


def brute_force(chain, seeds, stops, owners, price, options):
    """Gives each edge's traced amount, each outcome's dollars, those read, and the least sum."""
    chain = sorted(chain, key=lambda row: (row.block, row.tx_index))
    rules = chain, seeds, stops, owners, price, options
    least = Fraction(options.min_traced)
    while True:
        followed, outweighed = set(), set()
        while True:
            run = Run(*rules, followed, outweighed, set())
            if (found := (run.enough(least), run.outweighed_wallets())) == (followed, outweighed):
                break
            followed, outweighed = found
        if len(followed) <= options.max_addresses:
            break
        least *= 2
    hubs = {a for a in run.closed - run.passed_on if not run.looks_like_deposit(a)}
    run = Run(*rules, followed - hubs, outweighed, hubs)
    return run.edges, +run.outcomes, followed - hubs, least


class Run:
    def __init__(self, chain, seeds, stops, owners, price, options, followed, outweighed, hubs):
        self.chain, self.seeds, self.stops, self.owners = chain, seeds, stops, owners
        self.price, self.options, self.hubs = price, options, hubs
        self.holders = followed | seeds
        self.lots = defaultdict(list)  # by address and asset: [value, traced]
        self.hop, self.owed = {}, defaultdict(list)
        self.reached, self.weights = Counter(), Counter()
        self.closed, self.passed_on = set(), set()
        self.edges, self.outcomes = {}, Counter()
        # Of what looks like a deposit address: all that came, and what went towards the exchange.
        self.came, self.gone = Counter(), defaultdict(Counter)
        moves, payments = Counter(), Counter()
        for row in chain:
            idle = {end for end in (row.sender, row.receiver) if not self.holds_undiluted(end)}
            self.transfer(row)
            for end in idle & self.holders - seeds:
                if self.counts(end, row) and not self.holds_undiluted(end):
                    moves[end] += 1
                    payments[end] += self.is_payment(row) and end not in outweighed
                    if self.makes_a_hub(moves[end], payments[end]):
                        self.closed.add(end)
        for holder in self.holders:
            total, traced = map(sum, zip([0, 0], *self.lots[holder], strict=True))
            if self.looks_like_deposit(holder):
                traced = self.settle(holder, traced)
            is_mingled = holder not in seeds and (holder in self.closed or traced * 20 < total)
            self.end("mingled" if is_mingled else "held", traced)

    def enough(self, least):
        return {a for a, units in self.reached.items() if units * self.price >= least} - self.seeds

    def outweighed_wallets(self):
        found = set()
        for holder in self.holders - self.seeds:
            held, balances = 0, []
            for row in self.beginning(holder):
                held += row.value if row.receiver == holder else 0
                balances += [max(held, row.value)] if self.is_payment(row) else []
                held = max(held - row.value, 0) if row.sender == holder else held
            if self.weights[holder] >= 20 * median(balances or [0]):
                found.add(holder)
        return found

    def settle(self, holder, left):
        """Gives what still lies there. No chain here lasts for days."""
        came, gone = self.came[holder], self.gone[holder]
        due = left if self.has_real_sweeps(holder, left) else 0
        elsewhere = came - gone.total() - left
        if 2 * (gone.total() + due) >= came and elsewhere * 20 < came:
            self.end("exchange", gone.total() + due)
            return left - due
        for outcome, units in gone.items():
            self.end(outcome, units)
        return left

    def has_real_sweeps(self, holder, units):
        sent = (row for row in self.beginning(holder) if row.sender == holder)
        return 100 * sum(row.value for row in sent if row.receiver in self.owners) >= units

    def transfer(self, row):
        sender, receiver, traced, hop = row.sender, row.receiver, 0, None
        if sender in self.holders and sender not in self.closed:
            if unseen := self.unseen(sender).get(row):
                self.lots[sender].append([unseen, 0])
            burnt = self.spend(sender, row.gas_used * row.gas_price)
            traced, hop = self.spend(sender, row.value), self.hop.get(sender)
            if sender in self.seeds:
                traced, hop = row.value, 0
            self.end_at(sender, "fees", burnt)
            if hop is not None and hop < self.options.max_hops:
                self.edges[row] = traced
                if traced * 20 >= row.value:
                    self.passed_on.add(sender)
            else:
                traced = self.end_at(receiver in self.owners and sender, "hop_limit", traced)
        entering = self.arrive(row, traced, hop + 1) if traced else 0
        if receiver in self.seeds:
            self.edges.setdefault(row, 0)
            if sender not in self.seeds:
                self.owed[sender].append([row.block, row.value - self.edges[row]])
        if receiver in self.holders and receiver not in self.closed:
            self.lots[receiver].append([row.value, entering])
            if entering:
                self.hop[receiver] = min(self.hop.get(receiver, hop + 1), hop + 1)

    def arrive(self, row, traced, hop):
        """Gives what enters the receiver's holdings."""
        receiver = row.receiver
        if receiver in self.seeds:
            return traced
        if receiver in self.stops:
            outcome = AT_STOP.get(self.stops[receiver], "service")
            return self.end_at(receiver in self.owners and row.sender, outcome, traced)
        is_deposit = self.looks_like_deposit(receiver)
        if traced * 20 >= row.value or self.looks_like_deposit(row.sender):
            for payment in self.owed[receiver]:
                if payment[0] < row.block or row.sender in self.seeds:
                    refund = min(payment[1], traced)
                    payment[1] -= refund
                    traced -= refund
                    self.end("returned", refund)
            self.weights[receiver] += traced
            self.reached[receiver] += traced if hop < self.options.max_hops else 0
        elif not is_deposit:
            return self.end("mingled", traced)
        if is_deposit:
            self.came[receiver] += traced
            if receiver in self.closed and self.has_real_sweeps(receiver, traced):
                return self.end_at(receiver, "mingled", traced)
        if receiver in self.hubs or receiver in self.closed:
            return self.end("mingled", traced)
        if receiver not in self.holders:
            return self.end("small" if hop < self.options.max_hops else "hop_limit", traced)
        return traced

    def spend(self, holder, value):
        lots, spent = self.lots[holder], 0
        if self.options.rule == "haircut" and lots:
            lots[:] = [[sum(column) for column in zip(*lots, strict=True)]]
        while value and lots:
            place = -1 if self.options.rule == "lifo" else 0
            size, traced = lots[place]
            taken = min(size, value)
            part = traced * taken // size
            lots[place] = [size - taken, traced - part]
            if taken == size:
                del lots[place]
            spent, value = spent + part, value - taken
        return spent

    def holds_undiluted(self, holder):
        total, traced = map(sum, zip([0, 0], *self.lots.get(holder, ()), strict=True))
        return traced and traced * 20 >= total

    def is_payment(self, row):
        return row.value * self.price >= 10

    def counts(self, holder, row):
        return row.sender == holder or self.is_payment(row)

    def makes_a_hub(self, moves, payments):
        most = self.options.hub_sends
        return "hub" in self.options.stop_at and (payments >= most or moves >= 10 * most)

    def beginning(self, holder):
        """The rows by which it is judged."""
        rows, moves, payments = [], 0, 0
        for row in self.chain:
            if holder in (row.sender, row.receiver) and not self.makes_a_hub(moves, payments):
                rows.append(row)
                moves += self.counts(holder, row)
                payments += self.is_payment(row)
        return rows

    def unseen(self, holder):
        """What it must have held besides, by the first of each run of payments."""
        found, balance = Counter(), 0
        rows = [] if holder in self.seeds else self.beginning(holder)
        for is_payment, group in groupby(rows, lambda row: row.sender == holder):
            run, start = list(group), balance
            for row in run:
                balance += -row.value - row.gas_used * row.gas_price if is_payment else row.value
                if is_payment and abs(balance) * 100 <= start:
                    start = 0
                found[run[0]] += -balance if start and balance < 0 else 0
                balance = max(balance, 0)
        return found

    def looks_like_deposit(self, holder):
        if holder not in self.holders - self.seeds or "deposit" not in self.options.stop_at:
            return False
        waiting, payees, sweeps, swept_to = 0, set(), [], set()
        for row in self.beginning(holder):
            if row.receiver == holder and row.sender not in self.owners:
                waiting += row.value
            elif row.sender == holder:
                payees.add(row.receiver)
                is_whole = (waiting - row.value) * self.price <= 40
                if waiting or row.receiver not in self.owners:
                    sweeps.append(bool(waiting) and is_whole)
                swept_to |= {row.receiver} if waiting and is_whole else set()
                waiting = 0 if is_whole else waiting - row.value
        others = payees - self.owners.keys()
        if len({self.owners[payee] for payee in payees - others}) != 1 or not swept_to - others:
            return False
        return not others or (len(others) == 1 and all(sweeps) and not others & self.stops.keys())

    def end_at(self, holder, outcome, units):
        """Unless the holder turns out to be a deposit address."""
        if not self.looks_like_deposit(holder):
            return self.end(outcome, units)
        self.gone[holder][outcome] += units
        return 0

    def end(self, outcome, units):
        self.outcomes[outcome] += units * self.price
        return 0
