"""Checks Bugzilla: the API key, edit permission, and the names that the pool relies on."""

from collections.abc import Iterator

from triage.cases.analysis.impact.scoring import check_keywords
from triage.cases.lingering.checks import check_lingering
from triage.cases.schemes.checks import check_field, check_group
from triage.cases.sync.models import MOZILLA_POLL_INTERVAL
from triage.core import clock
from triage.core.checks import CheckLevel, CheckResult
from triage.core.settings import current_settings
from triage.lib.text import join_words, pluralize
from triage.people.accounts.members import active_members, login_problem
from triage.people.accounts.models import Role
from triage.people.pool.coverage import coverage
from triage.people.pool.patterns import ComponentIndex
from triage.people.pool.snapshot import read_pool
from triage.people.pool.terms import current_iteration
from triage.trackers.bugzilla.catalog import components_of
from triage.trackers.bugzilla.client import Tracker, configured_tracker
from triage.trackers.bugzilla.errors import KeyRejectedError, TrackerError, TrackerThrottledError
from triage.trackers.bugzilla.hold import lift_hold
from triage.trackers.bugzilla.models import HoldKind
from triage.trackers.bugzilla.settings import BugzillaSettings
from triage.trackers.bugzilla.values import Component, Product

_PRODUCTS_TO_ASK = 10
_NEW_KEY = "Make a key in Bugzilla under Preferences, API Keys, and set bugzilla.api_key."


def check_bugzilla(*, with_pool: bool) -> Iterator[CheckResult]:
    if with_pool:
        lift_hold(HoldKind.WRONG_KEY)  # This check retests the key. A ban stays in force.
    with configured_tracker(has_database=with_pool) as tracker:
        try:
            yield _check_site(tracker)
            yield from _check_key(tracker)
            if tracker.connection.is_red_hat and not current_settings(BugzillaSettings).products:
                text = "Red Hat's Bugzilla may time out when it is asked for every product."
                fix = "List yours in bugzilla.products."
                yield CheckResult("Components", CheckLevel.WARNING, text, fix)
            products = tracker.catalog()
            yield from _check_products(tracker, products)
            yield from check_lingering(tracker)
            yield from check_field(tracker, components_of(products))
            yield from check_keywords(tracker)
            if with_pool:
                yield from _check_key_components(components_of(products))
                yield from _check_members(tracker)
        except KeyRejectedError as error:
            yield CheckResult("Key", CheckLevel.FAILED, str(error), _NEW_KEY)
        except TrackerThrottledError as error:
            fix = "Wait: on Mozilla's site, each request during a ban starts it again."
            yield CheckResult("Bugzilla", CheckLevel.FAILED, str(error), fix)
        except TrackerError as error:
            fix = "Check bugzilla.url, and that this machine can reach it."
            yield CheckResult("Bugzilla", CheckLevel.FAILED, str(error), fix)
    if with_pool:
        yield from _check_roles()


def _check_site(tracker: Tracker) -> CheckResult:
    settings = current_settings(BugzillaSettings)
    text = f"{settings.url} runs version {tracker.connection.version}."
    shortest = MOZILLA_POLL_INTERVAL.seconds
    if tracker.connection.is_mozilla and settings.sync_seconds < shortest:
        fix = f"It allows one poll in five minutes, so we wait: set sync_seconds = {shortest}."
        return CheckResult("Bugzilla", CheckLevel.WARNING, text, fix)
    return CheckResult("Bugzilla", CheckLevel.OK, text)


def _check_key(tracker: Tracker) -> Iterator[CheckResult]:
    settings = current_settings(BugzillaSettings)
    if not settings.has_key:
        level = CheckLevel.FAILED if settings.write else CheckLevel.WARNING
        yield CheckResult("Key", level, "There is none, so public bugs are only read.", _NEW_KEY)
        return
    account = tracker.own_account()
    if account is None:
        text = "It works, but Bugzilla does not say whose it is, so its rights are unknown."
        fix = "Set bugzilla.login to the key's account."
        yield CheckResult("Key", CheckLevel.WARNING, text, fix)
    elif any(group.name == "editbugs" for group in account.groups):
        yield CheckResult("Key", CheckLevel.OK, f"It belongs to {account.name}, who may edit bugs.")
    else:
        fix = f"Ask a Bugzilla administrator to add {account.name} to the group editbugs."
        yield CheckResult("Key", CheckLevel.FAILED, f"{account.name} may not edit bugs.", fix)
    if account:
        yield from check_group(account)
    if settings.write:
        yield CheckResult("Writes", CheckLevel.OK, "They are on.")
    else:
        text = "They are off: assignments are a preview."
        fix = "Set bugzilla.write = true when the preview looks right."
        yield CheckResult("Writes", CheckLevel.WARNING, text, fix)


def _check_products(tracker: Tracker, products: list[Product]) -> Iterator[CheckResult]:
    known = {product.name.casefold(): product.name for product in products if product.is_active}
    wanted = current_settings(BugzillaSettings).products
    for name in wanted:
        if name.casefold() not in known:
            text = f"Bugzilla shows us no product {name}."
            yield CheckResult("Components", CheckLevel.FAILED, text, "Correct bugzilla.products.")
    count = pluralize(len(components_of(products)), "component")
    yield CheckResult("Components", CheckLevel.OK, f"Bugzilla shows us {count}.")

    names = [known[key] for key in map(str.casefold, wanted or sorted(known)) if key in known]
    details = filter(None, map(tracker.product, names[:_PRODUCTS_TO_ASK]))
    if lacking := [p.name for p in details if not any(c.needinfo for c in p.components)]:
        yield CheckResult(
            "Needinfo",
            CheckLevel.WARNING,
            f"There is no needinfo flag in {join_words(lacking)}, so on an owned bug the profiler "
            "is only put on CC.",
            "Ask a Bugzilla administrator for a requestable bug flag named needinfo.",
        )


def _check_key_components(catalog: list[Component]) -> Iterator[CheckResult]:
    subject = "Key components"
    covers = coverage(read_pool(), catalog=ComponentIndex(catalog))
    for cover in covers:
        if not cover.components:
            text = f"No component in Bugzilla matches {cover.pattern}."
            fix = "Correct it in the roster or in pool.key_components; it may have been renamed."
            yield CheckResult(subject, CheckLevel.FAILED, text, fix)
        elif cover.has_gap:
            gaps = map(str, cover.uncovered) if cover.representatives else [cover.pattern]
            text = f"No representative for {join_words(gaps)}."
            fix = "Add it to a profiler's components in the roster."
            yield CheckResult(subject, CheckLevel.WARNING, text, fix)
    if covers and all(cover.components and not cover.has_gap for cover in covers):
        text = f"Each of the {len(covers)} has a representative."
        yield CheckResult(subject, CheckLevel.OK, text)


def _check_members(tracker: Tracker) -> Iterator[CheckResult]:
    members = active_members()
    accounts = tracker.accounts([member.login for member in members])
    results = []
    for member in members:
        account = accounts.get(member.login)
        if problem := login_problem(member.login, account):
            text = f"{member.name}: {problem}."
            fix = "Put their Bugzilla login in the roster's column login, and import it again."
            results.append(CheckResult("Members", CheckLevel.FAILED, text, fix))
        elif account and account.blocks_needinfo and member.has_role(Role.PROFILER):
            text = f"{member.name} blocks needinfo requests, so cannot be given an owned bug."
            fix = "Ask them to allow requests in their Bugzilla preferences."
            results.append(CheckResult("Members", CheckLevel.WARNING, text, fix))
    yield from results
    if members and not results:
        yield CheckResult("Members", CheckLevel.OK, f"All {len(members)} have a Bugzilla account.")


def _check_roles() -> Iterator[CheckResult]:
    members = active_members()
    if missing := [role for role in Role if not any(member.has_role(role) for member in members)]:
        text = f"The pool has no {join_words(missing, 'or')}."
        yield CheckResult("Pool", CheckLevel.WARNING, text, "Add people with `triage pool import`.")
    if (iteration := current_iteration()) and iteration.is_overdue(clock.today()):
        text = f"{iteration.name} ended on {iteration.ends_on}."
        yield CheckResult("Pool", CheckLevel.WARNING, text, "Run `triage pool iteration --start`.")
