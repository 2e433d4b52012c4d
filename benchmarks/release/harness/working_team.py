"""Fills an installation as a team at work would have it, for the benchmarks of pages."""

import random
from functools import partial

from benchmarks.release.harness.installation import ROSTER, Browser, Installation, Row
from tests.support.team import ALICE, ERIN, RITA, TAG, TESS

COMPONENTS = ("Layout", "Graphics", "Performance", "DOM: Core & HTML")
# Ten more profilers, who each represent a component.
TEAM: list[Row] = [
    *ROSTER,
    *(
        {
            "name": f"Profiler {number}",
            "email": f"profiler{number}@example.org",
            "role": "profiler",
            "capacity": 2,
            "components": f"Core::{COMPONENTS[number % len(COMPONENTS)]}",
        }
        for number in range(10)
    ),
]
QUEUE = 20
_BUGS, _ANALYZED, _APPROVED, _COMMENTS = 120, 8, 4, 5
TEXT = "the page scrolls slowly while its style is worked out again for each frame"


def fill(installation: Installation) -> dict[str, str]:
    """Give Alice a queue of 20 and some finished work, and return the paths of four pages.

    Install it with the roster `TEAM`, and call this while it is not serving.
    """
    site, choose = installation.sandbox.site, partial(random.Random(1).choices, TEXT.split())
    for number in range(_BUGS):
        bug_id = site.add_bug(
            product="Core",
            component=COMPONENTS[number % len(COMPONENTS)],
            summary=" ".join(choose(k=8)).capitalize(),
            whiteboard=TAG,
            creator=RITA,
            **({"assigned_to": ALICE} if number < QUEUE + _ANALYZED else {}),
        )
        for _ in range(_COMMENTS):
            site.edit(bug_id, ERIN, comment={"body": " ".join(choose(k=60))})
    installation.run("sync")
    tokens = [installation.run("token", "create", email) for email in (ALICE, TESS)]
    with installation.serving("--no-jobs"):
        alice, tess = map(installation.program, tokens)
        with alice, tess:
            queue = _do_some_work(alice, tess)
    installation.run("sync")
    return {"queue": "/", "bug": f"/bugs/{queue[0]}", "list": "/bugs", "pool": "/pool"}


def _do_some_work(alice: Browser, tess: Browser) -> list[int]:
    """Return the bugs that are still with Alice."""
    cases = alice.get("/cases", params={"profiler": ALICE, "per_page": 100}).json()["items"]
    bugs = [case["bug"] for case in cases]
    analysis = {"component": "Core::Layout", "priority": "p3", "next_steps": "Cache the style."}
    for bug_id in bugs[:_ANALYZED]:
        alice.act(f"/cases/{bug_id}/analysis", **analysis)
    for bug_id in bugs[:_APPROVED]:
        tess.act(f"/cases/{bug_id}/approval")
    return bugs[_ANALYZED:]
