import json

import pytest

from tests.support.benchmarks import PROJECT, levels, report
from tests.support.team import CORY, TESS
from tests.support.visitor import Visitor
from triage.benchmarks import deletion
from triage.benchmarks.alerts import detection
from triage.benchmarks.alerts.actions import dismiss
from triage.benchmarks.alerts.detection import examine_series
from triage.benchmarks.projects.actions import add_project, change_project
from triage.people.accounts.members import require_member


def switch(*branches):
    for branch in branches:
        change_project(PROJECT, main_branch=branch)
        examine_series()


def upload(bench, branch, first, values, name="startup"):
    for number, value in enumerate(values, start=first):
        bench.upload(report(**{name: value}), number, branch=branch)


@pytest.mark.parametrize("first", [0, 4, 22], ids=["before", "among", "after"])
def test_changing_the_main_branch_and_back_leaves_history_and_alerts_as_they_were(
    bench, monkeypatch, first
):
    monkeypatch.setattr(detection, "_SETTLED_POINTS", 0)
    bench.series(first=2, startup=levels((1, 10), (1.1, 10)))
    dismiss(1, require_member(TESS))
    upload(bench, "try", first, levels((3, 8), (9, 8)))
    upload(bench, "try", first, [1], "theirs")
    before = bench.histories(), bench.told()
    switch("try")
    assert bench.histories() != before[0]
    assert "open" in [standing for standing, *_ in bench.told()]
    switch("main")
    assert (bench.histories(), bench.told()) == before


def test_a_renamed_branch_keeps_its_past_through_any_later_change(bench):
    upload(bench, "master", 1, [1, 2])
    upload(bench, "main", 3, [3, 4])
    upload(bench, "try", 0, [7, 7, 7])
    switch("main")
    assert bench.histories() == {"startup (time)": [1, 2, 3, 4]}
    switch("try", "master", "typo", "main")
    assert bench.histories() == {"startup (time)": [1, 2, 3, 4]}


def test_a_branch_that_was_set_before_it_had_reports_can_be_set_in_earnest_later(bench):
    add_project(PROJECT)
    upload(bench, "master", 1, [1])
    switch("master", "main", "master")
    upload(bench, "master", 2, [2])
    switch("main")
    upload(bench, "main", 3, [3])
    assert bench.histories() == {"startup (time)": [1, 2, 3]}


def test_an_erased_metric_does_not_return_with_its_branch(bench):
    bench.series(first=1, startup=[1, 2], erased=[1, 2])
    deletion.remove_metric(PROJECT, bench.metric("erased").id)
    upload(bench, "try", 0, [7])
    switch("try", "main")
    assert bench.histories() == {"startup (time)": [1, 2]}


def test_a_new_main_branch_s_results_stay_out_only_where_their_unit_does_not_convert(bench):
    bench.upload(report(startup=2), 1)
    bench.upload(report("B", startup=7, size=7), 2, branch="develop")
    switch("develop")
    assert bench.histories() == {"size (time)": [7], "startup (time)": [2]}


@pytest.mark.parametrize(("branch", "had_history"), [("master", True), ("develop", False)])
def test_uploads_that_form_no_history_say_so_everywhere(team, bench, mailbox, branch, had_history):
    add_project(PROJECT)
    if had_history:
        upload(bench, "main", 1, [1])
    warning = f"uploads for {branch} form no history and raise no alerts"
    for _ in ("new", "repeat"):
        assert warning in bench.upload(report(startup=1), 2, branch=branch).notes[0]
    cory = Visitor(team, CORY)
    for path in ("", "/reports", "/settings"):
        assert warning in cory.open(f"/projects/{PROJECT}{path}").text
    assert f"No history from {branch}" in cory.open("/projects").text
    assert warning in team.run("project", "list").stderr
    assert warning in " ".join(team.run("check").stdout.split())
    (project,) = json.loads(team.run("project", "list", "--json").stdout)
    assert project["systems"][0]["ignored_branch"] == branch
    team.wait(days=6)
    team.run("digest")
    mails = {mail["To"].addresses[0].addr_spec: mail for mail in mailbox.mails}
    assert warning in " ".join(mails[CORY].get_body("plain").get_content().split())
    switch(branch)
    assert "form no history" not in cory.open(f"/projects/{PROJECT}").text


def test_a_pull_request_s_branch_draws_no_warning(team, bench):
    upload(bench, "main", 1, [1])
    assert bench.upload(report(startup=1), 2, branch="fix").notes == []
    assert team.run("project", "list").stderr == ""
