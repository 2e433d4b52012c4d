"""What a job may tell the status page. One that returns None has done its work."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Idle:
    """It is not yet time to try again, so the last real run stays on show, and so does its failure.

    A job that looks for work at every tick returns None when it finds none, which ends a failure.
    """


@dataclass(frozen=True)
class Failure:
    reason: str


Outcome = Idle | Failure | None
