"""The fake Bugzilla's state, with lookups that raise Bugzilla's errors."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from triage.sandbox.bugzilla.errors import BugzillaError, Code, unknown_name
from triage.sandbox.bugzilla.model import (
    DEFAULT_GROUPS,
    NOBODY,
    FakeBug,
    FakeComponent,
    FakeProduct,
    User,
)
from triage.sandbox.bugzilla.values import as_number, as_text
from triage.sandbox.bugzilla.vocabulary import Vocabulary


@dataclass(frozen=True, slots=True)
class UnreplicatedWrite:
    when: datetime
    bug_id: int
    replaced: FakeBug | None


@dataclass(slots=True)
class Store:
    """All of a site's data. It is not thread-safe: `BugzillaSite` holds the lock."""

    mozilla: bool
    vocabulary: Vocabulary
    max_search_results: int
    #: Whether a bug can have several needinfos. Mozilla's source installs the flag without.
    needinfo_is_multiplicable: bool
    red_hat: bool = False
    #: How long the writes made from now on take to show in searches.
    replica_lag: timedelta = timedelta(0)
    #: Grows with every change, so that a caller can tell when to dump the site again.
    revision: int = 0
    #: Users and products are by lower-case name, since Bugzilla ignores case in both.
    users: dict[str, User] = field(default_factory=dict)
    products: dict[str, FakeProduct] = field(default_factory=dict)
    bugs: dict[int, FakeBug] = field(default_factory=dict)
    last_ids: dict[str, int] = field(default_factory=dict)
    #: Links that seeded bugs make to bugs that are not here yet, as (field, other bug).
    awaited_links: dict[int, list[tuple[str, int]]] = field(default_factory=dict)
    #: The writes that the replica may not have seen, oldest first.
    recent_writes: list[UnreplicatedWrite] = field(default_factory=list)

    def next_id(self, kind: str) -> int:
        """Allocate an id. This counts as a change to the site."""
        self.revision += 1
        self.last_ids[kind] = self.last_ids.get(kind, 0) + 1
        return self.last_ids[kind]

    def user(self, login: object) -> User:
        try:
            return self.users[as_text(login).strip().lower()]
        except KeyError:
            raise unknown_name("user", login) from None

    def ensure_user(self, login: str, real_name: str = "") -> User:
        key = login.lower()
        if key not in self.users:
            self.users[key] = User(self.next_id("user"), login, real_name, DEFAULT_GROUPS)
        return self.users[key]

    def ensure_logins(self, logins: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({self.ensure_user(login).login for login in logins}))

    def product(self, name: str) -> FakeProduct:
        try:
            return self.products[name.strip().lower()]
        except KeyError:
            message = f"Either the product '{name}' does not exist or you may not enter it."
            raise BugzillaError(Code.PRODUCT_CLOSED, message) from None

    def ensure_product(self, name: str) -> FakeProduct:
        if name.lower() not in self.products:
            self.products[name.lower()] = FakeProduct(self.next_id("product"), name)
        return self.products[name.lower()]

    def component(self, product: str, name: str) -> FakeComponent:
        try:
            return self.product(product).components[name.strip().lower()]
        except KeyError:
            raise unknown_name("component", name, f" in the '{product}' product") from None

    def default_assignee(self, bug: FakeBug) -> str:
        return self.component(bug.product, bug.component).assignee_for(bug.sub_component)

    def ensure_component(self, product: str, name: str, assignee: str = NOBODY) -> FakeComponent:
        components = self.ensure_product(product).components
        if name.lower() not in components:
            owner = self.ensure_user(assignee).login
            components[name.lower()] = FakeComponent(self.next_id("component"), name, owner)
        return components[name.lower()]

    def bug(self, id_or_alias: object, reader: User) -> FakeBug:
        bug_id = as_number(id_or_alias)
        bug = self._by_alias(as_text(id_or_alias)) if bug_id is None else self.bugs.get(bug_id)
        if bug is None:
            raise BugzillaError(Code.NO_SUCH_BUG, f"Bug #{bug_id} does not exist.")
        if not reader.can_see(bug):
            message = f"You are not authorized to access bug #{bug.id}."
            raise BugzillaError(Code.BUG_RESTRICTED, message)
        return bug

    def _by_alias(self, alias: str) -> FakeBug:
        for bug in self.bugs.values():
            if alias in bug.alias:
                return bug
        message = f"'{alias}' is not a valid bug number nor an alias to a bug."
        raise BugzillaError(Code.MALFORMED_BUG_ID, message)

    def save(self, bug: FakeBug, now: datetime) -> None:
        if self.replica_lag:
            self.recent_writes = self._unreplicated(now)
            self.recent_writes.append(UnreplicatedWrite(now, bug.id, self.bugs.get(bug.id)))
        self.bugs[bug.id] = bug
        self.last_ids["bug"] = max(bug.id, self.last_ids.get("bug", 0))
        self.revision += 1

    def replica(self, now: datetime) -> dict[int, FakeBug]:
        """Return the bugs as searches see them: as they were `replica_lag` ago."""
        if not self.replica_lag:
            return self.bugs
        bugs = dict(self.bugs)
        for write in reversed(self._unreplicated(now)):
            if write.replaced is None:
                del bugs[write.bug_id]
            else:
                bugs[write.bug_id] = write.replaced
        return bugs

    def _unreplicated(self, now: datetime) -> list[UnreplicatedWrite]:
        return [write for write in self.recent_writes if write.when > now - self.replica_lag]
