"""The number from which a job draws its random choices."""

from ingest.errors import InputError

LARGEST_SEED = 2**31 - 1  # that every learner takes


def check_seed(seed: int) -> None:
    if not 0 <= seed <= LARGEST_SEED:
        raise InputError(f"--seed must lie between 0 and {LARGEST_SEED:,}.")
