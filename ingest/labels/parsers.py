"""The public lists' formats. A parser yields entries, or raises ValueError."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
import yaml
from dateutil import parser as dates
from msgspec import Struct

from ingest.http.nesting import require_shallow
from ingest.labels.label import NAME_ONLY, SCAM
from ingest.labels.nametags import categories_of
from ingest.labels.owners import owner_of
from ingest.store.tokens import MAX_DECIMALS

MAX_DEPTH = 20
_ETHEREUM_CURRENCIES = {"ETH", "USDC", "USDT", "KCS"}  # as the reserve packs name this chain
# The sanctions pack gives no names. These are its donation, grant and registry addresses.
_TORNADO_SIDE_ADDRESSES = {
    "0x8589427373d6d84e98730d7795d8f6f8731fda16",
    "0xdd4c48c0b24039969fc16d1cdf626eab821d3384",
    "0x527653ea119f3e6a1f5bd18fbf4714081d7b31ce",
    "0x58e8dcc13be9780fc42e8723d8ead4cf46943df2",
}
# What takes deposits. The book also has oracles, treasuries and the tokens that Aave lends.
_AAVE_CONTRACT = re.compile(r"Aave(V\d)\w* (?:(POOL|WETH_GATEWAY)|ASSETS (\w+) A_TOKEN)")
_AAVE_ROLES = {"POOL": "Pool", "WETH_GATEWAY": "WETH Gateway"}

T = TypeVar("T")


class ListEntry(NamedTuple):
    """A label whose address is not yet checked."""

    address: str
    category: str
    name: str = ""
    listed_on: date | None = None
    symbol: str = ""  # this and the decimals, in a list of tokens
    decimals: int = 0


class _Token(Struct, rename="camel"):
    chain_id: int
    address: str
    name: str
    symbol: Annotated[str, msgspec.Meta(min_length=1)]
    decimals: Annotated[int, msgspec.Meta(ge=0, le=MAX_DECIMALS)]


class _TokenList(Struct):
    tokens: list[_Token]


class _Listed(Struct):
    address: str
    name_tag: str | None = msgspec.field(default=None, name="nameTag")
    comment: str | None = None
    date: str | None = None


class _Account(Struct):
    name: str | None
    labels: list[str]


class _Site(Struct):
    name: str = ""
    addresses: dict[str, list[str] | str] | list[str] | str = ""


class _PackTag(Struct, kw_only=True):
    address: str = ""
    label: str = ""
    currency: str = ""
    actor: str = ""
    lastmod: str = ""


class _Pack(_PackTag):
    tags: list[_PackTag]


def csv_list(body: bytes, address: str, name: str, category: str = SCAM) -> Iterator[ListEntry]:
    for row in _csv_rows(body, address):
        yield ListEntry(row[address], category, row.get(name, ""))


def plain_list(body: bytes, name: str) -> Iterator[ListEntry]:
    for line in body.decode("utf-8-sig").splitlines():
        if line.strip():
            yield ListEntry(line, SCAM, name)


def etherscan_table(body: bytes, chain_id: int) -> Iterator[ListEntry]:
    """Has a row for each slug and name of an address, on each chain."""
    slugs, names = defaultdict(set), defaultdict(list)
    for row in _csv_rows(body, "address", "chainId", "label", "nameTag"):
        if row["chainId"] == str(chain_id):
            slugs[row["address"].lower()].add(row["label"])
            if row["nameTag"] not in ("", "null"):
                names[row["address"].lower()].append(row["nameTag"])
    for address, own in slugs.items():
        tags = names.get(address, [""])
        found = [ListEntry(address, kind, tag) for tag in tags for kind in categories_of(tag, own)]
        yield from found or [ListEntry(address, NAME_ONLY, tag) for tag in tags[:1] if tag]


def aave_book(body: bytes, chain_id: int) -> Iterator[ListEntry]:
    for row in _csv_rows(body, "address", "name", "chainId"):
        if row["chainId"] == str(chain_id) and (found := _AAVE_CONTRACT.fullmatch(row["name"])):
            version, role, asset = found.groups()
            name = _AAVE_ROLES[role] if role else f"a{asset}"
            yield ListEntry(row["address"], "protocol", f"Aave: {name} {version}")


def token_list(body: bytes, chain_id: int) -> Iterator[ListEntry]:
    """In the format of tokenlists.org."""
    for token in _load_json(body, _TokenList).tokens:
        if token.chain_id == chain_id:
            yield ListEntry(token.address, "token", token.name, None, token.symbol, token.decimals)


def json_list(body: bytes, category: str = SCAM) -> Iterator[ListEntry]:
    for row in _load_json(body, list[_Listed | str]):
        if isinstance(row, str):
            yield ListEntry(row, category)
        else:
            yield ListEntry(
                row.address, category, row.name_tag or row.comment or "", parse_date(row.date)
            )


def etherscan_accounts(body: bytes) -> Iterator[ListEntry]:
    for address, account in _load_json(body, dict[str, _Account]).items():
        name = account.name or ""
        kinds = [kind for kind in categories_of(name, account.labels) if kind != SCAM]
        for category in kinds or ([NAME_ONLY] if name else []):
            yield ListEntry(address, category, name)


def scam_sites(body: bytes) -> Iterator[ListEntry]:
    for site in msgspec.convert(_load_yaml(body), list[_Site]):
        given = site.addresses
        listed = given.get("ETH", []) if isinstance(given, dict) else given
        for address in [listed] if isinstance(listed, str) else listed:
            # The older list does not sort its addresses by chain.
            if isinstance(given, dict) or address.lstrip().startswith("0x"):
                yield ListEntry(address, SCAM, site.name)


def reserve_pack(body: bytes) -> Iterator[ListEntry]:
    for tag in _tags(body):
        name = f"{owner_of(tag.actor)} reserve wallet" if tag.actor else ""
        yield ListEntry(tag.address, "exchange", name, parse_date(tag.lastmod))


def tornado_pack(body: bytes) -> Iterator[ListEntry]:
    for tag in _tags(body):
        is_side = tag.address.strip().lower() in _TORNADO_SIDE_ADDRESSES
        category = NAME_ONLY if is_side else "mixer"
        yield ListEntry(tag.address, category, "Tornado Cash", parse_date(tag.lastmod))


def etherscan_pack(body: bytes, slug: str) -> Iterator[ListEntry]:
    for tag in _tags(body):
        for category in categories_of(tag.label, [slug]) or [NAME_ONLY]:
            yield ListEntry(tag.address, category, tag.label, parse_date(tag.lastmod))


def _csv_rows(body: bytes, *columns: str) -> Iterator[dict[str, str]]:
    rows = csv.DictReader(io.StringIO(body.decode("utf-8-sig"), newline=""), restval="")
    require_columns(columns, rows.fieldnames or ())
    return rows


def require_columns(wanted: Iterable[str], present: Iterable[str]) -> None:
    if missing := set(wanted).difference(present):
        raise ValueError(f"there is no column {min(missing)!r}")


def _tags(body: bytes) -> Iterator[_PackTag]:
    """A pack's tags on Ethereum. What a tag leaves out, the pack's header gives."""
    pack = msgspec.convert(_load_yaml(body), _Pack)
    for tag in pack.tags:
        whole = _PackTag(
            **{f: getattr(tag, f) or getattr(pack, f) for f in _PackTag.__struct_fields__}
        )
        if whole.currency in _ETHEREUM_CURRENCIES and whole.address.startswith("0x"):
            yield whole


def parse_date(text: str | None) -> date | None:
    try:
        return dates.parse(text).date() if text else None
    except (ValueError, OverflowError):
        return None


def _load_json(body: bytes, shape: type[T]) -> T:
    return msgspec.json.decode(require_shallow(body), type=shape)


def _load_yaml(body: bytes) -> Any:
    """Strings, lists and dicts. PyYAML's own builder is slower, and deep nesting crashes it."""
    items: list[Any] = []
    parents: list[list[Any]] = []
    for event in yaml.parse(body, yaml.CBaseLoader):
        if isinstance(event, yaml.ScalarEvent):
            items.append(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(parents) == MAX_DEPTH:
                raise ValueError(f"it is nested past the limit of {MAX_DEPTH} levels")
            parents.append(items)
            items = []
        elif isinstance(event, yaml.CollectionEndEvent):
            done, items = items, parents.pop()
            is_list = isinstance(event, yaml.SequenceEndEvent)
            items.append(
                done if is_list else dict(zip(map(str, done[::2]), done[1::2], strict=True))
            )
        elif isinstance(event, yaml.AliasEvent):
            raise ValueError("it uses YAML aliases, which can expand without bound")
    return items[0] if items else None
