"""A code diff's way from CI to its page, the bot's comment and the status."""

import json

import msgspec
import pytest
from msgspec.structs import replace

from jobs import reports
from tests.browser.dashboard import serving
from tests.support.program import Program
from tests.support.team import ALICE
from tests.support.visitor import Visitor
from triage.benchmarks.codediffs.side_by_side import DiffRow, ListingLine, side_by_side
from triage.benchmarks.projects.actions import change_project
from triage.benchmarks.projects.systems import register_system
from triage.toolkit.codediff.model import (
    ChangedFunction,
    CodeDiff,
    CollectionTotals,
    ListingExample,
    Miss,
)
from triage.toolkit.codediff.results import write_results

NAME = "<img src=x> `@everyone` | operator<"
LABEL = "No-Diffs-Expected"


def code_diff(*, changed=False, missed=False):
    sizes = {"base": {"CodeSize": 40}, "head": {"CodeSize": 44 if changed else 40}}
    function = ChangedFunction(NAME, "x64", "lib", "a.o", **sizes)
    counts = {"inputs": 2, "identical": 1, "changed_functions": int(changed)}
    return CodeDiff(
        perf_triage_codediff=1,
        totals=[CollectionTotals(configuration="x64", collection="lib", **counts, **sizes)],
        functions=[function] * changed,
        examples=[ListingExample(function, ["push", "ret"], ["push", "call <b>", "ret"])] * changed,
        misses=[Miss("x64", "lib", "b.c", "head", "It crashed.")] * missed,
    )


@pytest.fixture
def send(team, forge):
    forge.configure(paths=[], codediff_paths=["jit"])

    def send(commit, token=forge.token, **options):
        content = msgspec.json.encode(code_diff(**options))
        response = Program(team, token=token).call(
            f"/codediffs?commit={commit}", "POST", data=content
        )
        assert response.status_code == 200, response.text
        forge.sync()
        return response.json

    return send


def test_diffs_are_a_section_of_the_comment_and_block_nothing_unless_none_were_expected(
    team, forge, send
):
    number = forge.open(["jit/lower.c"])
    assert forge.comments(number) == []
    send(head := forge.repository.head(number), changed=True)
    main = forge.main(number)
    assert f"#### Generated code\n\nThis is of {head}." in main
    assert ("**1 function changed" in main, forge.state(number)) == (True, "success")

    page = Visitor(team).open(main.partition("[Side by side](")[2].partition(")")[0])
    assert (page.text_of(".listing .function"), page.html.select("main img")) == (NAME, [])
    rows = [[cell.text for cell in row("td")] for row in page.html.select(".listing tbody tr")]
    assert rows == [["1", "push", "1", "push"], ["", "", "2", "call <b>"], ["2", "ret", "3", "ret"]]

    forge.repository.label(number, LABEL)
    forge.sync()
    assert (forge.state(number), "Merging is blocked" in forge.main(number)) == ("failure", True)


def test_with_the_label_each_commit_waits_for_a_complete_comparison_without_diffs(forge, send):
    number, elsewhere = forge.open(["jit/lower.c"]), forge.open(["README"])
    for each in (number, elsewhere):
        forge.repository.label(each, LABEL)
    forge.sync()
    assert (forge.state(number), forge.state(elsewhere)) == ("pending", "success")
    states = []
    for options in ({"missed": True}, {}):
        send(forge.repository.head(number), **options)
        states.append(forge.state(number))
    assert states == ["failure", "success"]
    forge.push(number)
    assert forge.state(number) == "pending"
    assert "Later commits are not compared." in forge.main(number)


def test_one_that_comes_before_its_pull_request_is_read_is_found_then_but_not_another_project_s(
    forge, send
):
    number = forge.repository.open_pull("outsider", ["jit/lower.c"])
    send(forge.repository.head(number), register_system("other", "linux"))
    assert forge.comments(number) == []
    send(forge.repository.push(number, ["jit/more.c"]))
    assert "No diffs in 2 inputs" in forge.main(number)


def test_a_suggestion_that_comes_after_the_comment_still_notifies(forge, send):
    forge.configure(codediff_paths=["src"])
    number = forge.open(draft=True)
    send(forge.repository.head(number))
    forge.repository.mark_ready(number)
    forge.sync()
    assert forge.comments(number)[1].startswith("@outsider This pull request touches")


def test_the_project_lists_them_for_its_readers_until_they_are_old(team, forge, send):
    alice, stranger = Visitor(team, ALICE), Visitor(team)
    assert "Code diffs" not in alice.open("/projects/app").text
    address = send("abc1234", missed=True)["address"]
    assert "Incomplete: 1 input could not be compared" in alice.open("/projects/app/codediffs").text
    assert "b.c x64, on the head It crashed." in alice.open(address).text
    assert stranger.open(address).path == "/sign-in"
    change_project("app", is_public=True)
    assert "It crashed." in stranger.open(address).text
    assert alice.open(f"/pulls/{forge.open()}/codediffs/1").status == 404
    team.wait(days=731)
    reports.run_retention()
    assert Visitor(team, ALICE).open(address).status == 404


def test_the_command_uploads_a_result_s_folder_and_refuses_anything_else(team, tmp_path):
    write_results(code_diff(changed=True), tmp_path / "out")
    with serving(team, "") as server:
        options = (
            "--server",
            server,
            "--token",
            register_system("app", "ci"),
            "--commit",
            "abc1234",
        )
        result = team.run("codediff", "upload", tmp_path / "out", *options, "--json")
        assert json.loads(result.stdout)["address"] == f"{server}/projects/app/codediffs/1"
        for wrong, cause in (
            (tmp_path / "out/summary.md", "not a codediff.json"),
            (tmp_path, "Cannot read"),
        ):
            result = team.run("codediff", "upload", wrong, *options)
            assert (result.exit_code, cause in result.stderr) == (2, True)


def upload(team, content):
    program = Program(team, token=register_system("app", "ci"))
    return program.call("/codediffs?commit=abc1234", "POST", data=content).json


def test_each_changed_function_opens_side_by_side(team):
    functions = [
        ChangedFunction(f"f{n}", "x64", "lib", "a.o", {"CodeSize": 4}, {"CodeSize": 5})
        for n in range(1, 61)
    ]
    diff = code_diff(changed=True)
    examples = [
        ListingExample(f, ["; 90 equal lines", "a"], ["; 90 equal lines", f.name])
        for f in functions
    ]
    totals = [replace(diff.totals[0], changed_functions=60)]
    diff = replace(diff, totals=totals, functions=functions, examples=examples[:-1])
    address, alice = upload(team, msgspec.json.encode(diff))["address"], Visitor(team, ALICE)
    page = alice.open(f"{address}?page=2")
    assert len(page.html.select(".listing")) == 9
    assert "no listings of the functions without a link" in page.text
    page = alice.open(page.html.select("td a.function")[-1]["href"])
    rows = [[cell.text for cell in row("td")] for row in page.html.select(".listing tbody tr")]
    assert (page.text_of("h1"), rows) == ("f59", [["Equal lines"], ["91", "a", "91", "f59"]])
    assert {alice.open(f"{address}?function={n}").status for n in (0, 60, 61, "x")} == {404}


def test_a_result_that_could_not_compare_all_data_says_so_everywhere(team, forge):
    diff = code_diff()
    diff = replace(diff, totals=[replace(diff.totals[0], partial=1)], notes=["It has no data."])
    forge.configure(paths=[], codediff_paths=["jit"])
    number = forge.open(["jit/lower.c"])
    path = f"/codediffs?commit={forge.repository.head(number)}"
    record = (
        Program(team, token=forge.token).call(path, "POST", data=msgspec.json.encode(diff)).json
    )
    forge.sync()
    assert record["is_partial"]
    assert "could not be compared in 1 input.**\n\n- It has no data" in forge.main(number)
    assert (
        Visitor(team, ALICE).open("/projects/app/codediffs").text_of(".pill") == "Compared in part"
    )


def test_two_columns_leave_out_equal_stretches_and_say_when_they_are_cut():
    base = [f"line {number}" for number in range(1, 3001)]
    head = [{1500: "new", 1600: "newer"}.get(number, line) for number, line in enumerate(base, 1)]
    rows, is_cut = side_by_side(base, head)
    assert (len(rows), rows[7], is_cut) == (15, DiffRow(), False)
    assert rows[3] == DiffRow(
        ListingLine(1500, "line 1500"), ListingLine(1500, "new"), differs=True
    )
    assert side_by_side(base, ["other", *head]).is_cut
    assert side_by_side([], base).is_cut
