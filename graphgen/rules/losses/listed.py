"""What the lists of scams add."""

from collections.abc import Iterator

from graphgen.rules.losses.wallet import Reputations, Suspicion, WalletHistory
from ingest.address import to_hex


def payments_to_scams(wallet: WalletHistory, reputations: Reputations) -> Iterator[Suspicion]:
    """A wallet that is listed itself pays its accomplices."""
    if wallet.address in reputations.scams:
        return
    for dealing in wallet.dealings:
        for payee in dealing.payees:
            rows = [row for row in dealing.sent if row.receiver == payee]
            is_loss = payee in reputations.scams and not wallet.is_dust(rows, 1)
            is_real = dealing.root or wallet.is_believed(rows[0])
            if is_loss and is_real and wallet.got_nothing(dealing):
                said = "The wallet paid it, and got nothing in that transaction."
                yield Suspicion("listed_scam", rows, payee, [payee], False, [said])


def with_listings(found: Suspicion, reputations: Reputations) -> Suspicion:
    """One list's word makes a loss likely only beside other grounds."""
    paid = (row.receiver for row in found.rows)
    parties = dict.fromkeys((*found.takers, *found.spenders, *paid))
    listed = {one: reputations.scams[one] for one in parties if one in reputations.scams}
    said = [f"{to_hex(one)} is listed by {', '.join(own)}." for one, own in listed.items()]
    votes = max(map(len, listed.values()), default=0)
    is_likely = found.is_likely or votes > (found.kind == "listed_scam")
    return found._replace(is_likely=is_likely, grounds=[*found.grounds, *said])
