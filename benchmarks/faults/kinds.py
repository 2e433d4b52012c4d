"""The kinds of fault, and the seeded choice of a round's faults."""

from dataclasses import dataclass
from enum import StrEnum
from random import Random


class Kind(StrEnum):
    EDIT_BEFORE = "A person's edit between our read and our write"
    EDIT_DURING = "A person's edit inside our write"
    EDIT_AFTER = "A person's edit just after our write"
    ACTION_DURING = "A member's action during our write"
    LOST_REPLY = "A lost reply"
    THROTTLED = "429"
    SERVER_ERROR = "5xx, the update applied or not"
    HTML = "HTML with status 200"
    TIMEOUT = "A timeout, the update applied late or never"
    LAG = "A lagging replica"
    REVOKED_KEY = "A revoked key"
    KILL = "kill -9 at any step"
    KILL_IN_FLIGHT = "kill -9 with an update on its way"
    OVERLAP = "A second process during our write"
    FULL_DISK = "A full disk"
    DATABASE_GONE = "The database going away"
    MAIL_GONE = "The mail server going away"


# Each round has one of these, or none: they end it, or decide which process plays it.
_GRAVE = {
    Kind.THROTTLED: 2,
    Kind.REVOKED_KEY: 2,
    Kind.KILL: 4,
    Kind.KILL_IN_FLIGHT: 2,
    Kind.OVERLAP: 2,
    Kind.FULL_DISK: 3,
    Kind.DATABASE_GONE: 3,
    None: 1,
}
# A write may meet one of each at once: an edit that crosses it, and a reply that says nothing.
_CROSSINGS = {Kind.EDIT_BEFORE: 4, Kind.EDIT_DURING: 4, Kind.ACTION_DURING: 1, None: 1}
_ENDINGS = {
    Kind.EDIT_AFTER: 3,
    Kind.LOST_REPLY: 3,
    Kind.SERVER_ERROR: 2,
    Kind.HTML: 2,
    Kind.TIMEOUT: 2,
    None: 1,
}
_WRITES_PER_ROUND, _WRITES_BEFORE_THE_GRAVE = 24, 12


@dataclass(frozen=True)
class Fault:
    kind: Kind | None
    # Seeds the details: where the fault hits, for how long, and in which form.
    seed: float
    crossing: Kind | None = None


def draw(random: Random) -> list[Fault]:
    """Return a round's faults, in the order in which they hit its writes."""

    def pick(weights: dict[Kind | None, int]) -> Kind | None:
        return random.choices(list(weights), list(weights.values()))[0]

    faults = [
        Fault(pick(_ENDINGS), random.random(), pick(_CROSSINGS)) for _ in range(_WRITES_PER_ROUND)
    ]
    if grave := pick(_GRAVE):
        faults.insert(random.randrange(_WRITES_BEFORE_THE_GRAVE), Fault(grave, random.random()))
    outages = (kind for kind in (Kind.LAG, Kind.MAIL_GONE) if random.random() < 0.5)
    return faults + [Fault(kind, random.random()) for kind in outages]
