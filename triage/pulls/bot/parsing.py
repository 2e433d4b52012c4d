"""Parses the bot commands in a pull request comment."""

import difflib
import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

MAX_COMMANDS = 5

_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_CODE = re.compile(r"`+[^`]*`+")

# Options of `needs-analysis`. `with-details` replies with a code, to be sent back to confirm.
PREVIEW, WITH_DETAILS = "preview", "with-details"
_OPTION = re.compile(r"-*(?:(preview)|with[- ]details(?:\s+([0-9a-f]{8}))?)(?![\w-])")


class Verb(StrEnum):
    RUN = "perf run"
    JUSTIFY = "justify-performance"
    NEEDS_ANALYSIS = "needs-analysis"
    HELP = "help"


class BotCommand(NamedTuple):
    # None if it is mistyped. The argument is then the verb that was likely meant, if any.
    verb: Verb | None
    argument: str = ""


def parse_commands(body: str, bot: str) -> list[BotCommand]:
    """Parse a comment, skipping quotes and code. A mid-line mention needs an exact command."""
    mention = re.compile(
        rf"(?<![\w/`\\])@{re.escape(bot)}(?:\[bot\])?(?![\w/-])[\s:,]*", re.IGNORECASE
    )
    lines = _HIDDEN.sub("", body).splitlines()
    commands: list[BotCommand] = []
    for index in _prose_lines(lines):
        line = lines[index]
        found = mention.search(_CODE.sub(lambda code: "`" * len(code[0]), line))
        if found is None:
            continue
        command = _parse_command(line[found.end() :])
        if command.verb is Verb.JUSTIFY:
            reason = "\n".join([command.argument, *lines[index + 1 :]]).strip()
            return [*commands, BotCommand(Verb.JUSTIFY, reason)]
        if command not in commands and (command.verb or not line[: found.start()].strip()):
            commands.append(command)
        if len(commands) == MAX_COMMANDS:
            break
    return commands


def _prose_lines(lines: list[str]) -> Iterator[int]:
    fence = ""
    for index, line in enumerate(lines):
        if mark := _FENCE.match(line):
            fence = "" if fence and mark[1].startswith(fence) else fence or mark[1]
        elif not (fence or line.startswith(("    ", "\t")) or line.lstrip().startswith(">")):
            yield index


def _parse_command(text: str) -> BotCommand:
    for verb in Verb:
        pattern = verb.replace(" ", r"\s+")
        if found := re.match(rf"{pattern}(?![\w-])[\s:]*", text, re.IGNORECASE):
            return BotCommand(verb, _parse_argument(verb, text[found.end() :]))
    words = text[:100].lower().split()
    starts = (" ".join(words[:count]) for count in (2, 1))
    close = (match for start in starts for match in difflib.get_close_matches(start, Verb, 1, 0.5))
    return BotCommand(None, next(close, ""))


def _parse_argument(verb: Verb, text: str) -> str:
    if verb is Verb.NEEDS_ANALYSIS and (option := _OPTION.match(text.lower())):
        return PREVIEW if option[1] else f"{WITH_DETAILS} {option[2] or ''}".rstrip()
    return text if verb is Verb.JUSTIFY else ""
