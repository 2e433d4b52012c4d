"""The settings of the links and the help that profilers are offered."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from triage.lib.settings import Section, web_address
from triage.lib.text import one_line, shorten

WebAddress = Annotated[str, Field(max_length=2000), AfterValidator(web_address)]
Label = Annotated[str, Field(max_length=200), AfterValidator(one_line)]


class Link(Section):
    url: WebAddress
    title: Label = Field(min_length=1)
    note: Label = ""

    @model_validator(mode="before")
    @classmethod
    def _read_bare_address(cls, value: object) -> object:
        if isinstance(value, str):
            return {"url": value, "title": shorten(value.rpartition("://")[2])}
        return value


class LearningSettings(Section):
    links: tuple[Link, ...] = Field((), max_length=20)
    help_channel: Label = ""
    help_url: WebAddress | None = None

    @model_validator(mode="after")
    def _require_a_channel(self) -> Self:
        if self.help_url and not self.help_channel:
            raise ValueError("needs a help_channel beside the help_url")
        return self
