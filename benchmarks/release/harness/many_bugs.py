"""Generates seeded bugs for a whole tracker, and a roster to match."""

from base64 import b64encode
from datetime import datetime, timedelta
from random import Random

from tests.support.schemes import SchemeValues
from tests.support.team import BOT
from triage.core.clock import SimulatedClock
from triage.people.accounts.models import Role
from triage.people.pool.roster.roster_file import RosterEntry
from triage.sandbox.bugzilla import BugzillaSite
from triage.sandbox.bugzilla.writes.attach import attach
from triage.sandbox.bugzilla.writes.edit import BugTransaction

COMPONENTS = ["Performance", "General", *(f"Area {number}" for number in range(58))]
PROFILERS = [f"profiler{number}@example.org" for number in range(16)]
TRIAGERS = [f"triager{number}@example.org" for number in range(3)]
OTHERS = [f"person{number}@example.org" for number in range(400)]
ROSTER = [
    *(
        RosterEntry(
            f"Profiler {number}", login, (f"Core::Area {number}", f"Core::Area {number + 16}")
        )
        for number, login in enumerate(PROFILERS)
    ),
    *(
        RosterEntry(f"Triager {n}", login, roles=(Role.TRIAGER,))
        for n, login in enumerate(TRIAGERS)
    ),
]
SHARES = {"waiting": 35, "analyzed": 15, "approved": 40, "nominated": 5, "declined": 5}

# Seven digits, as on Mozilla's site. Their length decides how many fit into a URL.
_FIRST_NUMBER = 1_400_000
_VOCABULARY = (
    "the a of in while after scrolling layout paint frame thread profile shows time spent reflow "
    "style script garbage collection janky slow page load cache 120ms regression naïve → tab"
)


class Author:
    """Files bugs on a site that uses `clock`. Each takes under two simulated minutes."""

    def __init__(
        self, site: BugzillaSite, clock: SimulatedClock, words: SchemeValues, seed: int = 1
    ) -> None:
        self._site, self._clock, self._words, self._dice = site, clock, words, Random(seed)
        self._prose = " ".join(self._dice.choices(_VOCABULARY.split(), k=20_000))
        self._number = _FIRST_NUMBER
        for login in (BOT, *PROFILERS, *TRIAGERS, *OTHERS):
            site.add_user(login)
        for name in COMPONENTS:
            site.add_component("Core", name)

    def file(self, count: int) -> None:
        for state in self._dice.choices(list(SHARES), list(SHARES.values()), k=count):
            bug_id = self._report()
            self._discuss(bug_id)
            self._bring_to(state, bug_id)

    def _report(self) -> int:
        dice, filed = self._dice, self._clock.now() - timedelta(days=self._dice.randint(3, 900))
        self._number += dice.randint(1, 9)
        # Most bugs have a handful of comments, and a few have dozens.
        count = 1 + min(int(dice.lognormvariate(1.4, 0.9)), 150)
        comments = [self._comment(filed + timedelta(minutes=n)) for n in range(count)]
        return self._site.add_bug(
            id=self._number,
            product="Core",
            component=dice.choice(COMPONENTS),
            summary=self._text(70)[:200],
            creator=comments[0]["creator"],
            assigned_to=dice.choice(OTHERS) if dice.random() < 0.2 else None,
            creation_time=filed,
            keywords=["perf"],
            flags=[{"requestee": dice.choice(OTHERS)}] if dice.random() < 0.1 else [],
            comments=comments,
        )

    def _discuss(self, bug_id: int) -> None:
        dice = self._dice
        for _ in range(dice.randint(0, 6)):
            person = dice.choice(OTHERS)
            self._edit(bug_id, person, cc={"add": [person]})
        if dice.random() < 0.3:
            self._edit(bug_id, dice.choice(OTHERS), summary=self._text(70)[:200])
        for _ in range(dice.choice((0, 0, 0, 0, 1, 2))):
            upload = {"file_name": "profile.json", "summary": self._text(40)[:200]}
            upload |= {"content_type": "application/json", "data": b64encode(b"{}").decode()}
            with self._site.locked() as store:
                edit = BugTransaction(store, store.user(dice.choice(OTHERS)), self._site.now())
                attach(edit, bug_id, upload)
                edit.commit()

    def _bring_to(self, state: str, bug_id: int) -> None:
        dice, words = self._dice, self._words
        if state in ("nominated", "declined"):
            self._edit(bug_id, dice.choice(TRIAGERS), **{words.field: getattr(words, state)})
            return
        self._edit(bug_id, dice.choice(TRIAGERS), **{words.field: words.needs_analysis})
        if state == "waiting":
            return
        priority, rating = dice.choice(list(words.ratings.items()))
        findings = {"comment": {"body": f"{self._text(600)}\n\nSuggested priority: {priority}"}}
        self._edit(bug_id, dice.choice(PROFILERS), **findings, **{words.field: words.analyzed})
        if state == "approved":
            self._edit(bug_id, dice.choice(TRIAGERS), **{words.field: rating})

    def _edit(self, bug_id: int, by: str, **fields: object) -> None:
        self._clock.sleep(timedelta(seconds=5))
        self._site.edit(bug_id, by, **fields)

    def _comment(self, when: datetime) -> dict[str, object]:
        author = self._dice.choice(OTHERS)
        return {"creator": author, "creation_time": when, "text": self._text(300)}

    def _text(self, median_length: int) -> str:
        start = self._dice.randrange(len(self._prose) // 2)
        length = 10 + int(median_length * self._dice.lognormvariate(0, 0.9))
        return self._prose[start : start + min(length, 20_000)].strip()
