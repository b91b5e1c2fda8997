"""What an embedding depends on, with the Aparecium paper's values as defaults."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ingest.errors import InputError

Method = Literal["aparecium", "deepwalk", "node2vec", "trans2vec"]
Bias = Literal["in-out", "maliciousness", "amount", "count", "timestamp", "naughty"]


class EmbedSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    method: Method = "aparecium"
    bias: Bias | None = None  # walk by this one of Aparecium's biases alone
    dimensions: int = Field(32, ge=2, le=512)
    walk_length: int = Field(7, ge=2, le=1_000)
    walks: int = Field(20, ge=1, le=1_000)
    window: int = Field(9, ge=1, le=100)
    alpha: float | None = Field(None, ge=0, le=1)  # 0.9; for trans2vec 0.5
    beta: float = Field(0.5, ge=0, le=1)
    gamma: float = Field(0.2, ge=0, le=1)
    days: int = Field(365, ge=1, le=36_500)
    p: float = Field(0.75, ge=0.01, le=100)
    q: float = Field(2.0, ge=0.01, le=100)
    directed: bool = False
    seed: int = Field(0, ge=0, lt=2**32)
    threads: int = Field(1, ge=1, le=256)

    @classmethod
    def checked(cls, **values: Any) -> "EmbedSettings":
        """A value of None counts as not given."""
        given = {name: value for name, value in values.items() if value is not None}
        if isinstance(method := given.get("method"), str):
            given["method"] = method.lower()
        try:
            settings = cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"Bad embedding setting {first['loc'][0]}: {first['msg']}.") from None
        if settings.bias and settings.method != "aparecium":
            raise InputError(f"{settings.method} has no biases to choose from: drop --bias.")
        return settings
