"""The `[oidc]` settings, for single sign-on."""

from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from triage.lib.settings import Section, validate_https_url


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
        return text and validate_https_url(text).removesuffix("/.well-known/openid-configuration")

    @field_validator("client_id", "client_secret", mode="before")
    @classmethod
    def _require_printable_ascii(cls, value: object) -> object:
        if isinstance(value, str) and not (value.isascii() and value.isprintable()):
            raise ValueError("contains an invalid character; copy it again")
        return value

    @model_validator(mode="after")
    def _require_both(self) -> Self:
        if bool(self.issuer) != bool(self.client_id):
            raise ValueError("needs both an issuer and a client_id")
        return self
