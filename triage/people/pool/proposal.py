"""Proposes each component's next representatives from their past service."""

from collections import Counter
from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass


@dataclass(frozen=True)
class Vacancy:
    pattern: str
    seats: int
    # For each candidate's member id, the numbers of the iterations in which they represented it.
    candidates: Mapping[int, AbstractSet[int]]


def propose(vacancies: Sequence[Vacancy]) -> dict[str, list[int]]:
    """Prefer whoever represented it longest ago, then least often, then has the fewest seats."""
    taken: Counter[int] = Counter()
    proposal = {}
    # Fill the components with the fewest candidates first; the others have alternatives.
    for vacancy in sorted(vacancies, key=lambda each: (len(each.candidates), each.pattern)):
        ranking = sorted(
            (max(served, default=0), len(served), taken[member_id], member_id)
            for member_id, served in vacancy.candidates.items()
        )
        chosen = sorted(rank[-1] for rank in ranking[: vacancy.seats])
        taken.update(chosen)
        proposal[vacancy.pattern] = chosen
    return proposal
