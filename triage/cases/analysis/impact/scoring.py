"""Maps an impact score to a priority and to keywords, and checks that Bugzilla has those."""

from collections.abc import Iterator

from triage.cases.analysis.impact.answers import default_priority
from triage.cases.analysis.impact.weights import VERSIONS, Band
from triage.cases.models import Case
from triage.cases.schemes.current_scheme import current_scheme
from triage.cases.settings import ImpactSettings
from triage.core.checks import CheckLevel, CheckResult
from triage.core.settings import current_settings
from triage.lib.errors import InputError
from triage.lib.text import join_words
from triage.trackers.bugzilla.catalog import known_keywords
from triage.trackers.bugzilla.client import Tracker


def priority_for(band: Band) -> str:
    configured: str | None = getattr(current_settings(ImpactSettings), band)
    choices = current_scheme().choices
    if configured is None:
        return default_priority(band, choices)
    for choice in choices:
        if choice.casefold() == configured.casefold():
            return choice
    raise InputError(f"The setting impact.{band} must be {join_words(choices, 'or')}.")


def check_impact_settings() -> None:
    """Validate the `[impact]` priorities. This needs the scheme, so loading cannot do it."""
    for band in Band:
        priority_for(band)


def keywords_on_approval(case: Case) -> tuple[str, ...]:
    """Return the keywords to add. Delivery skips any that the bug has or Bugzilla lacks."""
    impact = case.analysis.impact if case.analysis else None
    return impact.keywords if impact and current_settings(ImpactSettings).add_keywords else ()


def awaits_keywords(case: Case) -> bool:
    """Return whether an approval would add a keyword, according to the mirror."""
    wanted = set(keywords_on_approval(case))
    if not (wanted and case.bug):
        return False
    return bool(wanted & known_keywords() - set(map(str.lower, case.bug.snapshot.keywords)))


def check_keywords(tracker: Tracker) -> Iterator[CheckResult]:
    """Report missing keywords as OK: writes skip them, and a stock Bugzilla has none of them."""
    if not current_settings(ImpactSettings).add_keywords:
        return
    wanted = {option.keyword for weights in VERSIONS.values() for option in weights.options}
    text = "Bugzilla has all that an impact score implies."
    if missing := sorted(wanted - {"", *map(str.lower, tracker.keywords())}):
        text = (
            f"Approvals leave out {join_words(missing)} until a Bugzilla administrator adds them."
        )
    yield CheckResult("Keywords", CheckLevel.OK, text)
