from tests.support.benchmarks import failing, report, sha
from tests.support.program import Program
from tests.support.team import ALICE, CORY, TESS
from triage.benchmarks.projects.systems import register_system
from triage.toolkit.reports.limits import MAX_FILE_BYTES


def send(program, query="commit=1", content=None):
    return program.call(f"/reports?{query}", "POST", data=content or report(startup=1))


def test_a_system_s_token_uploads_and_opens_nothing_else(team):
    machine = Program(team, token=register_system("app", "linux"))
    assert send(machine).json["is_new"]
    assert send(machine, "commit=1&project=other").status_code == 403
    assert send(machine, "comit=1").status_code == 422
    assert send(Program(team)).status_code == 401
    for address in ("/cases", "/projects", "/projects/app/reports"):
        machine.get(address, 401)


def test_a_report_may_be_larger_than_other_bodies_up_to_its_own_limit(team):
    machine = Program(team, token=register_system("app", "linux"))
    assert send(machine, content=report(startup=1) + b" " * 2_000_000).status_code == 200
    refused = send(machine, content=b" " * (MAX_FILE_BYTES + 1))
    assert (refused.status_code, refused.json["message"]) == (
        413,
        "The request is over the limit of 50 MB.",
    )


def test_the_answer_to_an_upload_names_what_failed(team):
    machine = Program(team, token=register_system("app", "linux"))
    answer = send(machine, content=failing(report(), "it panicked", "parse")).json
    assert (answer["results"], answer["failed"]) == (0, 1)
    assert answer["failures"] == [{"benchmark": "parse", "reason": "it panicked", "labels": {}}]


def test_each_system_has_a_rate_of_its_own(team):
    team.configure(app={"api_requests_per_minute": 2, "public_requests_per_minute": 1})
    linux, mac = (Program(team, token=register_system("app", name)) for name in ("linux", "mac"))
    assert [send(each).status_code for each in (linux, linux, linux, mac)] == [200, 200, 429, 200]


def test_a_script_reads_histories_and_comparisons(team, bench):
    bench.series(startup=[0, 2, 3])
    alice = Program(team, ALICE)
    assert alice.items("/projects")[0]["systems"][0]["name"] == "linux"
    (metric,) = alice.items("/projects/app/metrics?q=start")
    address = f"/projects/app/metrics/{metric['id']}/history?system=linux&commits=2"
    latest = alice.get(address)
    earlier = alice.get(f"{address}&before={latest['earlier']}")
    assert [point["value"] for point in earlier["points"] + latest["points"]] == [0, 2, 3]
    assert earlier["earlier"] is None

    (row,) = alice.items(f"/projects/app/comparison?base={sha(1)}&head={sha(2)}")
    assert (row["percent"], row["effect"]) == (50, "regression")
    assert alice.items("/projects/app/reports/2/comparison?base=1")[0]["percent"] is None
    assert [each["id"] for each in alice.items("/projects/app/reports?commit=0001")] == [2]
    assert alice.get("/projects/app/reports/2/file")["results"][0]["value"] == 2


def test_an_admin_s_script_changes_and_erases(team, bench):
    bench.series(startup=[1, 2])
    cory = Program(team, CORY)
    assert cory.answer("PATCH", "/projects/app", is_public=True)["is_public"]
    assert "repository" in cory.answer("PATCH", "/projects/app", 422, repository="x")["fields"]
    cory.answer("DELETE", "/projects/app/reports/1", 204)
    assert bench.history() == [(1, 2)]
    cory.answer("DELETE", "/projects/app/metrics/1", 204)
    assert cory.items("/projects/app/metrics") == []


def test_a_triager_s_script_decides_on_alerts(team, bench):
    team.catch_up()
    bench.regression()
    tess = Program(team, TESS)
    assert tess.items("/alerts?project=app") == [tess.get("/alerts/1")]
    (change,) = tess.items("/alerts/1/changes")
    assert (change["commit"], change["effect"], change["is_confident"]) == (
        sha(20),
        "regression",
        True,
    )
    seen = tess.get("/alerts/1")["revision"]
    for decision, body in [("dismissal", {}), ("confirmation", {}), ("link", {"bug": 7})]:
        refused = tess.post(f"/alerts/1/{decision}", 422, seen=seen - 1, **body)
        assert "has grown" in refused["message"]
    assert tess.post("/alerts/1/dismissal", note="Known.", seen=seen)["state"] == "dismissed"
    assert tess.post("/alerts/1/reopening")["is_open"]
    assert tess.post("/alerts/1/link", bug=7)["bug"] == 7
    tess.post("/alerts/1/reopening")
    assert "component" in tess.post("/alerts/1/confirmation", 422)["fields"]
    assert tess.post("/alerts/1/confirmation", component="Core::Layout")["filing"] == "pending"
    assert tess.items("/alerts") == []


def test_a_page_of_history_counts_commits_and_has_all_runs_of_each(team, bench):
    for number in range(4):
        for run in (1, 2, 6):
            bench.upload(report(startup=10 * number + run), number)
    address = f"/projects/app/metrics/{bench.metric().id}/history?system=linux&commits=3"
    points = Program(team, ALICE).get(address)["points"]
    assert [point["value"] for point in points] == [12, 22, 32]
