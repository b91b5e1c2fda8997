"""Settings: from arguments, then the environment, then a TOML file."""

import os
import tomllib
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from graphgen.rules.options import describe_invalid
from ingest.chains import MAINNET, parse_chain
from ingest.errors import InputError
from ingest.providers.config import ROUTESCAN_CHAINS, ProviderConfig, routescan_url
from scamgraph.words import parse_age

ETHERSCAN_URL = "https://api.etherscan.io/v2/api"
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

    @classmethod
    def load(cls, **arguments: Any) -> "Settings":
        """An argument that is None counts as not given."""
        given = {name: value for name, value in arguments.items() if value is not None}
        if given.get("explorer") or given.get("rpc"):  # only the providers named here are asked
            given = {"explorer": (), "rpc": ()} | given
        common = {name: os.environ.get(variable) for name, variable in _COMMON_VARIABLES.items()}
        stated = {name: value for name, value in common.items() if value}
        try:
            stated |= EnvSettingsSource(cls)() | given
            home = Path(stated.get("home") or user_data_path("scamgraph")).expanduser()
            values: dict[str, Any] = _read_file(home) | stated
            return cls(**values)
        except ValidationError as error:
            raise InputError(describe_invalid(error, "Setting ")) from None

    @property
    def price_service(self) -> str | None:
        """None where only stored prices are to be used."""
        url = self.price_url.get_secret_value().strip()
        return None if self.offline or self.no_sync or url.lower() == "none" else url

    @property
    def providers(self) -> ProviderConfig:
        """Explorers: those named; else Etherscan, given a key; else, with no node, the default."""
        explorers, nodes = self.explorer, self.rpc or ()
        if explorers is None and self.etherscan_api_key:
            explorers = (SecretStr(ETHERSCAN_URL),)
        if not explorers and not nodes:
            explorers = (self.default_explorer,)
            if explorers == (SecretStr(ROUTESCAN_URL),) and self.chain in ROUTESCAN_CHAINS:
                explorers = (SecretStr(routescan_url(self.chain)),)
        keys = {
            "api.etherscan.io": self.etherscan_api_key,
            "api.blockscout.com": self.blockscout_api_key,
        }
        return ProviderConfig(
            [url.get_secret_value() for url in explorers or ()],
            [url.get_secret_value() for url in nodes],
            {host: key.get_secret_value().strip() for host, key in keys.items() if key},
            self.rate,
            self.daily_limit,
        )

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


def _read_file(home: Path) -> dict[str, Any]:
    named = os.environ.get("SCAMGRAPH_CONFIG")
    path = Path(named).expanduser() if named else home / "config.toml"
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if named or path.exists() else {}
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {path}: {error}.") from None
