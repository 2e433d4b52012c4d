"""Parses and scores answers to the impact questions, using exact decimal arithmetic."""

import difflib
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from urllib.parse import unquote, urlencode

from triage.cases.analysis.impact.weights import (
    TICKED,
    VERSIONS,
    Band,
    ImpactQuestion,
    Option,
    current_version,
    current_weights,
)
from triage.lib.errors import InputError
from triage.lib.text import join_words, shorten

CALCULATOR = "https://mozilla.github.io/perf-triage/calculator.html"
MAX_ANSWERS_LENGTH = 2000

# A calculator URL, its query string, or the same parameters as a mapping.
GivenAnswers = str | Mapping[str, str | bool]

_UNTICKED = "false"
# In the comment that the calculator generates, a bracket follows the URL.
_QUERY_OF_LINK = re.compile(r"https?://[^\s?]*\??([^\s#)>]*)")


@dataclass(frozen=True)
class ScoreEffect:
    """One answer's contribution to the score."""

    answer: str
    points: Decimal
    factor: Decimal

    @property
    def amount(self) -> str:
        plus = f"+{_format_decimal(self.points)}" if self.points else ""
        times = f"\N{MULTIPLICATION SIGN}{_format_decimal(self.factor)}" if self.factor != 1 else ""
        return f"{plus} {times}".strip()

    def __str__(self) -> str:
        return f"{self.answer} {self.amount}"


@dataclass(frozen=True)
class Impact:
    version: str
    answers: Mapping[str, str]
    score: Decimal
    band: Band
    keywords: tuple[str, ...]
    # Points first, then factors. Empty if the score is zero.
    effects: tuple[ScoreEffect, ...]

    @property
    def figure(self) -> str:
        """Return the score as text, unrounded: rounding could show a low 9.996 as 10."""
        return _format_decimal(self.score)

    @property
    def query(self) -> str:
        return urlencode(self.answers)

    @property
    def link(self) -> str:
        return f"{CALCULATOR}?{self.query}"


def score_impact(answers: Mapping[str, str], version: str) -> Impact:
    """Score the answers with the weights of `version`: sum of points times product of factors."""
    return _score(tuple(answers.items()), version)


@lru_cache(maxsize=512)
def _score(answers: tuple[tuple[str, str], ...], version: str) -> Impact:
    weights = VERSIONS[version]
    given = (weights.defaults | dict(answers)).items()
    chosen = [option for option in weights.options if (option.parameter, option.value) in given]
    effects = [effect for question in weights.questions for effect in _effects(question, chosen)]
    points = sum((effect.points for effect in effects), Decimal(0))
    score = points * math.prod(effect.factor for effect in effects)
    moving = [effect for effect in effects if effect.amount and score]
    return Impact(
        version=version,
        answers={option.parameter: option.value for option in chosen},
        score=score,
        band=weights.band_of(score),
        keywords=tuple(sorted({option.keyword for option in chosen if option.keyword})),
        effects=tuple(sorted(moving, key=lambda effect: not effect.points)),
    )


def parse_impact(given: GivenAnswers | None) -> Impact | None:
    """Parse and score the answers with the current weights. Return None if there are none."""
    if given is None or (isinstance(given, str) and not given.strip()):
        return None
    pairs = _parse_query(given) if isinstance(given, str) else given.items()
    return score_impact(_validate_answers(pairs), current_version())


def default_priority(band: Band, choices: Sequence[str]) -> str:
    """Return the priority named like the band, else the first, middle or last of `choices`."""
    if band in choices:
        return band.value
    return choices[{Band.HIGH: 0, Band.MEDIUM: len(choices) // 2}.get(band, -1)]


def _effects(question: ImpactQuestion, chosen: Sequence[Option]) -> Iterator[ScoreEffect]:
    options = [option for option in question.options if option in chosen]
    if question.cap and options:
        points = sum((option.points for option in options), Decimal(0))
        factor = math.prod((option.factor for option in options), start=Decimal(1))
        yield ScoreEffect(
            join_words(option.label for option in options), points, min(factor, question.cap)
        )
        return
    for option in options:
        answer = f"{question.title}: {option.label}" if question.default else option.label
        yield ScoreEffect(answer, option.points, option.factor)


def _parse_query(text: str) -> list[tuple[str, str]]:
    if len(text) > MAX_ANSWERS_LENGTH:
        raise _impact_error(f"The impact answers may have up to {MAX_ANSWERS_LENGTH:,} characters.")
    link = _QUERY_OF_LINK.search(text)
    parts = [part.partition("=") for part in re.findall(r"[^\s&,?]+", link[1] if link else text)]
    if not parts:
        raise _impact_error("That holds no answers; fill in the calculator, then copy its URL.")
    return [(unquote(name), unquote(value) if sign else TICKED) for name, sign, value in parts]


def _validate_answers(pairs: Iterable[tuple[str, str | bool]]) -> dict[str, str]:
    allowed: dict[str, list[str]] = {}
    for option in current_weights().options:
        values = [TICKED, _UNTICKED] if option.value == TICKED else [option.value]
        allowed.setdefault(option.parameter, []).extend(values)
    answers: dict[str, str] = {}
    for typed_name, typed_value in pairs:
        name, value = typed_name.lower(), str(typed_value).lower()
        if name not in allowed:
            close = difflib.get_close_matches(name[:100], allowed, 1)
            hint = f"did you mean {close[0]}?" if close else "use a link of the impact calculator."
            raise _impact_error(f"There is no impact question {shorten(typed_name)!r}; {hint}")
        if value not in allowed[name]:
            choices = join_words(allowed[name], "or")
            raise _impact_error(f"{shorten(value)!r} is no answer to {name}; use {choices}.")
        if answers.setdefault(name, value) != value:
            raise _impact_error(f"{name} has two answers, {answers[name]} and {value}; keep one.")
    return answers


def _impact_error(message: str) -> InputError:
    return InputError(message, field="impact")


def _format_decimal(number: Decimal) -> str:
    return f"{number.normalize():f}"
