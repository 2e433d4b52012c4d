"""A large file is written and deleted in slices, and counts only while it is whole."""

import io
from random import Random

import pytest

from jobs import profiles as job
from tests.support.database import everything_stored
from tests.support.evidence import SLOW_PARSER, attach, run_jobs, standing
from tests.support.profiles import as_bytes
from tests.support.team import ALICE
from triage.core.db import stored_files
from triage.evidence.profiles import files, store
from triage.people.accounts.members import require_member

pytestmark = pytest.mark.postgresql

CONTENT = Random(1).randbytes(3 * stored_files.CHUNK_BYTES)


@pytest.fixture
def bug(team, monkeypatch):
    monkeypatch.setattr(files, "MAX_SMALL_BYTES", 0)
    monkeypatch.setattr(stored_files, "_CHUNKS_PER_STATEMENT", 1)
    return team.assigned_bug()


def upload(bug):
    return store.upload(bug, require_member(ALICE), "large", io.BytesIO(CONTENT))


def stored():
    return [len(everything_stored()[table]) for table in ("profile", "file_chunk")]


def test_it_is_stored_once_comes_back_whole_and_is_removed_whole(bug):
    profile = upload(bug)
    assert (upload(bug).id, stored()) == (profile.id, [1, 3])
    assert b"".join(files.read(profile.id, profile.size)) == CONTENT
    store.remove(profile.id, require_member(ALICE))
    assert stored() == [0, 0]


@pytest.mark.parametrize(("then", "left"), [(upload, [1, 3]), (None, [0, 0])])
def test_half_a_file_is_not_shown_and_is_cleared_up(bug, monkeypatch, then, left):
    real = stored_files.FileStore._insert

    def die_at_the_last(self, owner_id, part, batch):
        if batch[0][0] == 2:
            patch.setattr(files, "_erase_unused", lambda: None)
            raise SystemExit
        real(self, owner_id, part, batch)

    with monkeypatch.context() as patch:
        patch.setattr(stored_files.FileStore, "_insert", die_at_the_last)
        with pytest.raises(SystemExit):
            upload(bug)
    assert (standing(bug), stored()) == ([], [1, 2])
    then(bug) if then else job.run_retention()
    assert stored() == left


def test_the_job_keeps_a_large_attachment(team, bug):
    attach(team, bug)
    run_jobs(team)
    (profile,) = store.profiles_of(bug)
    assert b"".join(files.read(profile.id, profile.size)) == as_bytes(SLOW_PARSER)
