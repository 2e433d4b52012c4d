"""Sets up a server, and runs the clients against it without and then during a sync."""

import json
import logging
import re
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks.load.audit import not_shown_once, not_stored_once
from benchmarks.load.client import Client, Tally
from tests.support.process import COMMAND, serving
from tests.support.team import RITA, TAG, Team, populate_site
from tests.support.waiting import eventually
from triage.cases.models import Case
from triage.cases.sync.models import sync_status
from triage.cases.sync.service import sync_now
from triage.cases.writes import CHANNEL
from triage.core.clock import Clock
from triage.core.db import db
from triage.core.db.backups.transfer import table_names
from triage.core.db.schema import upgrade_schema
from triage.core.outbox.models import Message, MessageState
from triage.lib.errors import InputError
from triage.people.accounts.auth.passwords import create_invitation
from triage.people.accounts.members import require_member
from triage.people.accounts.models import Role
from triage.people.pool.roster.roster_file import RosterEntry
from triage.sandbox.bugzilla import BugzillaSite, FakeBugzilla

log = logging.getLogger(__name__)

BASELINE, DURING_SYNC = "No sync", "During a sync"

_BUGS_A_CLIENT = 3
_MAX_SYNCS = 10
_PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class Outcome:
    tally: Tally
    # While the clients were at work.
    bugs_taken_in: int
    not_stored_once: int
    not_shown_once: int

    @property
    def is_flawless(self) -> bool:
        faults = self.tally.errors or self.not_stored_once or self.not_shown_once
        return bool(self.tally.actions) and not faults


def run_load(database_url: str, clients: int, seconds: float, bugs: int) -> dict[str, Outcome]:
    emails = [f"member{number}@example.org" for number in range(clients)]
    with _installation(database_url, emails) as team, ExitStack() as stack:
        work = {
            phase: [_file(team, _BUGS_A_CLIENT, assigned_to=email) for email in emails]
            for phase in (BASELINE, DURING_SYNC)
        }
        log.info("Taking in the clients' own bugs.")
        sync_now()
        log.info("Starting the server, and signing in.")
        origin, server_log = stack.enter_context(_server(team))
        people = [
            stack.enter_context(closing(Client(origin, create_invitation(require_member(email)))))
            for email in emails
        ]
        outcomes = {}
        for phase, bug_ids in work.items():
            tally = Tally()
            with _syncing(team, bugs, tally) if phase == DURING_SYNC else nullcontext():
                log.info("%s: the clients are at work.", phase)
                before = _cases()
                with ThreadPoolExecutor(clients) as threads:
                    shifts = zip(people, bug_ids, strict=True)
                    for shift in [threads.submit(p.work, ids, seconds, tally) for p, ids in shifts]:
                        shift.result()
                taken_in = _cases() - before
                log.info("%d actions, %d errors.", len(tally.actions), len(tally.errors))
            log.info("Waiting for delivery.")
            eventually(_is_delivered, _PATIENCE_SECONDS)
            while server_log:
                if re.search(r"\b(ERROR|error)\b", line := server_log.pop(0)):
                    tally.errors.append(line.strip())
            stored, shown = not_stored_once(tally.actions), not_shown_once(team, tally.actions)
            outcomes[phase] = Outcome(tally, taken_in, stored, shown)
    return outcomes


@contextmanager
def _installation(database_url: str, emails: list[str]) -> Iterator[Team]:
    populate_site(site := BugzillaSite())
    with (
        TemporaryDirectory() as folder,
        FakeBugzilla(site) as sandbox,
        closing(Team(Path(folder), Clock(), sandbox, database_url)) as team,
    ):
        if table_names(db.session.connection()):
            raise InputError("The benchmark fills its database, so give it one without tables.")
        team.configure(
            bugzilla={"sync_seconds": 86_400, "max_writes": 1_000_000},
            review={"self_approval": True},
        )
        upgrade_schema()
        for email in emails:
            site.add_user(email)
        # They own their bugs in Bugzilla and take no others, so every write is a client's.
        roles = (Role.PROFILER, Role.TRIAGER)
        team.add_members(
            *(RosterEntry(email.split("@")[0], email, roles=roles, capacity=0) for email in emails)
        )
        yield team


@contextmanager
def _server(team: Team) -> Iterator[tuple[str, list[str]]]:
    """Yield the server's URL, and a list that collects the lines of its log."""
    with serving(team) as (process, port):
        yield f"http://127.0.0.1:{port}", process.log


@contextmanager
def _syncing(team: Team, bugs: int, tally: Tally) -> Iterator[None]:
    """Keep `triage sync` ingesting new bugs for the whole block."""
    is_over = threading.Event()

    def keep_syncing() -> None:
        for _ in range(_MAX_SYNCS):
            _file(team, bugs)
            command = [COMMAND, "--config", team.config, "sync", "--json"]
            # It exits 1 for a write that a client queued a moment ago, which is no error.
            done = subprocess.run(
                command, capture_output=True, text=True, check=False, timeout=_PATIENCE_SECONDS
            )
            if error := json.loads(done.stdout)["error"] if done.stdout else done.stderr:
                tally.errors.append(f"The sync failed: {error}")
            if error or is_over.is_set():
                return

    def has_begun() -> bool:
        db.session.rollback()
        return sync_status().attempted_at != last or syncs.done()

    last = sync_status().attempted_at
    with ThreadPoolExecutor(1) as thread:
        syncs = thread.submit(keep_syncing)
        try:
            eventually(has_begun, _PATIENCE_SECONDS)
            yield
        finally:
            is_over.set()
        syncs.result()


def _file(team: Team, count: int, **fields: str) -> list[int]:
    bug = {"product": "Core", "component": "Graphics", "whiteboard": TAG, "creator": RITA}
    return [team.site.add_bug(summary="Scrolling is slow", **bug, **fields) for _ in range(count)]


def _cases() -> int:
    db.session.rollback()
    return db.session.scalar(sa.select(sa.func.count()).select_from(Case))


def _is_delivered() -> bool:
    db.session.rollback()
    pending = sa.select(Message.id).filter_by(channel=CHANNEL, state=MessageState.PENDING)
    return db.session.scalar(pending.limit(1)) is None
