"""Loads and validates the plan, `codediff.toml`, which says what code to produce and how."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path, PurePosixPath
from typing import Annotated, Self

from pydantic import AfterValidator, Field, ValidationError, field_validator, model_validator

from triage.lib.errors import InputError
from triage.lib.settings import Section
from triage.lib.settings_file import describe_problems, read_toml
from triage.lib.text import join_words, shorten
from triage.toolkit.codediff.limits import DEFAULT_EXAMPLES, MAX_EXAMPLES

MAX_ENTRIES = 200
MAX_SECONDS = 86_400

_CONFIG_KEYS = ("configuration", "target")
_COMMAND_KEYS = ("build", "repository", "input", "output", "options", *_CONFIG_KEYS)
_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_NAME = re.compile(r"\w[\w.+-]{0,99}", re.ASCII)


def _validate_argument(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a null character")
    return text


def _validate_git_name(text: str) -> str:
    if not re.fullmatch(r"\w[\w./+@-]{0,254}", text):
        raise ValueError("is not a name that git takes")
    return text


def _check_placeholders(text: str, known: Sequence[str]) -> None:
    for name in _PLACEHOLDER.findall(text):
        if name not in known:
            choices = join_words(f"{{{each}}}" for each in known)
            raise ValueError(f"holds {{{shorten(name)}}}, but only {choices} are known")


def _validate_command(words: tuple[str, ...]) -> tuple[str, ...]:
    for word in words:
        _check_placeholders(word, _COMMAND_KEYS)
        if "{options}" in word and word != "{options}":
            raise ValueError("must have {options} as a word of its own")
        # Such a word is most likely a script for `sh -c`, where a name would be read as code.
        if _PLACEHOLDER.search(word) and len(word.split()) > 1:
            raise ValueError("cannot have a placeholder and a space in one word")
    if words and not any("{input}" in word for word in words):
        raise ValueError("must hold {input}")
    return words


def _validate_option(text: str) -> str:
    _check_placeholders(text, [name for name in _COMMAND_KEYS if name != "options"])
    return text


def _validate_glob(text: str) -> str:
    _check_placeholders(text, _CONFIG_KEYS)
    path = PurePosixPath(text)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError(f"holds {shorten(text)!r}, which is no path inside its folder")
    return text


Word = Annotated[str, AfterValidator(_validate_argument)]
Words = Annotated[tuple[Word, ...], Field(max_length=MAX_ENTRIES)]
Command = Annotated[Words, AfterValidator(_validate_command)]
GitName = Annotated[str, AfterValidator(_validate_git_name)]
Option = Annotated[Word, AfterValidator(_validate_option)]
Glob = Annotated[Word, AfterValidator(_validate_glob)]


class Configuration(Section):
    target: Word = ""
    options: tuple[Option, ...] = Field((), max_length=MAX_ENTRIES)


class Collection(Section):
    inputs: tuple[Glob, ...] = Field(min_length=1, max_length=MAX_ENTRIES)
    # Whether each side's inputs are in its own build. Otherwise both use the plan's folder.
    in_build: bool = False
    # Defaults to the plan's command. With no command, the inputs are compared directly.
    command: Command | None = None


class DiffPlan(Section):
    main_branch: GitName = "main"
    remote: GitName = "origin"
    paths: Words = Field(("**",), min_length=1)
    builds: Word = ""
    head: Word = ""
    command: Command = ()
    timeout: int = Field(300, ge=1, le=MAX_SECONDS)
    top: int = Field(DEFAULT_EXAMPLES, ge=0, le=MAX_EXAMPLES)
    configurations: dict[str, Configuration] = Field(
        {"default": Configuration()}, min_length=1, max_length=MAX_ENTRIES
    )
    collections: dict[str, Collection] = Field({}, max_length=MAX_ENTRIES)

    @field_validator("configurations", "collections")
    @classmethod
    def _validate_names(cls, named: dict[str, object]) -> dict[str, object]:
        for name in named:
            if not _NAME.fullmatch(name):
                raise ValueError(
                    f"names {shorten(name)!r}; use up to 100 letters, digits and . + - _"
                )
        return named

    @model_validator(mode="after")
    def _reject_ineffective_settings(self) -> Self:
        """Reject settings that could only ever give "no diffs", or would be silently ignored."""
        for (name, collection), (key, configuration) in product(
            self.collections.items(), self.configurations.items()
        ):
            command = " ".join(self.arguments_of(name, key))
            if not (collection.in_build or "{build}" in command):
                raise ValueError(
                    f"collections.{name} is the same on both sides; it needs in_build = true,"
                    " or a command with {build}"
                )
            if not configuration.target and "{target}" in " ".join([command, *collection.inputs]):
                raise ValueError(f"configurations.{key}.target is missing")
        commands = " ".join(word for name in self.collections for word in self.command_of(name))
        for key, configuration in self.configurations.items():
            if configuration.options and self.collections and "{options}" not in commands:
                raise ValueError(f"configurations.{key}.options needs a command with {{options}}")
        return self

    def command_of(self, collection: str) -> tuple[str, ...]:
        own = self.collections[collection].command
        return self.command if own is None else own

    def arguments_of(self, collection: str, configuration: str) -> list[str]:
        """Return the command's arguments, with `{options}` expanded."""
        options = self.configurations[configuration].options
        return [
            each
            for word in self.command_of(collection)
            for each in (options if word == "{options}" else [word])
        ]


def load_plan(path: Path) -> DiffPlan:
    if not path.is_file():
        raise InputError(f"There is no {path}. Write one, or name another with --plan.")
    try:
        return DiffPlan.model_validate(read_toml(path))
    except ValidationError as error:
        problems = error.errors(include_input=False)
    within = [str(part) for part in problems[0]["loc"][:2]]
    sections = {
        "configurations": Configuration.model_fields,
        "collections": Collection.model_fields,
    }
    inner = sections.get(within[0], {}) if within else {}
    known = [*(".".join([*within, key]) for key in inner), *DiffPlan.model_fields]
    raise InputError(f"{path}: {describe_problems(problems, known)}")


def fill_placeholders(text: str, values: Mapping[str, str]) -> str:
    """Fill in placeholders in one pass, so that values are never expanded themselves."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)
