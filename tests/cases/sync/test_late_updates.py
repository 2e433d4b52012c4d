"""Bugzilla may apply an update after we have stopped waiting for its reply."""

from datetime import timedelta
from functools import partial

import pytest

from tests.support.team import ALICE, ERIN, ONE_BUG, TAG, TESS
from triage.cases.sync.service import deliver_due_writes


def time_out(team, **fate):
    wait = partial(team.wait, seconds=60)
    team.sandbox.intercept("PUT", ONE_BUG, before=wait, respond=(504, ""), **fate)
    assert not team.sync().is_complete


def sync_each_minute(team, minutes):
    for _ in range(minutes):
        team.wait(minutes=1)
        report = team.sync()
    return report


@pytest.mark.parametrize("apply_after", [timedelta(minutes=5), None], ids=["late", "never"])
def test_an_update_that_timed_out_is_waited_out_and_arrives_once(team, apply_after):
    bug = team.file(assigned_to=ERIN)
    time_out(team, apply_after=apply_after)
    assert "may yet apply it" in sync_each_minute(team, 2).open_writes[0].reason
    assert sync_each_minute(team, 4).is_complete
    assert (team.shown(bug), len(team.our_comments(bug))) == ((TAG, ERIN, [ALICE]), 1)


def test_a_tag_that_a_late_update_overwrites_is_put_back(team):
    bug = team.assigned_bug()
    team.analyze(bug)
    time_out(team, apply_after=timedelta(minutes=3))
    team.edit(bug, TESS, whiteboard="[qf:p5]")
    assert sync_each_minute(team, 6).is_complete
    assert (team.shown(bug)[0], team.case(bug).priority) == ("[qf:p5]", "p5")


def test_an_update_that_outlives_its_process_is_not_sent_again(team, monkeypatch):
    bug = team.assigned_bug()
    team.analyze(bug)
    team.sandbox.intercept("PUT", ONE_BUG, apply_after=timedelta(seconds=8))

    def die(*_arguments, **_options):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr("triage.cases.sync.delivery.in_flight_writes.record_send_failure", die)
        deliver_due_writes()
    assert team.sync().is_complete
    team.wait(minutes=1)
    team.sandbox.catch_up()
    assert len(team.our_comments(bug)) == 2
