"""The Python API to set up, change and inspect a fake Bugzilla's data."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from threading import RLock
from typing import Any, Self

from flask import request
from pydantic import TypeAdapter

from triage.sandbox.bugzilla.model import DEFAULT_GROUPS, NOBODY, OBSERVER, SECURITY_GROUP, UNSET
from triage.sandbox.bugzilla.ratelimit import RateLimiter
from triage.sandbox.bugzilla.seeding import add_seed
from triage.sandbox.bugzilla.seeds import BugSeed
from triage.sandbox.bugzilla.serializers import Serializer
from triage.sandbox.bugzilla.store import Store
from triage.sandbox.bugzilla.values import Json, as_list, as_object, whole_seconds
from triage.sandbox.bugzilla.vocabulary import Vocabulary, learn
from triage.sandbox.bugzilla.writes.attach import attach
from triage.sandbox.bugzilla.writes.edit import BugTransaction
from triage.sandbox.bugzilla.writes.update import update_bugs

ADMINISTRATOR = "administrator@sandbox.invalid"

Clock = Callable[[], datetime]

SITE_KEY = "sandbox.site"
# The write that a test wants to run in the middle of this request, if any.
OVERLAP_KEY = "sandbox.overlap"


def _real_time() -> datetime:
    return datetime.now(UTC)


@cache
def _codec() -> TypeAdapter[Store]:
    return TypeAdapter(Store)


class BugzillaSite:
    """Stock Bugzilla 5.2, bugzilla.mozilla.org with `mozilla`, or Red Hat's with `red_hat`.

    It is safe to share between threads.
    The key `sandbox-EMAIL` signs in as that user. Members of `admin` are in every group,
    and members of `insiders` can use private comments. What Bugzilla would refuse raises
    `BugzillaError`.
    """

    def __init__(
        self,
        *,
        mozilla: bool = False,
        red_hat: bool = False,
        now: Clock = _real_time,
        max_search_results: int = 10_000,
    ) -> None:
        self.rate_limiter = RateLimiter()
        self._clock = now
        self._lock = RLock()
        #: Its settings can be read and set directly. Anything else needs `locked`.
        self.store = Store(
            mozilla=mozilla,
            red_hat=red_hat,
            vocabulary=Vocabulary.installed(mozilla=mozilla, red_hat=red_hat),
            max_search_results=max_search_results,
            needinfo_is_multiplicable=not mozilla,
        )

    def now(self) -> datetime:
        return whole_seconds(self._clock())

    @contextmanager
    def locked(self) -> Iterator[Store]:
        """Yield the store under the lock, for the REST API and the pages."""
        with self._lock:
            yield self.store

    @contextmanager
    def _changing(self) -> Iterator[Store]:
        with self._lock:
            yield self.store
            self.store.revision += 1

    # Administration

    def add_user(
        self,
        login: str,
        real_name: str = "",
        *,
        groups: Iterable[str] = DEFAULT_GROUPS,
        disabled: bool = False,
        blocks_needinfo: bool = False,
    ) -> None:
        """Create or redefine an account. Without `real_name` it keeps the name that it has."""
        with self._changing() as store:
            user = store.ensure_user(login)
            store.users[login.lower()] = replace(
                user,
                real_name=real_name or user.real_name,
                groups=tuple(groups),
                disabled=disabled,
                blocks_needinfo=blocks_needinfo,
            )

    def add_component(
        self,
        product: str,
        component: str,
        *,
        default_assignee: str = NOBODY,
        is_active: bool = True,
        default_cc: Iterable[str] = (),
    ) -> None:
        """Create or redefine a component, with its product and people."""
        with self._changing() as store:
            found = store.ensure_component(product, component, default_assignee)
            found.default_assignee = store.ensure_user(default_assignee).login
            found.is_active = is_active
            found.default_cc = store.ensure_logins(default_cc)

    def add_sub_component(
        self, product: str, component: str, name: str, *, default_assignee: str = NOBODY
    ) -> None:
        """Add a Red Hat sub-component. A bug that enters the component must then name one."""
        with self._changing() as store:
            owner = store.ensure_user(default_assignee).login
            store.ensure_component(product, component).sub_components[name] = owner

    def set_choices(self, name: str, values: Iterable[str]) -> None:
        """Replace the values of a drop-down field such as `op_sys`."""
        with self._changing() as store:
            store.vocabulary.choices[name] = list(values)

    def limit_tracking_flag(self, name: str, products: Iterable[str]) -> None:
        """Limit a Mozilla tracking flag to `products`. Moving a bug elsewhere clears it."""
        with self._changing() as store:
            store.vocabulary.tracking_flags[name] = list(products)

    def add_version(self, product: str, name: str) -> None:
        with self._changing() as store:
            learn(store.ensure_product(product).versions, name)

    def add_milestone(self, product: str, name: str) -> None:
        with self._changing() as store:
            learn(store.ensure_product(product).milestones, name)

    def add_keyword(self, name: str) -> None:
        with self._changing() as store:
            store.vocabulary.learn("keywords", name)

    def add_custom_field(self, name: str, values: Iterable[str] | None = None) -> None:
        """Create or redefine a `cf_` field: a select of `---` and `values`, or else free text."""
        with self._changing() as store:
            learn(store.vocabulary.custom_fields, name)
            store.vocabulary.choices.pop(name, None)
            for value in () if values is None else (UNSET, *values):
                store.vocabulary.learn(name, value)

    def reserve_field(self, name: str, group: str) -> None:
        """Let only `group` set the field to anything but `?`."""
        with self._changing() as store:
            store.vocabulary.setters[name] = group

    def rename_component(self, product: str, old: str, new: str) -> None:
        """Rename it in its bugs too, without history or a new `last_change_time`."""
        with self._changing() as store:
            owner, component = store.product(product), store.component(product, old)
            if owner.components.get(new.lower(), component) is not component:
                raise ValueError(f"{owner.name} has a component named {new} already.")
            for bug in list(store.bugs.values()):
                if (bug.product, bug.component) == (owner.name, component.name):
                    store.save(replace(bug, component=new), self.now())
            owner.components[new.lower()] = owner.components.pop(component.name.lower())
            component.name = new

    def restrict(self, bug_id: int, group: str = SECURITY_GROUP) -> None:
        """Hide a bug from all but the group, the reporter, the assignee and those on CC."""
        self.edit(bug_id, groups={"add": [group]})

    def unrestrict(self, bug_id: int) -> None:
        with self._lock:
            self.edit(bug_id, groups={"remove": self.bug(bug_id)["groups"]})

    def set_private(self, bug_id: int, comment_id: int, *, is_private: bool = True) -> None:
        """Set the privacy of a comment and its attachment, and update `last_change_time`."""
        with self.locked() as store:
            bug = store.bugs[bug_id].copy()
            (comment,) = (each for each in bug.comments if each.id == comment_id)
            bug.comments = tuple(
                replace(each, is_private=is_private) if each is comment else each
                for each in bug.comments
            )
            bug.attachments = tuple(
                replace(each, is_private=is_private) if each.id == comment.attachment_id else each
                for each in bug.attachments
            )
            bug.last_change_time = self.now()
            store.save(bug, self.now())

    # Bugs

    def add_bug(self, /, **rest_fields: Any) -> int:
        """Seed a bug from a REST bug object, with optional `comments`, leaving no history.

        Missing fields get defaults, unknown ones are ignored, and whatever the bug names is
        created. Raises `ValueError` for a value of the wrong type or an id that is taken.
        """
        seed = BugSeed.model_validate(rest_fields)
        with self.locked() as store:
            return add_seed(store, seed, self.now())

    def edit(self, bug_id: int, by: str = ADMINISTRATOR, **rest_update: Any) -> Json:
        """Do what `PUT /rest/bug/N` does, and return the bug's part of the reply.

        The account is made if it is missing, and joins any group that it restricts the bug to.
        """
        with self.locked() as store:
            user = store.ensure_user(by)
            named = as_list(as_object(rest_update.get("groups")).get("add"))
            groups = [store.vocabulary.learn("groups", name) for name in named]
            if by == ADMINISTRATOR:
                groups.append("admin")
            if missing := [group for group in groups if not user.is_in(group)]:
                user = store.users[by.lower()] = replace(user, groups=(*user.groups, *missing))
                store.revision += 1
            return update_bugs(BugTransaction(store, user, self.now()), [bug_id], rest_update)[0]

    def attach(self, bug_id: int, by: str, content: bytes, **rest_fields: Any) -> int:
        """Do what `POST /rest/bug/N/attachment` does, and return the attachment's id."""
        defaults = {"content_type": "application/octet-stream", "data": b64encode(content).decode()}
        with self.locked() as store:
            edit = BugTransaction(store, store.ensure_user(by), self.now())
            attachment_id = attach(edit, bug_id, defaults | rest_fields)
            edit.commit()
        return attachment_id

    def bug(self, bug_id: int) -> Json:
        with self.locked() as store:
            return Serializer(store, OBSERVER).bug(store.bug(bug_id, OBSERVER))

    def comments(self, bug_id: int) -> list[Json]:
        """Return all comments, private too. The first is the description, which may be empty."""
        with self.locked() as store:
            return Serializer(store, OBSERVER).comments(store.bug(bug_id, OBSERVER))

    def history(self, bug_id: int) -> list[Json]:
        with self.locked() as store:
            return Serializer(store, OBSERVER).history(store.bug(bug_id, OBSERVER))

    def bug_ids(self) -> list[int]:
        with self.locked() as store:
            return sorted(store.bugs)

    # Saving and restoring

    def dump(self) -> str:
        with self.locked() as store:
            return _codec().dump_json(store).decode()

    @classmethod
    def restore(cls, text: str, *, now: Clock = _real_time) -> Self:
        """Load a site from a dump. Raise `ValueError` if `text` is not one."""
        site = cls(now=now)
        site.store = _codec().validate_json(text)
        return site


def current_site() -> BugzillaSite:
    site: BugzillaSite = request.environ[SITE_KEY]
    return site
