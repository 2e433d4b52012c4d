"""The results that a job can return for the status page. None means success."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Idle:
    """The job was not due, so the status page keeps its last real run, even a failed one.

    A job that looks for work at every tick returns None when it finds none, which clears a failure.
    """


@dataclass(frozen=True)
class JobFailure:
    reason: str


JobOutcome = Idle | JobFailure | None
