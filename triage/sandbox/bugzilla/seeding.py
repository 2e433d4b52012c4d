"""Adds a seed bug to a site, creating the users, products and field values that it names."""

from datetime import datetime

from triage.sandbox.bugzilla.model import OPPOSITE_LINK, FakeBug, FakeComment, FakeFlag
from triage.sandbox.bugzilla.seeds import BugSeed, CommentSeed, FlagSeed
from triage.sandbox.bugzilla.store import Store
from triage.sandbox.bugzilla.values import as_text
from triage.sandbox.bugzilla.vocabulary import OPEN_STATUSES, Vocabulary, learn


def add_seed(store: Store, seed: BugSeed, now: datetime) -> int:
    if seed.id in store.bugs:
        raise ValueError(f"There is a bug {seed.id} already.")
    bug = _bare_bug(store, seed, now)
    _set_fields(store.vocabulary, seed, bug)
    bug.cc = store.ensure_logins(seed.cc)
    bug.flags = tuple(_flag(store, flag, bug) for flag in seed.flags)
    comments = seed.comments or [CommentSeed(text=seed.description)]
    bug.comments = tuple(_comment(store, comment, bug) for comment in comments)
    _link(store, seed, bug, now)
    store.save(bug, now)
    return bug.id


def _bare_bug(store: Store, seed: BugSeed, now: datetime) -> FakeBug:
    vocabulary = store.vocabulary
    product = store.ensure_product(seed.product or seed.product_from_component)
    component = store.ensure_component(product.name, seed.component)
    sub_component = next(iter(seed.sub_components.get(seed.component, ())), "")
    if sub_component:
        component.sub_components.setdefault(sub_component, component.default_assignee)
    assignee = seed.assigned_to or component.assignee_for(sub_component)
    status, resolution = _state(vocabulary, seed)
    return FakeBug(
        id=seed.id or store.next_id("bug"),
        product=product.name,
        component=component.name,
        sub_component=sub_component,
        version=learn(product.versions, seed.version),
        target_milestone=learn(product.milestones, seed.target_milestone),
        summary=seed.summary,
        whiteboard=seed.whiteboard,
        url=seed.url,
        status=status,
        resolution=resolution,
        is_confirmed=status != "UNCONFIRMED",
        creator=store.ensure_user(seed.creator, seed.creator_detail.real_name).login,
        assigned_to=store.ensure_user(assignee, seed.assigned_to_detail.real_name).login,
        creation_time=seed.creation_time or seed.last_change_time or now,
        last_change_time=seed.last_change_time or now,
        priority=vocabulary.learn("priority", seed.priority or vocabulary.default_priority),
        severity=vocabulary.learn("severity", seed.severity or vocabulary.default_severity),
        alias=tuple(seed.alias),
        see_also=tuple(seed.see_also),
    )


def _state(vocabulary: Vocabulary, seed: BugSeed) -> tuple[str, str]:
    resolution = seed.resolution or ("DUPLICATE" if seed.dupe_of else "")
    fallback = "RESOLVED" if resolution else vocabulary.confirmed_status
    status = vocabulary.learn("status", seed.status or fallback)
    if resolution and status.upper() not in OPEN_STATUSES:
        vocabulary.closed_statuses.add(status)
    if status not in vocabulary.closed_statuses:
        return status, ""
    return status, vocabulary.learn("resolution", resolution or "FIXED")


def _set_fields(vocabulary: Vocabulary, seed: BugSeed, bug: FakeBug) -> None:
    for name in ("type", "op_sys", "platform"):
        setattr(bug, name, vocabulary.learn(name, getattr(seed, name)))
    for name in ("keywords", "groups"):
        bug.include(name, *(vocabulary.learn(name, value) for value in getattr(seed, name)))
    for name, value in seed.custom.items():
        if name not in vocabulary.custom_fields:
            vocabulary.custom_fields.append(name)
        is_select = name in vocabulary.choices
        bug.custom[name] = vocabulary.learn(name, as_text(value)) if is_select else value


def _comment(store: Store, seed: CommentSeed, bug: FakeBug) -> FakeComment:
    return FakeComment(
        id=store.next_id("comment"),
        creator=store.ensure_user(seed.creator or bug.creator).login,
        creation_time=seed.creation_time or bug.creation_time,
        text=seed.text,
        is_private=seed.is_private,
    )


def _flag(store: Store, seed: FlagSeed, bug: FakeBug) -> FakeFlag:
    created = seed.creation_date or bug.last_change_time
    return FakeFlag(
        id=store.next_id("flag"),
        name=learn(store.vocabulary.flag_types, seed.name),
        status=seed.status,
        setter=store.ensure_user(seed.setter or bug.creator).login,
        requestee=store.ensure_user(seed.requestee).login if seed.requestee else None,
        creation_date=created,
        modification_date=seed.modification_date or created,
    )


def _link(store: Store, seed: BugSeed, bug: FakeBug, now: datetime) -> None:
    """Show each link on both of its bugs, whichever of them is seeded first."""
    for side, other_id in store.awaited_links.pop(bug.id, []):
        bug.include(side, other_id)
    far_ends = []
    for side, opposite in OPPOSITE_LINK.items():
        bug.include(side, *getattr(seed, side))
        far_ends += [(other_id, opposite) for other_id in getattr(seed, side)]
    if seed.dupe_of and bug.resolution == "DUPLICATE":
        bug.dupe_of = seed.dupe_of
        far_ends.append((seed.dupe_of, "duplicates"))
    for other_id, side in far_ends:
        if other_id in store.bugs:
            other = store.bugs[other_id].copy()
            other.include(side, bug.id)
            store.save(other, now)
        else:
            store.awaited_links.setdefault(other_id, []).append((side, bug.id))
