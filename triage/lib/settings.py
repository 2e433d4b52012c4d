"""The base class of the settings' sections, and shared validators for paths and URLs."""

import re
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

MAX_LIST_LENGTH = 5000


class Section(BaseModel):
    # Without `hide_input_in_errors`, a misspelt key would print the password beside it.
    # `defer_build` builds one validator for the whole file, and not another for each section.
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        validate_default=True,
        defer_build=True,
    )


def _lower_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def relative_to_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / path.expanduser()


AnyCase = BeforeValidator(_lower_case)
Pattern = Annotated[str, Field(min_length=1, max_length=200)]


def validate_site_url(text: str) -> str:
    try:
        parts = urlsplit(text.strip())
        is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_url = False
    if not is_url:
        raise ValueError("must be a URL such as https://example.org or http://host:8080")
    if parts.username or parts.password or parts.query or parts.fragment:
        raise ValueError("must be the site's plain URL, without a user, ? or #")
    return parts.geturl().rstrip("/")


def validate_https_url(text: str) -> str:
    """Validate the URL of a site that is sent a secret. It needs HTTPS, except on localhost."""
    parts = urlsplit(url := validate_site_url(text))
    if parts.scheme != "https" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ValueError("must start with https://")
    return url


def validate_url(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]\S*", text) or not text.isprintable():
        raise ValueError("must be a URL such as https://example.org/page")
    return text


SiteUrl = Annotated[str, AfterValidator(validate_site_url)]
