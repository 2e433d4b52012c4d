"""The settings of the service itself, and of signing in to it."""

from importlib.metadata import version
from pathlib import Path
from typing import Self
from urllib.parse import quote
from zoneinfo import ZoneInfo

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from triage.config.addresses import SiteAddress, encrypted_address
from triage.config.database_url import read_database_url
from triage.config.section import Section, beside_config

EXAMPLE_SECRET_KEY = "replace-me"  # noqa: S105
PRODUCT_TOKEN = f"perf-triage/{version('perf-triage')}"


class AppSettings(Section):
    database_url: SecretStr = SecretStr("sqlite:///triage.db")
    base_url: SiteAddress = "http://127.0.0.1:5000"
    secret_key: SecretStr
    timezone: ZoneInfo = ZoneInfo("UTC")
    api_requests_per_minute: int = Field(600, ge=1)
    page_requests_per_minute: int = Field(1200, ge=1)
    public_requests_per_minute: int = Field(300, ge=1)
    proxies: int = Field(0, ge=0, le=10)
    shutdown_seconds: float = Field(25, gt=0, le=3600)

    @field_validator("database_url")
    @classmethod
    def _resolve_database(cls, value: SecretStr, info: ValidationInfo) -> SecretStr:
        folder = beside_config(Path(), info)
        return SecretStr(read_database_url(value.get_secret_value(), folder))

    @field_validator("secret_key")
    @classmethod
    def _require_a_key(cls, value: SecretStr) -> SecretStr:
        if not value.get_secret_value().strip():
            raise ValueError("is empty; set it to a long random text")
        return value

    @property
    def user_agent(self) -> str:
        """Names this installation, so that a server's administrators can tell whom to ask."""
        return f"{PRODUCT_TOKEN} (+{quote(self.base_url, safe=':/%[]')})"

    def link(self, path: str) -> str:
        return f"{self.base_url}{path}"


class OidcSettings(Section):
    issuer: str = ""
    client_id: str = ""
    client_secret: SecretStr = SecretStr("")
    name: str = Field("single sign-on", min_length=1, max_length=50)

    @property
    def is_on(self) -> bool:
        return bool(self.issuer)

    @field_validator("issuer")
    @classmethod
    def _require_tls(cls, text: str) -> str:
        return text and encrypted_address(text).removesuffix("/.well-known/openid-configuration")

    @field_validator("client_id", "client_secret", mode="before")
    @classmethod
    def _fit_in_a_header(cls, value: object) -> object:
        if isinstance(value, str) and not (value.isascii() and value.isprintable()):
            raise ValueError("holds a character that it cannot have; copy it again")
        return value

    @model_validator(mode="after")
    def _require_both(self) -> Self:
        if bool(self.issuer) != bool(self.client_id):
            raise ValueError("needs both an issuer and a client_id")
        return self
