"""Which graph: the options that are stored with it, parsed from what people type."""

import re
from collections.abc import Container, Iterable, Mapping
from datetime import UTC, date, datetime, time
from decimal import Context, Decimal
from typing import Annotated, Any, Literal, get_args

from dateutil import parser as date_parser
from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from ingest.address import parse_address, to_hex
from ingest.chains import MAINNET, Chain
from ingest.errors import InputError
from ingest.kinds import FUNGIBLE_KINDS, NFT_KINDS
from ingest.labels.label import USUAL_MIN_SOURCES, usual_min_sources
from ingest.transfer import ETH, MAX_BLOCK, Kind

StopKind = Literal[
    "exchange", "mixer", "bridge", "dex", "protocol", "token", "burn", "deposit", "hub"
]
KindName = Literal["normal", "internal", "token", "erc721", "erc1155"]
STOP_KINDS: tuple[StopKind, ...] = get_args(StopKind)
KIND_NAMES: tuple[KindName, ...] = get_args(KindName)

USUAL_MAX_ADDRESSES = 5_000

PRESETS: dict[str, dict[str, Any]] = {
    # Aparecium's Algorithm 1
    "paper": {"strategy": "bfs", "expand_payers": True, "stop_at": ("exchange", "mixer")},
}
_AMOUNT = re.compile(r"(\d{1,78}(?:\.\d{0,78})?|\.\d{1,78})(e-?\d{1,2})? ?(wei)?")
_GROUPED = re.compile(r"\$?((?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?)")
_SURELY_NOT_WHOLE_UNITS = 10**12


class GraphOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    min_sources: Annotated[int, Field(ge=1)] = USUAL_MIN_SOURCES
    source: str | None = None  # if no seed is named, only what this source lists is one
    max_hops: Annotated[int, Field(ge=1, le=1_000)] = 10
    strategy: Literal["value", "flow", "bfs"] = "value"
    direction: Literal["out", "in", "both"] = "out"
    stop_at: tuple[StopKind, ...] = STOP_KINDS
    kinds: Annotated[tuple[KindName, ...], Field(min_length=1)] = KIND_NAMES
    tokens: tuple[str, ...] = ()  # followed besides the known ones
    min_value: str = "0"  # whole units of each asset or, ending in "wei", smallest units
    since: int | datetime | None = None
    until: int | datetime | None = None
    hub_sends: Annotated[int, Field(ge=1, le=10**9)] = 1_000
    expand_payers: bool = False
    looks_back: bool = False  # reads what a followed address held before `since`, a theft's block
    min_traced: Annotated[float, Field(gt=0, le=1e15, allow_inf_nan=False)] = 10  # dollars
    max_addresses: Annotated[int, Field(ge=1, le=10**9)] = USUAL_MAX_ADDRESSES
    rule: Literal["haircut", "fifo", "lifo"] = "haircut"
    one_chain: bool = False  # the trail ends at every bridge

    @classmethod
    def parse(cls, preset: str | None = None, **given: object) -> "GraphOptions":
        """Options that are None take the preset's value, or the default."""
        if preset is not None and preset not in PRESETS:
            raise InputError(f"There is no preset {preset!r}; choose from {', '.join(PRESETS)}.")
        stated = {name: value for name, value in given.items() if value is not None}
        stated.setdefault("min_sources", usual_min_sources("source" in stated))
        try:
            options = cls(**PRESETS.get(preset or "", {}) | stated)
        except ValidationError as error:
            raise InputError(describe_invalid(error, "--")) from None
        if options.strategy == "value" and options.expand_payers:
            raise InputError("`value` expands no payer. Use --direction both, or --strategy bfs.")
        for name in ("min_traced", "max_addresses"):
            if options.strategy != "value" and getattr(options, name) != getattr(cls(), name):
                raise InputError(f"--{name.replace('_', '-')} applies to --strategy value only.")
        if options.strategy != "value" and not options.transfer_kinds:
            raise InputError("Only --strategy value follows NFTs.")
        return options if options.strategy == "value" else options.with_nfts(())

    def changed(self, given: Mapping[str, object]) -> "GraphOptions":
        """Those that are None stay as they are."""
        stated = {name: value for name, value in given.items() if value is not None}
        return self.parse(None, **self.model_dump() | stated) if stated else self

    @property
    def can_go_across(self) -> bool:
        """Whether traced value may go on where no transfer leads: by a bridge, or by a link."""
        return self.strategy == "value" and self.direction != "in"

    @property
    def follows_bridges(self) -> bool:
        return self.can_go_across and not self.one_chain

    @property
    def transfer_kinds(self) -> list[Kind]:
        """Those of which a whole history is made."""
        return [kind for kind in self.all_kinds if kind in FUNGIBLE_KINDS]

    @property
    def nft_kinds(self) -> list[Kind]:
        return [kind for kind in self.all_kinds if kind in NFT_KINDS]

    @property
    def all_kinds(self) -> list[Kind]:
        return [Kind[name.upper()] for name in self.kinds]

    def with_nfts(self, kinds: Container[Kind]) -> "GraphOptions":
        """Of those kinds only."""
        kept = (kind for kind in self.all_kinds if kind in FUNGIBLE_KINDS or kind in kinds)
        return self.model_copy(update={"kinds": tuple(map(str, kept))})

    @property
    def assets(self) -> list[bytes]:
        return self.assets_on(MAINNET)

    def assets_on(self, chain: Chain) -> list[bytes]:
        """Those that `flow` and `bfs` follow."""
        known = (token.address for token in chain.main_tokens)
        return sorted({ETH, *known, *map(parse_address, self.tokens)})

    def floor(self, decimals: int | None) -> int:
        """The value that a transfer must be above, in smallest units."""
        amount = Decimal(self.min_value.removesuffix("wei"))
        if not self.min_value.endswith("wei"):
            numerator, denominator = amount.as_integer_ratio()
            return 0 if decimals is None else int(numerator * 10**decimals // denominator)
        return int(amount)

    @field_validator("strategy", "direction", "rule", "source", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("min_traced", "max_addresses", mode="before")
    @classmethod
    def _as_typed(cls, value: object) -> object:
        """Takes $1,000 for 1000, but leaves 1,5 to be refused."""
        if isinstance(value, bool):
            raise ValueError("give a number")
        if isinstance(value, str) and (typed := _GROUPED.fullmatch(value.strip())):
            return typed[1].replace(",", "")
        return value

    @field_validator("stop_at", "kinds", mode="before")
    @classmethod
    def _listed(cls, value: str | Iterable[str], info: ValidationInfo) -> list[str]:
        everything = STOP_KINDS if info.field_name == "stop_at" else KIND_NAMES
        text = value if isinstance(value, str) else ",".join(value)
        named = set(re.findall(r"[^,;\s]+", text.lower())) - {"none"}
        if info.field_name == "kinds" and named & {"nft", "nfts"}:
            named = named - {"nft", "nfts"} | set(map(str, NFT_KINDS))
        if unknown := named - {*everything, "all"}:
            raise ValueError(f"{min(unknown)!r} is none of {', '.join(everything)}")
        return [name for name in everything if name in named or "all" in named]

    @field_validator("tokens", mode="before")
    @classmethod
    def _addresses(cls, value: str | Iterable[str]) -> list[str]:
        given = [value] if isinstance(value, str) else value
        return sorted({to_hex(parse_address(token)) for token in given})

    @field_validator("min_value", mode="before")
    @classmethod
    def _amount(cls, value: object) -> str:
        typed = _AMOUNT.fullmatch(str(value).strip().lower())
        if not typed:
            raise ValueError("give whole units of an asset, such as 0.05, or end in 'wei'")
        amount = Decimal(typed[1] + (typed[2] or ""))
        if amount >= _SURELY_NOT_WHOLE_UNITS and not typed[3]:
            raise ValueError("it is in whole units, such as 0.05; end it in 'wei' if you mean that")
        return f"{amount.normalize(Context(prec=160)):f}{typed[3] or ''}"

    @field_validator("since", "until", mode="before")
    @classmethod
    def _block_or_moment(cls, value: object, info: ValidationInfo) -> int | datetime | None:
        if value is None:
            return None
        text = value.isoformat() if isinstance(value, date) else str(value).strip()
        if re.fullmatch(r"\d+|\d{1,3}([,_]\d{3})+", text):
            block = int(re.sub("[,_]", "", text))
            if block > MAX_BLOCK // 2:
                raise ValueError("that is no block number; give a time as 2024-03-05T12:00")
            bound: int | datetime = block
        else:
            bound = parse_moment(text, time(23, 59, 59) if info.field_name == "until" else time())
        since = info.data.get("since")
        if info.field_name == "until" and type(since) is type(bound) and since > bound:
            raise ValueError("it lies before --since")
        return bound


def describe_invalid(error: ValidationError, prefix: str = "") -> str:
    """The first fault, without the value, which could be a key."""
    first = error.errors()[0]
    name = str(first["loc"][0])
    name = prefix + name.replace("_", "-") if prefix == "--" else prefix + name
    return f"{name}: {first['msg'].removeprefix('Value error, ').rstrip('.')}."


def parse_moment(text: str, time_of_day: time) -> datetime:
    """Refuses a date that could be read in two ways, or that lacks a part."""
    year_comes_first = bool(re.match(r"\d{4}\D", text))
    try:
        readings = {
            date_parser.parse(
                text,
                dayfirst=day_first and not year_comes_first,
                default=datetime.combine(filler, time_of_day if ":" not in text else time(), UTC),
            )
            for day_first, filler in ((False, date(2001, 1, 1)), (True, date(2004, 3, 3)))
        }
    except (ValueError, OverflowError):
        raise ValueError("give a block number, or a date such as 2024-03-05") from None
    if len(readings) > 1:
        raise ValueError(f"{text!r} could be more than one date; write it as 2024-03-05")
    return readings.pop().astimezone(UTC)
