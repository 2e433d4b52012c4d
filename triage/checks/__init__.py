"""The checks of `triage check`: they test each setting and connection, and suggest fixes."""

from collections.abc import Iterator

from triage.checks.chat import check_chat
from triage.checks.finding import Finding, Level
from triage.checks.forge import check_forge
from triage.checks.local import check_database, check_secret_key
from triage.checks.mail import check_mail
from triage.checks.oidc import check_oidc
from triage.checks.reports import check_reports
from triage.checks.scheme import check_scheme_of_cases
from triage.checks.tracker import check_bugzilla

__all__ = ["Finding", "Level", "run_checks"]


def run_checks() -> Iterator[Finding]:
    yield check_secret_key()
    yield (database := check_database())
    has_database = database.level is Level.OK
    if has_database:
        yield from check_scheme_of_cases()
    yield from check_bugzilla(with_pool=has_database)
    if has_database:
        yield from check_reports()
    yield from check_forge(with_projects=has_database)
    yield from check_mail(with_members=has_database)
    yield from check_chat(with_outbox=has_database)
    yield from check_oidc()
