"""Renders a bug's page with the forms that the member may use, or a posted one with its errors."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from typing import Any

from flask import abort, render_template

from triage.cases import queries, transitions
from triage.cases.analysis import drafts
from triage.cases.analysis.forms import (
    AnalysisForm,
    BugEvidence,
    HandBackForm,
    OutcomeForm,
    QuestionForm,
    TakeForm,
    TimeForm,
    WithdrawalForm,
    initial_analysis_form,
    initial_outcome_form,
)
from triage.cases.enums import WITH_PROFILER, State
from triage.cases.follow_up import approved_bugs
from triage.cases.forms import CaseForm, ReassignForm
from triage.cases.models import Case
from triage.cases.review.forms import ApprovalForm, SendBackForm
from triage.cases.review.undo import role_to_undo, undoable_step
from triage.cases.sync.delivery.write_preview import WritePreview
from triage.cases.sync.filing.actions import filing_of_bug
from triage.core.slots import Slot
from triage.core.web.form_errors import validate
from triage.core.web.submissions.keys import derive_key
from triage.people.accounts.access import current_member
from triage.people.accounts.models import Member, Role
from triage.people.pool.terms import is_in_pool, profiler_terms

_FORM_NAMES: dict[str, type[CaseForm]] = {
    "analysis_form": AnalysisForm,
    "approval_form": ApprovalForm,
    "hand_back_form": HandBackForm,
    "outcome_form": OutcomeForm,
    "question_form": QuestionForm,
    "reassign_form": ReassignForm,
    "send_back_form": SendBackForm,
    "take_form": TakeForm,
    "time_form": TimeForm,
    "withdrawal_form": WithdrawalForm,
}


EVIDENCE: Slot[Callable[[Case], BugEvidence]] = Slot()


def case_or_404(bug_id: int) -> Case:
    case = queries.find_case(bug_id)
    if case is None or (case.bug is None and not current_member().has_role(Role.ADMIN)):
        abort(404, f"Bug {bug_id} is not one of ours.")
    return case


def validate_on_bug_page(bug_id: int, form: CaseForm) -> None:
    """Validate the form. The bug's page shows it again after an error here or later in the view."""
    case = case_or_404(bug_id)
    validate(form, lambda: render_bug_page(case, form))


def render_bug_page(
    case: Case,
    posted: CaseForm | None = None,
    *,
    preview: WritePreview | None = None,
    is_draft_newer: bool = False,
) -> str:
    if case.bug is None:
        return render_template("cases/hidden.html", case=case)
    member, evidence = current_member(), EVIDENCE.get()(case)
    forms = {type(form): form for form in _forms_for(case, member, evidence)}
    step = undoable_step(case)
    is_unavailable = posted is not None and type(posted) not in forms
    if posted and not is_unavailable:
        # The page shows the current revision, so the form can be sent again.
        posted.seen.data, posted.seen.raw_data = case.revision, None
        forms[type(posted)] = posted
    return render_template(
        "cases/detail.html",
        case=case,
        evidence=evidence,
        filing=filing_of_bug(case.bug_id),
        history=queries.history_of(case),
        progress=approved_bugs.progress_by_bug([case]).get(case.bug_id),
        send_backs=queries.send_backs([case]).get(case.bug_id, []),
        question=transitions.open_question(case),
        write=queries.undelivered_writes([case]).get(case.bug_id),
        unavailable_form=posted if is_unavailable else None,
        preview=preview,
        change=queries.changes_since_analysis([case]).get(case.bug_id),
        undoable=step if step and member.has_role(role_to_undo(step)) else None,
        draft=drafts.find_draft(case.bug_id, member),
        is_draft_newer=is_draft_newer,
        draft_secret=b64encode(derive_key(f"draft {member.id} {case.bug_id}")).decode(),
        minutes_spent=drafts.minutes_spent(case.bug_id, member),
        profilers=profiler_terms() if ReassignForm in forms else [],
        loads=queries.profiler_loads(),
        **{name: forms.get(kind) for name, kind in _FORM_NAMES.items()},
    )


def _forms_for(case: Case, member: Member, evidence: BugEvidence) -> Iterator[CaseForm]:
    blank: dict[str, Any] = {"formdata": None, "seen": case.revision}
    if case.state in WITH_PROFILER and case.profiler == member:
        yield initial_analysis_form(case, member, evidence)
        yield QuestionForm(**blank, whom=case.bug.snapshot.creator if case.bug else "")
        yield from (initial_outcome_form(case), HandBackForm(**blank))
        if case.state is State.ASKING:
            yield WithdrawalForm(**blank)
    if case.state is State.WAITING and is_in_pool(member):
        yield TakeForm(**blank)
    if drafts.was_ever_assigned(case.bug_id, member):
        yield TimeForm(**blank)
    if case.awaits_decision and member.has_role(Role.TRIAGER):
        yield from decision_forms(case)
    if case.state in (State.WAITING, *WITH_PROFILER) and member.has_role(Role.ADMIN):
        yield ReassignForm(**blank)


def decision_forms(case: Case, origin: str = "") -> tuple[ApprovalForm, SendBackForm]:
    values: dict[str, Any] = {"formdata": None, "seen": case.revision, "origin": origin}
    return ApprovalForm(**values), SendBackForm(**values)
