"""A scheme's priorities: their order, their descriptions, and which ones people may choose."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

from triage.cases.schemes.scheme import TrackerStatus
from triage.lib.errors import InputError
from triage.lib.text import join_words, shorten


@dataclass(frozen=True)
class PriorityLevel:
    # As Bugzilla spells it.
    name: str
    meaning: str = ""
    advice: str = ""
    is_offered: bool = True

    @property
    def key(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class PriorityScale(ABC):
    """The priority handling that the tag scheme and the field scheme share."""

    # The most urgent first.
    levels: tuple[PriorityLevel, ...]

    @abstractmethod
    def read(self, value: str) -> TrackerStatus: ...

    @abstractmethod
    def _suggestion_pattern(self, any_priority: str) -> str:
        """Return the regex for a suggestion. Its only group is `any_priority`."""

    @property
    def priorities(self) -> tuple[str, ...]:
        return tuple(level.key for level in self.levels)

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(level.key for level in self.levels if level.is_offered)

    @property
    def urgent_priority(self) -> str:
        return self.levels[0].key

    def rank(self, priority: str) -> int:
        return (*self.priorities, priority).index(priority) + 1

    def meaning(self, priority: str) -> str:
        return self._level(priority).meaning

    def advice(self, priority: str) -> str:
        return self._level(priority).advice

    def parse_choice(self, text: str) -> str:
        key = self.read(text).priority or text.strip().lower()
        if key not in self.choices:
            problem = f"{shorten(text)!r} is not a priority here" if key else "Choose a priority"
            raise InputError(f"{problem}; use {join_words(self.choices, 'or')}.", field="priority")
        return key

    def suggestion_in(self, comment: str) -> str | None:
        own_lines = [line for line in comment.splitlines() if not line.lstrip().startswith(">")]
        longest_first = sorted(self.priorities, key=len, reverse=True)
        pattern = self._suggestion_pattern(f"({'|'.join(map(re.escape, longest_first))})")
        found = re.findall(pattern, "\n".join(own_lines).lower(), re.MULTILINE)
        return str(found[-1]) if found else None

    def _level(self, priority: str) -> PriorityLevel:
        return next(
            (level for level in self.levels if level.key == priority), PriorityLevel(priority)
        )
