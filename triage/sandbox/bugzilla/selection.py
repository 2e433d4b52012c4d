"""Applies `include_fields` and `exclude_fields`. Unknown names are ignored."""

from dataclasses import dataclass
from typing import Self

from triage.sandbox.bugzilla.values import Json, Params, words


@dataclass(frozen=True, slots=True)
class FieldSelection:
    included: frozenset[str] = frozenset()
    excluded: frozenset[str] = frozenset()

    @classmethod
    def of(cls, params: Params) -> Self:
        return cls(
            frozenset(words(params.get("include_fields"))),
            frozenset(words(params.get("exclude_fields"))),
        )

    def wants(self, name: str, *, by_default: bool = True) -> bool:
        if name in self.excluded:
            return False
        if not self.included:
            return by_default
        names = {name, "_all", "_default" if by_default else "_extra"}
        if name.startswith("cf_"):
            names.add("_custom")
        return bool(names & self.included or _below(name, self.included))

    def apply(self, shape: Json) -> Json:
        """Keep the wanted keys, following dotted names such as `components.name`."""
        return {name: self._narrow(name, shape[name]) for name in shape if self.wants(name)}

    def _narrow(self, name: str, value: object) -> object:
        inner = FieldSelection(_below(name, self.included), _below(name, self.excluded))
        if isinstance(value, list) and inner != EVERYTHING:
            return [inner.apply(item) if isinstance(item, dict) else item for item in value]
        return value


EVERYTHING = FieldSelection()


def _below(parent: str, names: frozenset[str]) -> frozenset[str]:
    prefix = f"{parent}."
    return frozenset(name.removeprefix(prefix) for name in names if name.startswith(prefix))
