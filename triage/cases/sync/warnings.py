"""Warnings that the sync skips bugs or is misconfigured."""

from triage.cases.sync.models import skipped_bugs
from triage.core import clock
from triage.core.settings import current_settings
from triage.people.accounts.members import active_members
from triage.people.pool.coverage import key_patterns
from triage.people.pool.patterns import matching_nothing
from triage.people.pool.terms import current_iteration, profiler_terms
from triage.trackers.bugzilla.catalog import active_components
from triage.trackers.bugzilla.settings import BugzillaSettings


def current_warnings() -> list[str]:
    skipped = [f"Bug {bug.bug_id} was skipped. {bug.reason}" for bug in skipped_bugs()]
    return skipped + setup_warnings()


def setup_warnings() -> list[str]:
    warnings = [
        f"{member.name} can be given no bugs: {member.login_problem}."
        for member in active_members()
        if member.login_problem
    ]
    if not profiler_terms():
        warnings.append("The pool has no profiler; add some with `triage pool import`.")
    if (iteration := current_iteration()) and iteration.is_overdue(clock.today()):
        warnings.append(f"{iteration.name} ended on {iteration.ends_on}, and has no successor.")
    if catalog := active_components():
        products = {component.product.casefold() for component in catalog}
        warnings += [
            f"Bugzilla has no product {name}, which bugzilla.products names."
            for name in current_settings(BugzillaSettings).products
            if name.casefold() not in products
        ]
        warnings += [
            f"No component in Bugzilla matches the key component {pattern}."
            for pattern in matching_nothing(key_patterns(), catalog)
        ]
    return warnings
