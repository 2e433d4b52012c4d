"""Attributes a profile's work to the components that own its frames."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from triage.evidence.hints import firefox
from triage.evidence.hints.rules import Rule, RuleKind, Rules
from triage.lib.text import listed, shortened
from triage.toolkit.profiles.amounts import percent
from triage.toolkit.profiles.summary import Detail, Function
from triage.trackers.bugzilla.values import Component

LEAST_SHARE = 0.2
MOST_HINTS = 2
_MAX_FUNCTIONS = 2
_LABELS = {
    RuleKind.FUNCTION: "name",
    RuleKind.PATH: "source path",
    RuleKind.CATEGORY: "category",
}


class Owner(NamedTuple):
    location: Component
    share: float
    evidence: str


class _Claim(NamedTuple):
    rule: Rule
    function: str


class Owners:
    """Finds the components that own a profile's work.

    `resolve` returns a component as the tracker spells it, or None if it cannot be a hint.
    """

    def __init__(
        self, rules: Iterable[Rule], resolve: Callable[[Component], Component | None]
    ) -> None:
        self._resolve, self._custom = resolve, Rules(rules)
        self._built_in = Rules(rule for rule in firefox.RULES if resolve(rule.location))

    def of(self, detail: Detail) -> list[Owner]:
        """Return the main owners. A call without an owner inherits that of its caller."""
        claims: list[_Claim | None] = []
        own = [call.total for call in detail.calls]
        rules = [self._rule_for(function) for function in detail.functions]
        for call in detail.calls:
            function, caller, inherited = detail.functions[call.function], None, None
            if call.caller >= 0:
                own[call.caller] -= call.total
                caller = detail.functions[detail.calls[call.caller].function]
                inherited = claims[call.caller]
            claims.append(self._claim(function, rules[call.function], caller, inherited))
        shares = defaultdict[Component, dict[_Claim, float]](lambda: defaultdict(float))
        for claim, weight in zip(claims, own, strict=True):
            if claim and (location := self._resolve(claim.rule.location)):
                shares[location][claim] += weight / detail.weight
        owners = (Owner(where, sum(by.values()), _evidence(by)) for where, by in shares.items())
        significant = (owner for owner in owners if owner.share >= LEAST_SHARE)
        return sorted(significant, key=lambda owner: -owner.share)[:MOST_HINTS]

    def _rule_for(self, function: Function) -> Rule | None:
        if rule := self._custom.for_name(RuleKind.FUNCTION, function.bare_name):
            return rule
        if firefox.HELPERS.match(function.name) or firefox.DISPATCHERS.match(function.name):
            return None
        by_path = self._custom.for_file(function.file)
        return by_path or self._built_in.for_name(RuleKind.FUNCTION, function.bare_name)

    def _claim(
        self,
        function: Function,
        rule: Rule | None,
        caller: Function | None,
        inherited: _Claim | None,
    ) -> _Claim | None:
        if rule:
            return _Claim(rule, function.bare_name)
        if firefox.DISPATCHERS.match(function.name):
            return None
        is_helper = not function.is_script and firefox.HELPERS.match(function.name)
        is_alike = caller is not None and function.category in ("", "Other", caller.category)
        if inherited and (
            is_helper or (is_alike and caller and caller.is_script >= function.is_script)
        ):
            return inherited
        kind, name = RuleKind.CATEGORY, function.category
        rule = self._custom.for_name(kind, name) or self._built_in.for_name(kind, name)
        return rule and _Claim(rule, function.category)


def _evidence(claims: dict[_Claim, float]) -> str:
    return listed(
        f"{percent(share, 1)} under {shortened(claim.function)} (by {_LABELS[claim.rule.kind]})"
        for claim, share in sorted(claims.items(), key=lambda row: -row[1])[:_MAX_FUNCTIONS]
    )
