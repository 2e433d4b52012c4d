"""Checks that the scheme fits the database, and that Bugzilla has its field."""

from collections.abc import Iterator

from triage.cases.schemes.current_scheme import current_scheme, require_same_scheme
from triage.cases.schemes.settings import SchemeSettings
from triage.cases.sync.delivery.plan import group_hint
from triage.cases.writes import select_writes
from triage.core.checks import CheckLevel, CheckResult
from triage.core.db import db
from triage.core.outbox.models import MessageState
from triage.core.settings import current_settings
from triage.lib.errors import InputError
from triage.lib.text import join_words, pluralize
from triage.people.pool.patterns import matches
from triage.trackers.bugzilla.client import Tracker
from triage.trackers.bugzilla.values import Account, Component

_SUBJECT = "Scheme"


def check_scheme_of_cases() -> Iterator[CheckResult]:
    try:
        require_same_scheme()
    except InputError as error:
        yield CheckResult(_SUBJECT, CheckLevel.FAILED, str(error))
    scheme = current_scheme()
    failed = db.session.scalars(select_writes([MessageState.FAILED])).all()
    if scheme.group and (refused := sum(group_hint(scheme) in write.reason for write in failed)):
        text = f"Bugzilla refused {pluralize(refused, 'write')} of {scheme.field}."
        fix = f"{group_hint(scheme)} Once ours is in it, send them again with `triage writes`."
        yield CheckResult(_SUBJECT, CheckLevel.FAILED, text, fix)


def check_field(tracker: Tracker, catalog: list[Component]) -> Iterator[CheckResult]:
    settings = current_settings(SchemeSettings)
    if not settings.field:
        return
    yield _check_values(tracker, settings.field)
    patterns = settings.components
    # A site has either Mozilla's one old component or its newer five, so one match is enough.
    if patterns and not any(matches(p, component) for p in patterns for component in catalog):
        text = f"No component in Bugzilla matches {join_words(patterns, 'or')}."
        yield CheckResult(_SUBJECT, CheckLevel.WARNING, text, "Correct scheme.components.")


def check_group(account: Account) -> Iterator[CheckResult]:
    scheme = current_scheme()
    if scheme.group and all(group.name != scheme.group for group in account.groups):
        text = f"{account.name} is not in {scheme.group}, so may be refused {scheme.field}."
        fix = f"Ask a Bugzilla administrator to add {account.name} to the group {scheme.group}."
        yield CheckResult(_SUBJECT, CheckLevel.WARNING, text, fix)


def _check_values(tracker: Tracker, field: str) -> CheckResult:
    legal = tracker.field_values(field)
    if not legal:
        fix = "Correct scheme.preset or scheme.field, or ask a Bugzilla administrator to add it."
        return CheckResult(
            _SUBJECT, CheckLevel.FAILED, f"Bugzilla has no drop-down field {field}.", fix
        )
    if missing := [word for word in current_scheme().vocabulary.values() if word not in legal]:
        fix = f"Add to the field, or correct the section [scheme]. It has {join_words(legal)}."
        text = f"{field} has no value {join_words(missing, 'or')}."
        return CheckResult(_SUBJECT, CheckLevel.FAILED, text, fix)
    return CheckResult(
        _SUBJECT, CheckLevel.OK, f"Bugzilla has {field}, with every value that we use."
    )
