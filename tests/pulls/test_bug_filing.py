from jobs import pulls as job
from tests.support.pulls import AUTHOR, measured
from tests.support.team import ALICE
from triage.benchmarks.alerts.detection import examine_series


def test_needs_analysis_gives_a_profiler_one_bug_with_the_evidence(team, forge):
    team.catch_up()
    number = forge.open(title="Cache less")
    assert "nothing to go on" in forge.say(number, "needs-analysis")
    forge.run(number, startup=1.3)
    assert "has no component" in forge.say(number, "needs-analysis")
    team.configure(reports={"component": "Core::Performance"})
    assert "is on its way" in forge.say(number, "needs-analysis")
    team.catch_up()
    forge.sync()

    (bug,) = team.site.bug_ids()
    assert (team.state(bug), team.case(bug).is_urgent) == (("assigned", ALICE), True)
    description = team.site.comments(bug)[0]["text"]
    for part in ('"Cache less"', forge.baseline, "startup (time)", "/pulls/1\n", "by maintainer"):
        assert part in description
    assert "key=" not in description
    assert forge.comments(number)[-1].startswith(
        f"@{AUTHOR} The profiling pool has this as [bug {bug}]"
    )
    assert f"[bug {bug}]" in forge.main(number)
    assert f"[bug {bug}]" in forge.say(number, "needs-analysis")
    team.catch_up()
    assert (team.site.bug_ids(), forge.state(number)) == ([bug], "failure")


def test_a_setting_files_a_justified_regression_that_merges_and_its_alert_adds_no_bug(
    team, forge, bench
):
    team.configure(reports={"component": "Core::Performance", "file_confident": True})
    team.catch_up()

    def measure_main(commit, startup):
        team.wait(hours=1)
        forge.upload(commit, measured(commit, startup=startup), branch="main")
        examine_series()
        job.run_upkeep()

    for _ in range(12):
        measure_main(forge.repository.commit(), 1)
    forge.configure(file_justified=True)
    clean, justified = forge.open(), forge.blocked()
    forge.run(clean)
    forge.say(justified, "justify-performance It fixes a crash.")
    forge.repository.merge(clean)
    forge.sync()
    team.catch_up()
    assert team.site.bug_ids() == []

    merge = forge.repository.merge(justified)
    forge.sync()
    team.catch_up()
    for commit in (merge, *(forge.repository.commit() for _ in range(12))):
        measure_main(commit, 1.3)
    team.catch_up()
    (bug,) = team.site.bug_ids()
    assert "justified by maintainer: It fixes a crash." in team.site.comments(bug)[0]["text"]
    assert [(alert.state, alert.bug_id) for alert in bench.alerts()] == [("linked", bug)]
