"""`import` against a raw COPY and merge of the same made-up rows into the same table."""

import json
import random
import resource
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import in_new_process, scratch
from ingest.files.importer import import_files
from ingest.store.database import Store, driver

ROWS, MANY_ROWS, ACCOUNTS = 250_000, 1_000_000, 50_000
API_COLUMNS = "blockNumber,timeStamp,hash,transactionIndex,from,to,value,gasUsed,gasPrice,isError"
RAW_COLUMNS = (
    "block, timestamp, tx_hash, tx_index, sender, receiver, value, gas_used, gas_price, failed, "
    "kind, asset, repeat, fingerprint, origin"
)


def made_up_rows(count: int) -> Iterator[str]:
    rng = random.Random(1)
    accounts = [rng.randbytes(20).hex() for _ in range(ACCOUNTS)]
    for n in range(count):
        block, (sender, receiver) = 15_000_000 + n // 150, rng.choices(accounts, k=2)
        yield (
            f"{block},{1_655_778_535 + n // 150 * 12},0x{rng.randbytes(32).hex()},{n % 150},"
            f"0x{sender},0x{receiver},{rng.getrandbits(64)},21000,{rng.getrandbits(36)},0"
        )


def write_csv(path: Path, count: int) -> Path:
    with path.open("w") as file:
        print(API_COLUMNS, file=file)
        file.writelines(f"{row}\n" for row in made_up_rows(count))
    return path


def empty_store(url: str) -> Store:
    store = Store(url)
    with store.transaction() as db:
        driver(db).execute("TRUNCATE transfers, spare_transfers, import_decimals, imports CASCADE")
        driver(db).execute("CHECKPOINT")
    return store


def raw_seconds(url: str) -> float:
    """The rows are ready in the table's own shape, so only Postgres works."""
    lines = (row.replace("0x", "\\x") for row in made_up_rows(ROWS))
    ready = "".join(
        f'{line},0,"",0,\\x{line.split(",")[2][-32:]},file\n' for line in lines
    ).encode()
    store, began = empty_store(url), time.perf_counter()
    with store.transaction() as db:
        cursor = driver(db).cursor()
        cursor.execute("CREATE TEMP TABLE raw (LIKE transfers)")
        with cursor.copy(f"COPY raw ({RAW_COLUMNS}) FROM STDIN (FORMAT csv)") as copy:
            copy.write(ready)
        cursor.execute("INSERT INTO transfers TABLE raw ORDER BY sender ON CONFLICT DO NOTHING")
    store.close()
    return time.perf_counter() - began


def timed_import(url: str, path: Path, rows: int) -> tuple[float, float]:
    """Seconds, and the process's peak memory in MB."""
    store, began = empty_store(url), time.perf_counter()
    if import_files(store, [path]).added != rows:
        raise RuntimeError(f"{path.name} was not imported whole")
    store.close()
    return time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def run() -> dict[str, float]:
    with scratch() as place:
        url = place.new_database()
        small = write_csv(place.folder / "small.csv", ROWS)
        large = write_csv(place.folder / "large.csv", MANY_ROWS)
        rounds = [
            (in_new_process(raw_seconds, url), *in_new_process(timed_import, url, small, ROWS))
            for _ in range(3)
        ]
        large_seconds, large_mb = in_new_process(timed_import, url, large, MANY_ROWS)
    raw, seconds, mb = map(min, zip(*rounds, strict=True))
    return {
        "import_rows_per_s": ROWS / seconds,
        "raw_copy_and_merge_rows_per_s": ROWS / raw,
        "import_vs_raw_copy_and_merge": raw / seconds,
        "import_million_rows_per_s": MANY_ROWS / large_seconds,
        "import_million_mb": large_mb,
        "import_memory_million_vs_quarter": large_mb / mb,
    }


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
