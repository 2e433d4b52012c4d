"""Size limits for one bug's fields, lists and comments."""

from dataclasses import replace

from triage.trackers.bugzilla.values import Activity, Bug, Comment, Value

# Bugzilla limits a summary to 255 characters and a new comment to 65,535, but not a whiteboard.
MAX_TEXT_LENGTH = 100_000
MAX_ENTRIES = 20_000


def size_error(value: Bug | Activity) -> str:
    """Return a message that names the exceeded limit, or an empty string."""
    parts: list[Value] = [value, *value.attachments] if isinstance(value, Activity) else [value]
    fields = [item for part in parts for item in vars(part).items()]
    if isinstance(value, Bug):
        fields += value.custom_fields.items()
    for name, content in fields:
        if isinstance(content, str) and len(content) > MAX_TEXT_LENGTH:
            return f"Its {name} is longer than the limit of {MAX_TEXT_LENGTH:,} characters."
        if isinstance(content, tuple) and len(content) > MAX_ENTRIES:
            return f"Its list of {name} is longer than the limit of {MAX_ENTRIES:,} entries."
    return ""


def truncate_comment(comment: Comment) -> Comment:
    """Truncate an overlong comment. An imported one has no limit, and nobody can shorten it."""
    if len(comment.text) <= MAX_TEXT_LENGTH:
        return comment
    note = f"[Cut at {MAX_TEXT_LENGTH:,} characters; Bugzilla has the rest.]"
    return replace(comment, text=f"{comment.text[:MAX_TEXT_LENGTH]}\n{note}")
