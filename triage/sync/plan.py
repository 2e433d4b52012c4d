"""Turns an intent and a fresh reading into one update. Pure."""

from dataclasses import dataclass, field
from typing import Any

from triage.cases.intents import Intent
from triage.cases.ownership import Hold, is_unowned
from triage.cases.scheme import Scheme
from triage.sync.keywords import plan_keywords
from triage.tracker.values import Bug, ComponentFacts, Named, Product

# What a product is most likely to call a version or milestone that says nothing.
_BLANK_VALUES = ("unspecified", "---", "other", "trunk")


@dataclass(frozen=True)
class Site:
    """What planning needs to know beyond the bug."""

    nobody: tuple[str, ...] = ()
    always_needinfo: bool = False
    # The bug's component, if someone is to be asked; the product, if the bug moves to another.
    component: ComponentFacts | None = None
    new_product: Product | None = None
    # Those that exist, if any are to be added.
    keywords: tuple[str, ...] = ()


@dataclass
class Plan:
    """The fields to send, less the comment, and whom we hold once they have been applied."""

    update: dict[str, Any] = field(default_factory=dict)
    assignee: str | None = None
    needinfo: str | None = None


def plan_update(intent: Intent, bug: Bug, hold: Hold, site: Site, scheme: Scheme) -> Plan:
    plan = Plan()
    _plan_marking(plan, intent, bug, hold, scheme)
    if intent.component and intent.component != bug.location:
        plan.update["component"] = intent.component.name
        if intent.component.product != bug.product:
            plan.update["product"] = intent.component.product
            plan.update |= _carried_into(site.new_product, bug)
    plan.update |= plan_keywords(intent, bug, held=hold.keywords, known=site.keywords)
    _plan_assignee(plan, intent, bug, hold, site)
    _plan_needinfo(plan, intent, bug, hold, site)
    return plan


def _plan_marking(plan: Plan, intent: Intent, bug: Bug, hold: Hold, scheme: Scheme) -> None:
    if bug.text_of(scheme.field) is None:
        return  # Its product lacks the field. The comment and the case still hold the step.
    value = intent.applied_to(scheme.value_in(bug), scheme)
    # Every step but a question ends our own question. Someone else's is not ours to end.
    if not (intent.asked or scheme.awaits_answer(bug, hold.flag_on(bug))):
        value = scheme.write_answer(value)
    if value != scheme.value_in(bug):
        plan.update[scheme.field] = value


def _plan_assignee(plan: Plan, intent: Intent, bug: Bug, hold: Hold, site: Site) -> None:
    is_ours = hold.assignee == bug.assigned_to
    default = site.component.default_assigned_to if site.component else None
    is_free = is_ours or is_unowned(bug.assigned_to, default, site.nobody)
    if intent.profiler == bug.assigned_to or intent.keep_assignee:
        plan.assignee = hold.assignee if is_ours else None
    elif intent.profiler and is_free and not (intent.ask_only or site.always_needinfo):
        plan.update["assigned_to"] = plan.assignee = intent.profiler
    elif is_ours:
        plan.update["reset_assigned_to"] = True


def _plan_needinfo(plan: Plan, intent: Intent, bug: Bug, hold: Hold, site: Site) -> None:
    person, ours = intent.asked or intent.profiler, hold.flag_on(bug)
    is_assignee = person in (bug.assigned_to, plan.assignee)
    must_ask = intent.asked is not None or (person is not None and not is_assignee)
    if must_ask and ours and ours.requestee == person:
        plan.needinfo = person
        return
    # By id and with `new`: by name alone, Bugzilla would clear or redirect someone else's flag.
    flags: list[dict[str, Any]] = [{"id": ours.id, "status": "X"}] if ours else []
    others = [flag for flag in bug.needinfos if flag != ours]
    if must_ask and all(flag.requestee != person for flag in others):
        kind = site.component.needinfo if site.component else None
        if kind and (kind.is_multiplicable or not others):
            flags.append({"name": "needinfo", "status": "?", "requestee": person, "new": True})
            plan.needinfo = person
        else:
            plan.update["cc"] = {"add": [person]}  # No flag is to be had; the comment asks.
    if flags:
        plan.update["flags"] = flags


def _carried_into(product: Product | None, bug: Bug) -> dict[str, str]:
    """A move fails unless the version and milestone exist in the new product."""
    if product is None:
        return {}
    chosen = {
        "version": _first_known(product.versions, bug.version),
        "target_milestone": _first_known(
            product.milestones, bug.target_milestone, product.default_milestone
        ),
    }
    return {name: value for name, value in chosen.items() if value}


def _first_known(values: tuple[Named, ...], *preferred: str) -> str | None:
    active = {value.name.casefold(): value.name for value in values if value.is_active}
    wanted = (name.casefold() for name in (*preferred, *_BLANK_VALUES, *active))
    return next((active[name] for name in wanted if name in active), None)
