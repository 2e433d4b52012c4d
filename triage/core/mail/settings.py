"""The `[mail]` settings: the SMTP server and the sender."""

from email.utils import parseaddr
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from triage.lib.settings import AnyCase, Section, relative_to_config
from triage.lib.text import normalize_email


class MailSettings(Section):
    host: str = ""
    port: int | None = Field(None, ge=1, le=65_535)
    security: Annotated[Literal["starttls", "tls", "none"], AnyCase] = "starttls"
    username: str = ""
    password: SecretStr = SecretStr("")
    sender: str = "perf-triage@localhost"
    folder: Annotated[Path, AfterValidator(relative_to_config)] = Path("mail")

    @field_validator("sender")
    @classmethod
    def _require_an_email(cls, sender: str) -> str:
        try:
            normalize_email(parseaddr(sender)[1] if sender.isprintable() else "")
        except ValueError:
            raise ValueError("must be an email address") from None
        return sender

    @model_validator(mode="after")
    def _require_a_sender(self) -> Self:
        if self.host and "sender" not in self.model_fields_set:
            raise ValueError("needs a sender as well as a host")
        return self
