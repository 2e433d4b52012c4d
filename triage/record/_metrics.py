"""The `@metric` decorator, and the list of metrics that the running script has declared."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar

from triage.record._lines import validate_line
from triage.record._log import Log

F = TypeVar("F", bound=Callable[[Log], float | None])


class DeclaredMetric(NamedTuple):
    name: str
    function: Callable[[Log], float | None]
    unit: str
    better: Literal["lower", "higher"] | None


declared: list[DeclaredMetric] = []


def metric(
    *, name: str | None = None, unit: str = "", better: Literal["lower", "higher"] | None = None
) -> Callable[[F], F]:
    """Declare a function that gets the `Log` once the script has ended, and returns a number.

    `None` leaves the metric out of that iteration. `name` is the function's own by default.
    """

    def declare(function: F) -> F:
        chosen = function.__name__ if name is None else name
        direction = {} if better is None else {"better": better}
        validate_line({"result": chosen, "value": 0, "unit": unit, **direction})
        declared.append(DeclaredMetric(chosen, function, unit, better))
        return function

    return declare
