"""The baselines: the same code, with another function to pick the profiler."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from random import Random
from unittest.mock import patch

from triage.people.pool.rotation import Candidates, Choice, WaitingBug


def _at_random(seed: int, *, capped: bool) -> AbstractContextManager[object]:
    random = Random(seed)

    def choose(demand: WaitingBug, pool: Candidates, *_: object) -> Choice:
        able = [
            person
            for _, person in sorted(pool.people.items())
            if not (person.unavailable or person.member_id in demand.declined_by)
            and not (capped and person.load >= person.capacity)
        ]
        return Choice(random.choice(able), "By lot.") if able else Choice(None, "Nobody is free.")

    return patch("triage.people.pool.rotation.choose", choose)


ROTATION = "The rotation"
PICKS: dict[str, Callable[[int], AbstractContextManager[object]]] = {
    ROTATION: lambda seed: nullcontext(),
    "At random": lambda seed: _at_random(seed, capped=False),
    "At random, if free": lambda seed: _at_random(seed, capped=True),
}
