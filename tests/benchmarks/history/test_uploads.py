import gzip
import json
from datetime import timedelta
from random import Random

import pytest
import sqlalchemy as sa

from tests.support.benchmarks import PROJECT, report, sha
from tests.support.database import everything_stored
from tests.support.reports import EXAMPLES, as_bytes, ours, read
from tests.support.shared import shared_file
from tests.support.team import ALICE, CORY
from triage.benchmarks.history import metrics
from triage.benchmarks.models import StoredReport
from triage.benchmarks.projects import actions, systems
from triage.benchmarks.uploads import contents, senders
from triage.benchmarks.uploads.actions import upload
from triage.benchmarks.uploads.senders import NotAllowedError, UploadOrigin
from triage.core.db import db
from triage.core.db.stored_files import file_chunk
from triage.lib.errors import InputError
from triage.people.accounts.members import require_member
from triage.toolkit.reports.readers import read_report


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_report_of_any_format_comes_back_whole(bench, name):
    stored = bench.upload(as_bytes(EXAMPLES[name]), 1).report
    assert contents.load_report(stored) == read(EXAMPLES[name])


def test_a_real_event_log_comes_back_whole_from_a_fifth_of_its_size(bench):
    content = shared_file("data/reports/gnome-shell-core.json").read_bytes()
    assert contents.load_report(bench.upload(content, 1).report) == read_report(content)
    size = db.session.scalar(sa.select(sa.func.sum(sa.func.length(file_chunk.c.data))))
    assert size < len(json.dumps(json.loads(content), separators=(",", ":"))) / 5


def test_a_large_report_is_stored_in_small_chunks(bench):
    chance = Random(1)
    content = as_bytes(
        ours({"benchmark": "a", "samples": [chance.random() for _ in range(20_000)]})
    )
    assert contents.load_report(bench.upload(content, 1).report) == read_report(content)
    sizes = db.session.scalars(sa.select(sa.func.length(file_chunk.c.data))).all()
    assert len(sizes) > 1
    assert max(sizes) == 65_536


def test_a_repeat_is_stored_once_however_it_was_saved(bench):
    text = EXAMPLES["go"]
    first = bench.upload(text.encode(), 1)
    for content in (gzip.compress(text.encode()), f"\ufeff{text}".replace("\n", "\r\n").encode()):
        again = bench.upload(
            content, 1, system="LINUX", commit=sha(1).upper(), branch="origin/main"
        )
        assert (first.is_new, again.is_new, again.report.id) == (True, False, first.report.id)
    assert db.session.scalar(sa.select(sa.func.count(StoredReport.id))) == 1


def test_the_same_figures_are_no_repeat_at_another_commit_system_or_branch(bench):
    content = report(startup=1)
    origins = [(1, {}), (2, {}), (1, {"system": "mac"}), (1, {"branch": "fix"})]
    assert all(bench.upload(content, number, **origin).is_new for number, origin in origins)


def test_runs_of_one_commit_are_one_point_at_their_median(bench):
    for number, value in [(1, 5), (2, 1), (2, 9), (2, 2)]:
        bench.upload(report(startup=value), number)
    assert bench.history() == [(1, 5), (2, 2)]


def test_only_the_main_branch_forms_the_history(bench):
    bench.upload(report(startup=1), 1, branch="refs/heads/master")
    assert not bench.upload(report(startup=2), 2, branch="main").report.is_in_history
    bench.upload(report(startup=3), 3)
    assert bench.history() == [(1, 1), (3, 3)]


@pytest.mark.parametrize(
    ("content", "origin", "cause"),
    [
        (b"Hello", {}, "not a report in a known format"),
        (report(startup=1)[:-9], {}, "cut short"),
        (report(startup=1e200), {}, "limit of 100 digits"),
        (report("B", new=1, startup=1), {}, r"unit of 'startup' \(time\) changed from s to B"),
        (report(startup=1), {"commit": ""}, "Name the commit"),
        (report(startup=1), {"commit": "a b"}, "has a space"),
        (report(startup=1), {"parent": sha(2)}, "its own parent"),
        (report(startup=1), {"system": "a/b"}, "cannot have a slash"),
        (report(startup=1), {"system": "x" * 101}, "to 100 or fewer"),
    ],
    ids=range(9),
)
def test_a_refusal_names_its_cause_and_stores_nothing(bench, content, origin, cause):
    bench.upload(report(startup=1), 1)
    before = everything_stored()
    with pytest.raises(InputError, match=cause):
        bench.upload(content, 2, **{"system": "new"} | origin)
    assert everything_stored() == before


def test_another_scale_of_time_is_no_change_of_unit(bench):
    bench.upload(report("s", startup=1), 1)
    bench.upload(report("ms", startup=1500), 2)
    assert bench.history() == [(1, 1), (2, 1.5)]


def test_a_branch_cannot_fix_the_unit_of_a_metric_that_main_lacks(bench):
    bench.upload(report("KB", size=1), 1, branch="try")
    assert bench.upload(report("B", size=1000), 2).is_new


def test_a_commit_of_the_future_is_refused(team, bench):
    with pytest.raises(InputError, match="lies in the future"):
        bench.upload(report(startup=1), 1, commit_time=team.clock.now() + timedelta(days=2))


def test_the_file_may_name_the_commit(bench):
    stored = bench.upload(as_bytes(EXAMPLES["gnome-shell"]), 1, commit="", commit_time=None).report
    assert (stored.commit.name, stored.commit.committed_at.day) == ("abc1234", 1)


def test_a_system_s_token_uploads_for_that_system_alone(team):
    token = systems.register_system(PROJECT, "linux")
    sender, content = systems.system_for_token(token), report(startup=1)
    assert upload(content, UploadOrigin(commit="1"), sender).report.system.name == "linux"
    for origin in (UploadOrigin("other", commit="1"), UploadOrigin(PROJECT, "mac", "1")):
        with pytest.raises(NotAllowedError, match="for linux of app alone"):
            upload(content, origin, sender)
    assert token not in repr(everything_stored())

    renewed = systems.renew_token(PROJECT, "linux")
    assert (systems.system_for_token(token), systems.system_for_token(renewed)) == (None, sender)
    systems.retire_system(PROJECT, "linux")
    assert systems.system_for_token(renewed) is None
    with pytest.raises(NotAllowedError, match="retired"):
        upload(content, UploadOrigin(PROJECT, "linux", "2"), require_member(CORY))


def test_only_an_admin_may_stand_in_for_a_system_that_has_a_token(bench):
    assert bench.upload(report(startup=1), 1, by=ALICE).report.uploader.email == ALICE
    systems.renew_token(PROJECT, "linux")
    with pytest.raises(NotAllowedError, match="a token of its own"):
        bench.upload(report(startup=1), 2, by=ALICE)
    assert bench.upload(report(startup=1), 2, by=CORY).is_new


def test_each_limit_is_named(team, bench, monkeypatch):
    monkeypatch.setattr(senders, "MAX_REPORTS_A_DAY", 2)
    monkeypatch.setattr(metrics, "MAX_METRICS", 2)
    monkeypatch.setattr(systems, "MAX_SYSTEMS", 1)
    monkeypatch.setattr(actions, "MAX_PROJECTS", 1)
    bench.upload(report(a=1, b=1), 1)
    with pytest.raises(InputError, match="more metrics than the limit of 2"):
        bench.upload(report(a=1, c=1), 2)
    with pytest.raises(InputError, match="may have 1 systems"):
        bench.upload(report(a=1), 2, "mac")
    with pytest.raises(InputError, match="may be 1 projects"):
        actions.add_project("other")
    bench.upload(report(a=1), 2)
    with pytest.raises(InputError, match="limit of 2 a day"):
        bench.upload(report(a=1), 3)
    assert not bench.upload(report(a=1), 2).is_new
    team.wait(days=1)
    assert bench.upload(report(a=1), 3).is_new


def test_a_system_is_silent_after_the_set_days_unless_it_is_retired(team, bench):
    for system in ("linux", "mac", "old"):
        bench.upload(report(startup=1), 1, system)
    systems.retire_system(PROJECT, "old")
    team.wait(days=3)
    assert systems.silent_systems() == []
    team.wait(seconds=1)
    bench.upload(report(startup=1), 2)
    assert [system.name for system in systems.silent_systems()] == ["mac"]
