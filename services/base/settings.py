"""Settings, read from `TRADEHALL_*` variables."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


def _split(value: object) -> object:
    if isinstance(value, str):
        return tuple(part.strip().rstrip("/") for part in value.split(",") if part.strip())
    return value


Origins = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


def split_keys(text: str) -> list[str]:
    return [key.strip().replace(r"\,", ",") for key in re.split(r"(?<!\\),", text) if key.strip()]


def join_keys(keys: Iterable[str]) -> str:
    return ",".join(key.replace(",", r"\,") for key in keys)


class FromEnvironment(BaseSettings):
    """The base of a feature's own settings."""

    model_config = SettingsConfigDict(env_prefix="TRADEHALL_", env_ignore_empty=True, hide_input_in_errors=True)


class Settings(FromEnvironment):
    home: Path = Field(default_factory=lambda: user_data_path("tradehall"))
    database_url: str = Field("", repr=False)
    database_owner_url: str = Field("", repr=False)
    database_pool_size: int = Field(16, ge=2)
    redis_url: str = Field("", repr=False)
    secret_key: str = Field("", repr=False)
    old_secret_keys: str = Field("", repr=False)
    url: str = Field("", pattern=r"^(https?://[^/?#\s]+/?)?$")
    workspace_url: str = Field("", pattern=r"^(https?://\S*\{slug\}\S*)?$")
    rate_limit_per_minute: int = Field(600, ge=1)
    allowed_origins: Origins = ()
    private_app_origins: Origins = ()
    smtp_url: str = Field("", repr=False, pattern=r"^(smtps?://\S+)?$")
    mail_from: str = "tradehall@localhost"
    log_requests: bool = False
    slow_request_seconds: float = Field(5, gt=0)
    metrics_address: str = Field("", pattern=r"^((\S*:)?\d{1,5})?$")

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("url", "workspace_url")
    @classmethod
    def _without_trailing_slash(cls, url: str) -> str:
        return url.rstrip("/")

    @field_validator("secret_key")
    @classmethod
    def _long_enough(cls, key: str) -> str:
        if key and len(key.strip()) < 32:
            raise ValueError("use at least 32 characters, such as the output of `openssl rand -hex 32`")
        # As it will be read one day from `old_secret_keys`.
        return key.strip()

    @field_validator("old_secret_keys")
    @classmethod
    def _each_long_enough(cls, keys: str) -> str:
        if any(len(key) < 32 for key in split_keys(keys)):
            raise ValueError("give whole keys, of at least 32 characters each, separated by commas (\\, within a key)")
        return keys

    @property
    def secret_keys(self) -> list[str]:
        """The one to write with, then those that are still read."""
        return [self.secret_key, *split_keys(self.old_secret_keys)]

    @property
    def address_template(self) -> str:
        return self.workspace_url or self.url + "/w/{slug}"

    def address_of(self, slug: str) -> str:
        return self.address_template.replace("{slug}", slug)
