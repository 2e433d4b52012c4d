"""Sets, redirects and clears flags such as needinfo."""

from dataclasses import replace

from triage.sandbox.bugzilla.errors import BugzillaError, Code, missing_value, unknown_name
from triage.sandbox.bugzilla.model import NEEDINFO, FakeBug, FakeFlag
from triage.sandbox.bugzilla.values import Params, as_bool, as_list, as_number, as_object, as_text
from triage.sandbox.bugzilla.writes.edit import UNSAVED, BugTransaction

CLEARED = "X"


def set_flags(edit: BugTransaction, bug: FakeBug, value: object) -> None:
    entries = [as_object(entry) for entry in as_list(value)]
    targets = [(_existing_flag(edit, bug, entry), entry) for entry in entries]
    # Existing flags go first, so one update can clear a single-use flag and set it anew.
    for flag, entry in targets:
        if flag is not None:
            _change(edit, bug, flag, entry)
    for flag, entry in targets:
        if flag is None:
            _add(edit, bug, entry)


def _existing_flag(edit: BugTransaction, bug: FakeBug, entry: Params) -> FakeFlag | None:
    if entry.get("id"):
        for flag in bug.flags:
            if flag.id == as_number(entry["id"]):
                return flag
        raise BugzillaError(Code.UNKNOWN_NAME, f"There is no flag with the id '{entry['id']}'.")
    name = _type_name(edit, entry)
    if as_bool(entry.get("new")):
        return None
    same_name = [flag for flag in bug.flags if flag.name == name]
    if len(same_name) > 1:
        message = f"The flag '{name}' has been set multiple times. You must specify its id."
        raise BugzillaError(Code.FLAG_AMBIGUOUS, message)
    return next(iter(same_name), None)


def _type_name(edit: BugTransaction, entry: Params) -> str:
    wanted = entry.get("type_id") or entry.get("name")
    if not wanted:
        raise missing_value("id, type_id or name")
    for type_id, name in enumerate(edit.store.vocabulary.flag_types, start=1):
        if as_text(wanted) == (str(type_id) if entry.get("type_id") else name):
            return name
    raise unknown_name("flag type", wanted)


def _add(edit: BugTransaction, bug: FakeBug, entry: Params) -> None:
    name = _type_name(edit, entry)
    status = _status(edit, name, entry)
    if status == CLEARED:
        return
    is_multiplicable = name == NEEDINFO and edit.store.needinfo_is_multiplicable
    if not is_multiplicable and any(flag.name == name for flag in bug.flags):
        raise BugzillaError(Code.OTHER, f"You cannot have several {name} flags on one bug.")
    blank = FakeFlag(UNSAVED, name, status, edit.user.login, None, edit.now, edit.now)
    bug.flags += (replace(blank, requestee=_requestee(edit, bug, blank, entry)),)


def _change(edit: BugTransaction, bug: FakeBug, flag: FakeFlag, entry: Params) -> None:
    status = _status(edit, flag.name, entry)
    if status == CLEARED:
        _check_may_clear(edit, flag)
        bug.flags = tuple(other for other in bug.flags if other.id != flag.id)
        return
    requestee = _requestee(edit, bug, flag, entry)
    if (status, requestee) == (flag.status, flag.requestee):
        return
    # A redirected request still belongs to whoever first made it.
    setter = flag.setter if status == flag.status == "?" else edit.user.login
    changed = replace(
        flag, status=status, requestee=requestee, setter=setter, modification_date=edit.now
    )
    bug.flags = tuple(changed if other.id == flag.id else other for other in bug.flags)


def _status(edit: BugTransaction, name: str, entry: Params) -> str:
    status = as_text(entry.get("status"))
    if status not in ("?", "+", "-", CLEARED):
        raise BugzillaError(Code.BAD_FLAG_STATUS, f"The flag status '{status}' is invalid.")
    if edit.store.mozilla and name == NEEDINFO and status != "?":
        return CLEARED  # Mozilla's site keeps no granted or denied needinfo.
    return status


def _requestee(edit: BugTransaction, bug: FakeBug, flag: FakeFlag, entry: Params) -> str | None:
    """Validate the requestee, and add them to CC."""
    if entry["status"] != "?" or not entry.get("requestee"):
        return None
    person = edit.store.user(entry["requestee"])
    if person.login == flag.requestee:
        return person.login
    refusal = f"You can't ask {person.login} because"
    if person.disabled:
        raise BugzillaError(Code.OTHER, f"{refusal} that account is disabled.")
    if not person.can_see(bug):
        raise BugzillaError(Code.OTHER, f"{refusal} they are not allowed to see the bug.")
    if person.blocks_needinfo and flag.name == NEEDINFO:
        raise BugzillaError(Code.OTHER, f"{refusal} they are not accepting needinfo requests.")
    if not (edit.store.mozilla and person.login == bug.creator):
        bug.include("cc", person.login)
    return person.login


def _check_may_clear(edit: BugTransaction, flag: FakeFlag) -> None:
    between_others = flag.requestee and edit.user.login not in (flag.setter, flag.requestee)
    is_guarded = edit.store.mozilla and flag.name == NEEDINFO and between_others
    if is_guarded and not edit.user.is_in("canconfirm"):
        message = "Only the requester, the requestee or a user with canconfirm may clear this."
        raise BugzillaError(Code.OTHER, message)
