"""The largest request that uploads a profile, on the page and in the API."""

from triage.core.settings import current_settings
from triage.core.web.request_limits import FORM_OVERHEAD_BYTES
from triage.evidence.settings import ProfilesSettings


def upload_limit() -> int:
    return current_settings(ProfilesSettings).max_bytes + FORM_OVERHEAD_BYTES
