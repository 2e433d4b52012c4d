"""Previews the exact summary and description of a bug before it is filed."""

from pydantic import BaseModel, Field

from triage.cases.sync.delivery.plan import format_description
from triage.cases.sync.filing.actions import bug_to_send
from triage.cases.sync.filing.models import BugDraft
from triage.trackers.bugzilla.hold import site_is_mozilla
from triage.trackers.bugzilla.new_bugs import summary_as_sent


class BugText(BaseModel):
    summary: str
    description: str
    has_details: bool = Field(description="False if the text is neutral.")

    def __str__(self) -> str:
        return f"{self.summary}\n\n{self.description}"


def preview_bug(draft: BugDraft, *, hide_key: bool = False) -> BugText:
    """Return the text to file. Hide the key from non-members, who could forge our bug with it."""
    bug, key = bug_to_send(draft), "…" if hide_key else draft.key
    return BugText(
        summary=summary_as_sent(bug.summary),
        description=format_description(bug, key, markdown=bool(site_is_mozilla())),
        has_details=bool(draft.details_allowed_by),
    )
