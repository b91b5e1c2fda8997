"""Settings: from arguments, then the environment, then a TOML file."""

import os
import tomllib
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_data_path
from pydantic import Field, PrivateAttr, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from graphgen.rules.options import describe_invalid
from ingest.chains import MAINNET, parse_chain
from ingest.errors import InputError
from ingest.providers.config import (
    BLOCKSCOUT_URL,
    ETHERSCAN_URL,
    FREE_ON_BLOCKSCOUT,
    FREE_ON_ETHERSCAN,
    ROUTESCAN_CHAINS,
    ProviderConfig,
    routescan_url,
)
from scamgraph.words import parse_age

ROUTESCAN_URL = routescan_url(MAINNET.id)
DEFILLAMA_URL = "https://coins.llama.fi"
_COMMON_VARIABLES = {
    "rpc": "ETH_RPC_URL",
    "etherscan_api_key": "ETHERSCAN_API_KEY",
    "blockscout_api_key": "BLOCKSCOUT_API_KEY",
    "ethplorer_api_key": "ETHPLORER_API_KEY",
}

Urls = Annotated[tuple[SecretStr, ...] | None, NoDecode]  # a URL may hold a key


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SCAMGRAPH_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("scamgraph"))
    database_url: SecretStr | None = None
    chain: int | None = None  # given by name or ID; None: whichever the first database holds

    explorer: Urls = None
    rpc: Urls = None
    default_explorer: SecretStr = SecretStr(ROUTESCAN_URL)
    rate: Annotated[float | None, Field(gt=0)] = None
    daily_limit: Annotated[int | None, Field(gt=0)] = None
    offline: bool = False
    no_sync: bool = False
    max_age: timedelta = timedelta(days=7)  # of a graph's end block, before `refresh` fails

    label_mirror: str | None = Field(None, repr=False)
    leave_out: Annotated[tuple[str, ...], NoDecode] = ()  # sources of labels
    price_url: SecretStr = SecretStr(DEFILLAMA_URL)
    nametag_url: str | None = Field(None, repr=False)
    metadata_url: str | None = Field(None, repr=False)
    ethplorer_url: str | None = Field(None, repr=False)

    alert: Urls = None
    alert_min_usd: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0

    etherscan_api_key: SecretStr | None = None
    blockscout_api_key: SecretStr | None = None
    ethplorer_api_key: SecretStr | None = None

    _empty: dict[str, str] = PrivateAttr(default_factory=dict)  # each as the user gave it

    @classmethod
    def load(cls, **arguments: Any) -> "Settings":
        """An argument that is None counts as not given."""
        given = {name: value for name, value in arguments.items() if value is not None}
        if given.get("explorer") or given.get("rpc"):  # only the providers named here are asked
            given = {"explorer": (), "rpc": ()} | given
        common = {name: os.environ.get(variable) for name, variable in _COMMON_VARIABLES.items()}
        stated = {name: value for name, value in common.items() if value and value.strip()}
        try:
            stated |= EnvSettingsSource(cls)() | given
            home = Path(stated.get("home") or user_data_path("scamgraph")).expanduser()
            values: dict[str, Any] = _read_file(home) | stated
            settings = cls(**values)
        except ValidationError as error:
            raise InputError(describe_invalid(error, "Setting ")) from None
        settings._empty = _given_but_empty(values)
        return settings

    def refuse_empty(self, *names: str) -> None:
        """Call before a default takes their place: an empty one is mostly a slip in a script."""
        if given := next((self._empty[name] for name in names if name in self._empty), None):
            raise InputError(
                f"{given} is given but empty, so a service that you did not name would be asked. "
                "Give it a value, or remove it to use the default."
            )

    @property
    def price_service(self) -> str | None:
        """None where only stored prices are to be used."""
        if self.offline or self.no_sync:
            return None
        self.refuse_empty("price_url")
        url = self.price_url.get_secret_value().strip()
        return None if url.lower() == "none" else url

    @property
    def providers(self) -> ProviderConfig:
        """Explorers: those named; else Etherscan, given a key; else, with no node, the default."""
        explorers = [url.get_secret_value() for url in self.explorer or ()]
        nodes = [url.get_secret_value() for url in self.rpc or ()]
        if self.explorer is None and self.etherscan_api_key:
            self.refuse_empty("explorer")
            explorers = [ETHERSCAN_URL]
            if not nodes and self.chain not in FREE_ON_ETHERSCAN:
                explorers += [url for url in self._default_explorers() if url == BLOCKSCOUT_URL]
        if not explorers and not nodes:
            self.refuse_empty("explorer", "rpc", "etherscan_api_key", "default_explorer")
            explorers = self._default_explorers()
        keys = {
            "api.etherscan.io": self.etherscan_api_key,
            "api.blockscout.com": self.blockscout_api_key,
        }
        return ProviderConfig(
            explorers,
            nodes,
            {host: key.get_secret_value().strip() for host, key in keys.items() if key},
            self.rate,
            self.daily_limit,
        )

    def _default_explorers(self) -> list[str]:
        """None is asked for a chain that it is known not to serve."""
        if (url := self.default_explorer.get_secret_value()) != ROUTESCAN_URL:
            return [url]
        chain = self.chain or MAINNET.id
        if chain in ROUTESCAN_CHAINS:
            return [routescan_url(chain)]
        return [BLOCKSCOUT_URL] if self.blockscout_api_key and chain in FREE_ON_BLOCKSCOUT else []

    @field_validator("explorer", "rpc", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("alert", mode="before")
    @classmethod
    def _apart_by_spaces(cls, value: object) -> object:
        return value.split() if isinstance(value, str) else value  # a comma may be in a URL

    @field_validator("max_age", mode="before")
    @classmethod
    def _age(cls, value: object) -> object:
        return parse_age(value) if isinstance(value, str) else value

    @field_validator("chain", mode="before")
    @classmethod
    def _chain_id(cls, value: str | int | None) -> int | None:
        return None if value is None else parse_chain(value).id

    @field_validator("leave_out", mode="before")
    @classmethod
    def _sources(cls, value: object) -> object:
        names = value.split(",") if isinstance(value, str) else value
        if not isinstance(names, list | tuple | set):
            return value
        return [name for given in names if (name := str(given).strip().lower())]

    @field_validator("label_mirror", mode="before")
    @classmethod
    def _url_or_folder(cls, value: object) -> object:
        return str(value) if isinstance(value, Path) else value


def _given_but_empty(values: dict[str, Any]) -> dict[str, str]:
    """By setting, the name under which it was given. One that has a value elsewhere is not."""
    variables = [(name, f"SCAMGRAPH_{name.upper()}") for name in Settings.model_fields]
    environment = {variable.upper() for variable in os.environ}
    empty = {
        name: f"The setting {name}"
        for name, value in values.items()
        if value in ([], ()) or (isinstance(value, str) and not value.strip())
    }
    return empty | {
        name: variable
        for name, variable in (*variables, *_COMMON_VARIABLES.items())
        if variable in environment and name not in values
    }


def _read_file(home: Path) -> dict[str, Any]:
    named = os.environ.get("SCAMGRAPH_CONFIG")
    path = Path(named).expanduser() if named else home / "config.toml"
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if named or path.exists() else {}
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {path}: {error}.") from None
