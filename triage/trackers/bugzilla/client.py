"""What we ask of Bugzilla, in batches, and correct although it cuts results without a word."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Self, TypeVar

from pydantic import ValidationError

from triage.core.settings import current_settings
from triage.core.slots import Slot
from triage.trackers.bugzilla import redhat
from triage.trackers.bugzilla.connection import Connection, Gate, Reply
from triage.trackers.bugzilla.errors import (
    RejectedError,
    ReplyTooLargeError,
    RequestTooLargeError,
    UnavailableError,
)
from triage.trackers.bugzilla.gate import StoredGate
from triage.trackers.bugzilla.halving import fitted_page
from triage.trackers.bugzilla.identity import own_login
from triage.trackers.bugzilla.replies import (
    items_in,
    mentions_attachment,
    only_bug,
    parse,
    parse_activity,
    parse_bug,
)
from triage.trackers.bugzilla.settings import BugzillaSettings
from triage.trackers.bugzilla.values import (
    UNSET,
    Account,
    Activity,
    Bug,
    Component,
    FieldFacts,
    Moment,
    Named,
    OddBug,
    Product,
    Receipt,
    Stamp,
    Value,
)

T = TypeVar("T")

PAGE_SIZE = 1000
STAMPS_PER_READ = 10_000
# Red Hat sends 1,000 bugs a request, or 20 without a key. This many hold `IDS_PER_READ` either way.
_MOST_STAMP_PAGES = 25
# These three fit in a URL as a rule. A batch that does not is halved before it is sent.
IDS_PER_READ = 500
IDS_PER_ACTIVITY_READ = 500
LOGINS_PER_READ = 100

_BUG_FIELDS = [
    *(name for name in Bug.model_fields if name not in ("custom_fields", redhat.SUB_COMPONENT)),
    "sub_components",
]
_COMPONENT_FIELDS = "components.name,components.is_active,components.default_assigned_to"
_CATALOG_FIELDS = f"name,is_active,{_COMPONENT_FIELDS}"
_PRODUCT_FIELDS = (
    f"{_CATALOG_FIELDS},default_milestone,"
    "versions.name,versions.is_active,milestones.name,milestones.is_active"
)
# Red Hat sends none of them unless their list is named too.
_SUB_COMPONENT_FIELDS = ",".join(
    f"components.sub_components{part}"
    for part in ("", ".name", ".is_active", ".default_assigned_to")
)
_UNKNOWN_NAME = 51
_TRACKING_FLAG = 99  # A type of field on Mozilla's site.

# The custom fields to read with each bug.
EXTRA_FIELDS: Slot[list[str]] = Slot()


class Tracker:
    """Use as a context manager, for one run. Its methods raise `TrackerError`."""

    def __init__(
        self,
        settings: BugzillaSettings,
        custom_fields: Sequence[str] = (),
        gate: Gate | None = None,
    ) -> None:
        self.connection = Connection(settings, gate)
        self._settings, self._custom_fields = settings, custom_fields
        self._products: dict[str, Product | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.connection.close()

    def server_time(self) -> datetime:
        return parse(_ServerTime, self.connection.get("/time")).db_time

    def search(
        self, filters: Mapping[str, object], *, changed_since: datetime | None = None
    ) -> Iterator[list[Bug | OddBug]]:
        """Pages of open bugs, by number. Only an empty page proves that no more are left."""
        query = {**filters, "resolution": "---", "f1": "bug_id", "o1": "greaterthan"}
        if changed_since:
            query["last_change_time"] = _in_search(changed_since)
        last_id = 0
        while page := self._search(query | {"v1": last_id}):
            if page[0].id <= last_id:
                raise UnavailableError("Bugzilla sent the same page of a search twice.")
            last_id = page[-1].id
            yield page

    def bugs(self, ids: Sequence[int]) -> Iterator[list[Bug | OddBug]]:
        """Pages of these bugs. One that is missing, or closed to us, is left out."""
        for wanted in batched(sorted(ids), IDS_PER_READ):
            while wanted and (page := self._search({"id": ",".join(map(str, wanted))})):
                if not {bug.id for bug in page} <= set(wanted):
                    raise UnavailableError("Bugzilla sent other bugs than those we asked for.")
                wanted = [bug_id for bug_id in wanted if bug_id > page[-1].id]
                yield page

    def stamps_since(self, moment: datetime) -> dict[int, Stamp]:
        """Of any bug that has changed, open or not. Some may be left out."""
        return self._stamps(last_change_time=_in_search(moment))

    def stamps_of(self, ids: Sequence[int]) -> dict[int, Stamp]:
        """For one to `IDS_PER_READ` bugs. Some may be left out."""
        return self._stamps(id=",".join(map(str, ids)))

    def bug(self, bug_id: int) -> Bug | OddBug:
        return self.bug_with(bug_id, ())[0]

    def bug_with(self, bug_id: int, more_fields: Sequence[str]) -> tuple[Bug | OddBug, Reply]:
        """The bug, and also its raw fields with `more_fields` among them."""
        fields = ",".join([*_BUG_FIELDS, *self._custom_fields, *more_fields])
        raw = only_bug(self.connection.get(f"/bug/{bug_id}", include_fields=fields))
        return self._parse_bug(raw), redhat.with_single_values(raw)

    def lacks_field(self, location: Component, field: str) -> bool:
        """Mozilla's site enables a field by component, and tells only by showing it on bugs."""
        if not (self.connection.is_mozilla and field in self._custom_fields):
            return False
        place = {"product": location.product, "component": location.name}
        # With the field empty: a bug that was moved there may show the value that it brought.
        is_empty = {"f1": field, "o1": "equals", "v1": UNSET}
        query = {**place, **is_empty, "include_fields": f"id,{field}", "limit": 1}
        bugs = items_in(self.connection.get("/bug", **query), "bugs")
        return any(field not in bug for bug in bugs)

    def activity(self, ids: Sequence[int]) -> dict[int, Activity | OddBug]:
        """Public comments, history and attachments, for at most `IDS_PER_ACTIVITY_READ` bugs."""
        if not ids:
            return {}
        first, *others = ids
        try:
            comments = self.connection.get(f"/bug/{first}/comment", ids=others)
            history = self.connection.get(f"/bug/{first}/history", ids=others)
            attachments = self._attachments(comments)
        except (RejectedError, ReplyTooLargeError) as error:
            # One bug that is huge, or was just restricted, fails the batch; halving finds it.
            if not others:
                return {first: OddBug(first, str(error))}
            return self.activity(ids[: len(ids) // 2]) | self.activity(ids[len(ids) // 2 :])
        histories = {entry.get("id"): entry.get("history") for entry in items_in(history, "bugs")}
        return {
            bug_id: parse_activity(
                bug_id,
                comments.get("bugs"),
                histories.get(bug_id),
                attachments.get(str(bug_id), ()),
            )
            for bug_id in ids
        }

    def update(self, bug_id: int, fields: dict[str, Any]) -> Receipt:
        if not self._settings.may_write:
            raise RuntimeError("Writes are switched off.")
        return parse(Receipt, only_bug(self.connection.update(bug_id, fields)))

    def catalog(self) -> list[Product]:
        """Every product that we can see, with its components alone. At Red Hat, ours alone."""
        fields = _CATALOG_FIELDS
        if self.connection.is_red_hat:
            # It has hundreds, and a request for all of them times out.
            if self._settings.products:
                found = (self.product(name) for name in self._settings.products)
                return list({product.name: product for product in found if product}.values())
            fields += f",{_SUB_COMPONENT_FIELDS}"
        reply = self.connection.get("/product", type="accessible", include_fields=fields)
        return [parse(Product, product) for product in items_in(reply, "products")]

    def keywords(self) -> list[str]:
        """The keywords that a bug can be given; none if the site will not list them."""
        try:
            fields = items_in(self.connection.get("/field/bug/keywords"), "fields")
        except RejectedError:
            return []
        values = (value for field in fields for value in parse(_Field, field).values)
        return [value.name for value in values if value.is_active]

    def product(self, name: str) -> Product | None:
        """A product with its versions, milestones and flag types."""
        if name not in self._products:
            is_red_hat = self.connection.is_red_hat
            more = _SUB_COMPONENT_FIELDS if is_red_hat else "components.flag_types"
            fields = f"{_PRODUCT_FIELDS},{more}"
            reply = self.connection.get("/product", names=name, include_fields=fields)
            found = items_in(reply, "products")
            for component in items_in(found[0], "components") if found and is_red_hat else ():
                component["flag_types"] = redhat.NEEDINFO_EVERYWHERE
            self._products[name] = parse(Product, found[0]) if found else None
        return self._products[name]

    def field_values(self, name: str) -> list[str]:
        """What a drop-down field can be set to; nothing if there is no such field."""
        try:
            fields = items_in(self.connection.get(f"/field/bug/{name}"), "fields")
        except RejectedError as error:
            if error.code != _UNKNOWN_NAME:
                raise
            return []
        facts = [parse(FieldFacts, field) for field in fields]
        if any(field.type == _TRACKING_FLAG for field in facts):
            # Its values are listed nowhere but in the site's whole configuration.
            listing = parse(_Configuration, self.connection.get("/configuration")).field
            return list(parse(_Choices, listing.get(name, {})).values)
        return [value.name for field in facts for value in field.values if value.is_active]

    def accounts(self, logins: Sequence[str]) -> dict[str, Account]:
        """The accounts that exist among these, by login."""
        found: dict[str, Account] = {}
        for batch in batched(logins, LOGINS_PER_READ):
            found |= self._accounts(batch)
        return found

    def usable_logins(self, logins: Sequence[str]) -> set[str]:
        """Those of an enabled account. This needs a key, but unknown logins cost no request."""
        found: set[str] = set()
        for batch in batched(logins, LOGINS_PER_READ):
            reply = self.connection.get("/user", match=list(batch), include_fields="name")
            found |= {parse(Account, user).name for user in items_in(reply, "users")}
        return found & set(logins)

    def own_account(self) -> Account | None:
        """The account behind the key, or None if Bugzilla will not tell."""
        login = own_login(self.connection, self._settings.login)
        return self.accounts([login]).get(login.lower()) if login else None

    def _attachments(self, comments: Reply) -> Reply:
        """Each attachment leaves a comment, so most batches need no request for them."""
        bugs = comments.get("bugs")
        ids = (
            [key for key, bug in bugs.items() if mentions_attachment(bug)]
            if isinstance(bugs, dict)
            else []
        )
        if not ids:
            return {}
        path = f"/bug/{ids[0]}/attachment"
        found = self.connection.get(path, ids=ids[1:], exclude_fields="data").get("bugs")
        return found if isinstance(found, dict) else {}

    def _accounts(self, logins: Sequence[str]) -> dict[str, Account]:
        try:
            reply = self.connection.get("/user", names=list(logins))
        except RejectedError as error:
            if error.code != _UNKNOWN_NAME and not isinstance(error, RequestTooLargeError):
                raise
            if len(logins) == 1:
                return {}
            middle = len(logins) // 2
            return self._accounts(logins[:middle]) | self._accounts(logins[middle:])
        accounts = (parse(Account, user) for user in items_in(reply, "users"))
        return {account.name: account for account in accounts}

    def _stamps(self, **query: str) -> dict[int, Stamp]:
        query |= {"include_fields": ",".join(Stamp.model_fields), "order": "bug_id"}
        stamps: dict[int, Stamp] = {}
        for _ in range(_MOST_STAMP_PAGES):
            reply = self.connection.get("/bug", **query, limit=STAMPS_PER_READ)
            for bug in (bugs := items_in(reply, "bugs")):
                with suppress(ValidationError):
                    stamp = Stamp.model_validate(bug)
                    stamps[stamp.id] = stamp
            # Only Red Hat says that it cut the list.
            if not stamps or parse(_Count, reply).total_matches <= len(bugs):
                break
            query |= {"f1": "bug_id", "o1": "greaterthan", "v1": str(max(stamps))}
        return stamps

    def _parse_bug(self, raw: Reply) -> Bug | OddBug:
        return parse_bug(raw, self._custom_fields, may_lack_them=self.connection.is_mozilla)

    def _search(self, query: Mapping[str, object]) -> list[Bug | OddBug]:
        fields = ",".join([*_BUG_FIELDS, *self._custom_fields])
        return fitted_page(self._page, {**query, "include_fields": fields, "limit": PAGE_SIZE})

    def _page(self, query: Mapping[str, object]) -> list[Bug | OddBug]:
        reply = self.connection.get("/bug", **query, order="bug_id")
        bugs = map(self._parse_bug, items_in(reply, "bugs"))
        return sorted(bugs, key=lambda bug: bug.id)


def configured_tracker(*, has_database: bool = True) -> Tracker:
    """For the application's Bugzilla. It obeys the hold; its bugs come with the scheme's field."""
    return Tracker(
        current_settings(BugzillaSettings),
        EXTRA_FIELDS.get(),
        StoredGate() if has_database else None,
    )


class _ServerTime(Value):
    db_time: Moment


class _Field(Value):
    values: tuple[Named, ...] = ()


class _Configuration(Value):
    field: dict[str, Reply]


class _Choices(Value):
    values: tuple[str, ...] = ()


class _Count(Value):
    total_matches: int = 0


def batched(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _in_search(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
