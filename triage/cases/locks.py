"""The names by which a `transaction()` locks cases."""

# For work that counts or chooses among cases, as the rotation does. Also for readers that keep a
# position among events or decisions: ids commit out of order, but none is pending under this lock.
ALL_CASES = "case"


def case_lock(bug_id: int) -> str:
    """Lock a bug's case with its history, drafts and writes, its mirror and all made from that."""
    return f"{ALL_CASES} {bug_id}"
