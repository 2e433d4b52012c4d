"""The impact questions and their weights, by version.

Analyses store a version's name, so never change or remove a version: add a new one. The parameters
and values are those in the URLs of Mozilla's calculator.
"""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

TICKED = "true"


class Band(StrEnum):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"
    NONE = "none"


@dataclass(frozen=True)
class Option:
    parameter: str
    value: str
    label: str
    points: Decimal
    factor: Decimal
    keyword: str


@dataclass(frozen=True)
class ImpactQuestion:
    title: str
    options: tuple[Option, ...]
    # With a default, exactly one option applies. Without one, any number may be ticked.
    default: str | None = None
    # Upper limit for the product of the ticked factors.
    cap: Decimal | None = None


@dataclass(frozen=True)
class Weights:
    questions: tuple[ImpactQuestion, ...]
    medium_from: Decimal
    high_from: Decimal

    @property
    def options(self) -> list[Option]:
        return [option for question in self.questions for option in question.options]

    @property
    def defaults(self) -> dict[str, str]:
        return {q.options[0].parameter: q.default for q in self.questions if q.default}

    def band_of(self, score: Decimal) -> Band:
        if score >= self.high_from:
            return Band.HIGH
        if score >= self.medium_from:
            return Band.MEDIUM
        return Band.LOW if score else Band.NONE


def _option(
    answer: str, label: str, plus: str = "0", times: str = "1", keyword: str = ""
) -> Option:
    parameter, _, value = answer.partition("=")
    return Option(parameter, value or TICKED, label, Decimal(plus), Decimal(times), keyword)


_RESPONSIVENESS = "perf:responsiveness"
_PAGE_LOAD = "perf:pageload"
_RESOURCES = "perf:resource-use"

_MARCH_2025 = (
    ImpactQuestion(
        "Platforms",
        (
            _option("platform-windows", "Windows", times="3"),
            _option("platform-macos", "macOS", times="3"),
            _option("platform-linux", "Linux"),
            _option("platform-android", "Android", times="3"),
        ),
        cap=Decimal(4),
    ),
    ImpactQuestion(
        "Browser",
        (
            _option("affects-browser=minor", "little effect"),
            _option("affects-browser=startup", "slow to start", plus="5", keyword="perf:startup"),
            _option("affects-browser=shutdown", "slow to quit", plus="2"),
            _option("affects-browser=jank", "janky", plus="5", keyword=_RESPONSIVENESS),
            _option("affects-browser=major", "unusable", plus="10", keyword=_RESPONSIVENESS),
        ),
        default="minor",
    ),
    ImpactQuestion(
        "Site",
        (
            _option("affects-site=minor", "little effect"),
            _option("affects-site=noticeable", "janky", plus="2", keyword=_RESPONSIVENESS),
            _option("affects-site=major", "unusable", plus="3", keyword=_RESPONSIVENESS),
        ),
        default="minor",
    ),
    ImpactQuestion(
        "Page load",
        (
            _option("pageload-impact=none", "no effect"),
            _option("pageload-impact=some", "slower", plus="5", keyword=_PAGE_LOAD),
            _option("pageload-impact=severe", "much slower", plus="10", keyword=_PAGE_LOAD),
        ),
        default="none",
    ),
    ImpactQuestion(
        "Resource use",
        (
            _option("resource-impact=none", "no effect"),
            _option("resource-impact=some", "higher", plus="0.4", keyword=_RESOURCES),
            _option("resource-impact=severe", "much higher", plus="2", keyword=_RESOURCES),
        ),
        default="none",
    ),
    ImpactQuestion(
        "Configuration",
        (
            _option("affects-scenario=general", "any"),
            _option("affects-scenario=common", "a common one", times="0.5"),
            _option("affects-scenario=rare", "a rare one", times="0.3"),
        ),
        default="general",
    ),
    ImpactQuestion(
        "Websites",
        (
            _option("pages-affected=rare", "rare ones", times="0.3"),
            _option("pages-affected=common", "common ones"),
            _option("pages-affected=major", "major ones", times="5", keyword="top50"),
        ),
        default="common",
    ),
    ImpactQuestion(
        "Also",
        (
            _option("animation", "Animations stutter", plus="1", keyword="perf:animation"),
            _option("reproducible", "Reproduced locally", times="2", keyword="reproducible"),
            _option("multiple-sites", "Several sites", times="2"),
            _option("multiple-reporters", "Several reporters", times="1.5"),
            _option("chrome", "Chrome has it too", times="0.3"),
        ),
    ),
)

# Oldest first.
VERSIONS = {"2025-03": Weights(_MARCH_2025, medium_from=Decimal(10), high_from=Decimal(40))}


def current_version() -> str:
    return next(reversed(VERSIONS))


def current_weights() -> Weights:
    return VERSIONS[current_version()]
