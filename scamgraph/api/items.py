"""Arguments that take one address or file, or several."""

from collections.abc import Iterable
from pathlib import Path

Items = str | Path | Iterable[str | Path]


def listed(items: Items) -> list[str | Path]:
    return [items] if isinstance(items, str | Path) else list(items)
