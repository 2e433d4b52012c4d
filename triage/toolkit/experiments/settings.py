"""The settings that `triage investigate` reads, and the splitting of the benchmark's command."""

import shlex
from collections.abc import Sequence

from pydantic import Field, field_validator

from triage.lib.errors import InputError
from triage.lib.settings import Section

PLACEHOLDER = "{benchmark}"


class BuildSettings(Section):
    build_url: str = Field("", max_length=2000)
    benchmark_command: str = Field("", max_length=2000)

    @field_validator("build_url")
    @classmethod
    def _require_commit_placeholder(cls, template: str) -> str:
        if template and "{commit}" not in template:
            raise ValueError("must hold {commit}")
        return template


def split_command(template: str) -> list[str]:
    if "\0" in template:
        raise InputError("benchmark_command holds a null character.")
    try:
        words = shlex.split(template)
    except ValueError as error:
        raise InputError(f"benchmark_command cannot be split into words: {error}.") from None
    # Such a word is most likely a script for `sh -c`, where the name would be read as code.
    if any(PLACEHOLDER in word and len(word.split()) > 1 for word in words):
        raise InputError(f"In benchmark_command, {PLACEHOLDER} cannot share its word with spaces.")
    return words


def for_benchmark(words: Sequence[str], benchmark: str) -> list[str]:
    return [word.replace(PLACEHOLDER, benchmark) for word in words]
