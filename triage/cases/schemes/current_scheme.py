"""Builds the scheme from the settings."""

from functools import lru_cache

from triage.cases.schemes.field_scheme import FieldScheme
from triage.cases.schemes.priorities import PriorityLevel
from triage.cases.schemes.scheme import Scheme
from triage.cases.schemes.settings import SchemeSettings
from triage.cases.schemes.tag_scheme import TagScheme
from triage.cases.settings import ReviewSettings
from triage.core.settings import current_settings


def current_scheme() -> Scheme:
    return scheme_from(
        current_settings(SchemeSettings), current_settings(ReviewSettings).priorities
    )


@lru_cache(maxsize=16)
def scheme_from(settings: SchemeSettings, choices: tuple[str, ...] = ()) -> Scheme:
    """Build a scheme. `choices`, if given, overrides which priorities are offered."""
    grades = tuple(
        PriorityLevel(p.name, p.meaning, p.advice, p.key in choices if choices else p.offered)
        for p in settings.priorities
    )
    if not settings.field:
        needs_analysis, analyzed = settings.needs_analysis.lower(), settings.analyzed.lower()
        return TagScheme(grades, settings.prefix, needs_analysis, analyzed)
    return FieldScheme(
        grades,
        field=settings.field,
        title=settings.title or settings.field,
        needs_analysis=settings.needs_analysis,
        asking=settings.asking,
        analyzed=settings.analyzed,
        nominated=settings.nominated,
        declined=settings.declined,
        components=settings.components,
        group=settings.group,
    )
