"""The `[learning]` settings: the team's own links and help channel, shown to profilers."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from triage.lib.settings import Section, validate_url
from triage.lib.text import one_line, shorten

Url = Annotated[str, Field(max_length=2000), AfterValidator(validate_url)]
Label = Annotated[str, Field(max_length=200), AfterValidator(one_line)]


class Link(Section):
    url: Url
    title: Label = Field(min_length=1)
    note: Label = ""

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_url(cls, value: object) -> object:
        if isinstance(value, str):
            return {"url": value, "title": shorten(value.rpartition("://")[2])}
        return value


class LearningSettings(Section):
    links: tuple[Link, ...] = Field((), max_length=20)
    help_channel: Label = ""
    help_url: Url | None = None

    @model_validator(mode="after")
    def _require_a_channel(self) -> Self:
        if self.help_url and not self.help_channel:
            raise ValueError("needs a help_channel beside the help_url")
        return self
