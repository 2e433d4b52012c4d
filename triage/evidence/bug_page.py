"""Gathers a bug's profiles and hints for its page and for the API."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from flask import Response, abort, stream_with_context

from triage.cases.analysis.models import Analysis
from triage.cases.enums import IN_PROGRESS
from triage.cases.models import Case
from triage.core.db import db
from triage.core.web.downloads import attachment
from triage.evidence.hints.models import Hint, HintedBug
from triage.evidence.hints.queries import SimilarCase, hints_for, record_hint_outcome, similar_cases
from triage.evidence.profiles import files, store
from triage.evidence.profiles.discovery import attachment_key, link_key
from triage.evidence.profiles.models import Origin, Profile, ProfileState
from triage.toolkit.profiles.draft import draft_analysis
from triage.toolkit.profiles.summary import Summary


@dataclass(frozen=True)
class Evidence:
    # Newest first.
    profiles: list[Profile]
    leading: Profile | None
    summary: Summary | None
    hints: list[Hint]
    similar: list[SimilarCase]
    # The value of `progress_of`: empty unless a job has yet to change what is shown.
    awaited: str

    @property
    def read(self) -> list[Profile]:
        return [each for each in self.profiles if each.state is ProfileState.READ]

    @property
    def uploads(self) -> list[Profile]:
        return [each for each in self.profiles if each.origin is Origin.UPLOAD]

    @cached_property
    def draft(self) -> str:
        if self.leading is None or self.summary is None:
            return ""
        return draft_analysis(self.summary, self.leading.address)

    def basis_of(self, analysis: Analysis | None) -> Profile | None:
        """Return the profile that the analysis is based on, or the leading one for a new one."""
        if analysis is None:
            return self.leading
        return store.basis_of(analysis) if self.profiles else None

    def basis_id(self, analysis: Analysis | None) -> int | None:
        return basis.id if (basis := self.basis_of(analysis)) else None

    def of_link(self, link: str) -> Profile | None:
        return self._with_key(link_key(link))

    def of_attachment(self, attachment_id: int) -> Profile | None:
        return self._with_key(attachment_key(attachment_id))

    def _with_key(self, key: str) -> Profile | None:
        return next((each for each in self.profiles if each.key == key), None)


def evidence_of(case: Case) -> Evidence:
    profiles = store.profiles_of(case.bug_id)
    leading, is_open = store.primary_profile(profiles), case.state in IN_PROGRESS
    return Evidence(
        profiles,
        leading,
        store.summary_of(leading) if leading else None,
        hints_for(case.bug_id) if is_open else [],
        similar_cases(case.bug_id) if is_open else [],
        progress_of(case, profiles),
    )


def link_evidence(analysis: Analysis, profile_id: int | None) -> None:
    record_hint_outcome(analysis)
    if profile_id is not None:
        store.set_basis(analysis, store.require_profile(profile_id))


def progress_of(case: Case, profiles: Sequence[Profile]) -> str:
    """Return a text that changes as jobs process the bug's profiles, and is empty once done."""
    steps = [f"{p.id}.{bool(p.problem):d}" for p in profiles if p.state is ProfileState.PENDING]
    if profiles and case.state in IN_PROGRESS:
        hinted = db.session.get(HintedBug, case.bug_id)
        steps += [] if hinted and hinted.is_done else ["hints"]
    return " ".join(steps)


def profile_or_404(profile_id: int) -> Profile:
    return store.get_profile(profile_id) or abort(404, f"There is no profile {profile_id}.")


def profile_download(profile: Profile) -> Response:
    if profile.size is None:
        abort(404, "The file of this profile is not stored.")
    content = stream_with_context(_between_reads(files.read(profile.id, profile.size)))
    response = attachment(f"bug-{profile.bug_id}-profile-{profile.id}", content)
    response.content_length = profile.size
    return response


def _between_reads(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Pass the chunks on, and keep no database connection while a slow client takes them."""
    for chunk in chunks:
        db.session.rollback()
        yield chunk
