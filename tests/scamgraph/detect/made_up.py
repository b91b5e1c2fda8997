"""Small made-up histories, as the frames that detection reads."""

import numpy as np
import polars as pl

from scamgraph.detect.accounts import Accounts
from scamgraph.detect.ledger import COLUMNS, DAY

START = 1_600_000_000
CASH_OUT = "0x" + "ca" * 20
_PLAIN = {"asset": "ETH", "kind": "normal", "gas_used": None, "gas_price": None, "failed": False}


def transfers(*rows):
    """Rows of (source, target, amount, timestamp), and optionally a dict of other fields."""
    names = ("source", "target", "amount", "timestamp")
    return pl.DataFrame(
        [_PLAIN | dict(zip(names, row, strict=False)) | (row[4:] or [{}])[0] for row in rows],
        schema=COLUMNS,
    )


def address(number):
    return f"0x{number:040x}"


def population(each=40, seed=0, scam_delay=0, scam_scale=1.0):
    """Scams are paid by strangers in a burst and swept; the others trade with two friends for
    months. Start date, volume and count are alike unless delayed or scaled."""
    random, rows, labels = np.random.default_rng(seed), [], {}
    strangers = iter(range((seed + 1) * 10**6, 10**9))
    for index in range(2 * each):
        account, is_scam = address(next(strangers)), index % 2
        labels[account] = is_scam
        time = START + int(random.integers(200 * DAY)) + is_scam * scam_delay
        friends, held = [address(next(strangers)) for _ in range(2)], 0.0
        for _ in range(random.integers(4, 16)):
            time += int(random.integers(60, DAY // 4 if is_scam else 9 * DAY))
            amount = round(random.lognormal(0, 0.7), 3) * (scam_scale if is_scam else 1)
            payer = address(next(strangers)) if is_scam else friends[random.integers(2)]
            rows.append((payer, account, amount, time))
            held += amount
        rows.append((account, friends[0], held * (0.999 if is_scam else 0.3), time + 600))
    return transfers(*rows), labels


def labelled(**options):
    histories, labels = population(**options)
    return Accounts.of(histories, labels), np.array(list(labels.values()))


def crew(seed=0):
    """Accounts that all behave alike. The scams among them sweep to one address."""
    histories, labels = population(48, seed)
    alike = [account for account, is_scam in labels.items() if is_scam]
    target = pl.when(pl.col("source").is_in(alike[::2])).then(pl.lit(CASH_OUT)).otherwise("target")
    return Accounts.of(histories.with_columns(target=target), alike), np.tile([1, 0], 24)


def write_files(folder, histories, labels):
    """With Etherscan's field names, as `import` reads them."""
    histories.select(
        blockNumber=(pl.col("timestamp") - START) // 12 + 1,
        timeStamp="timestamp",
        hash=pl.format("0x{}", pl.int_range(pl.len()).add(1).cast(pl.String).str.zfill(64)),
        **{"from": "source", "to": "target"},
        value=pl.format("{}000000000", (pl.col("amount") * 1e9).round().cast(pl.Int64)),
        isError=0,
    ).write_csv(folder / "txs.csv")
    pl.DataFrame({"address": [*labels], "label": [*labels.values()]}).write_csv(
        folder / "labels.csv"
    )
    return folder / "txs.csv", folder / "labels.csv"
