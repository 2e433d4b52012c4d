"""Sets a member's mentor."""

from triage.core.db import transaction
from triage.people.accounts.members import require_member


def give_mentor(newcomer, mentor):
    with transaction():
        require_member(newcomer).mentor = require_member(mentor)
