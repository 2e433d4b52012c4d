import json
from pathlib import Path
from random import Random

import pytest
from click.testing import CliRunner

from tests.support.benchmarks import report
from tests.support.reports import EXAMPLES, as_bytes
from tests.support.results import around
from triage.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """In a folder without settings."""
    monkeypatch.chdir(tmp_path)

    def run(base, head, *options):
        Path("base").write_bytes(base)
        Path("head").write_bytes(head)
        return CliRunner().invoke(
            main, ["compare", "base", "head", *options], catch_exceptions=False
        )

    return run


def test_json_has_each_change_and_a_shut_gate_exits_1(run):
    done = run(report(a=1, b=1, c=0, gone=1), report(a=2, b=1.03125, c=1), "--json")
    answer = json.loads(done.stdout, parse_constant=pytest.fail)
    keys = "benchmark", "metric", "percent", "significant", "regression"
    assert [tuple(change[key] for key in keys) for change in answer["changes"]] == [
        ("c", "time", None, True, True),
        ("a", "time", 100, True, True),
        ("b", "time", 3.125, False, False),
    ]
    assert (done.exit_code, answer["blocked"]) == (1, True)
    assert answer["removed"] == [{"benchmark": "gone", "metric": "time"}]


def test_markdown_names_the_verdict_and_the_guides(run):
    text = run(report(a=1), report(a=2)).stdout
    assert text.startswith("## Blocked by 1 severe regression\n")
    assert "(docs/guides/time.md)" in text
    served = run(report(a=1), report(a=2), "--guides", "https://example.org/guides/")
    assert "(https://example.org/guides/time)" in served.stdout


def test_what_cannot_be_compared_is_named_and_exits_1(run):
    done = run(report(a=1), report("B", a=1), "--json")
    (problem,) = json.loads(done.stdout)["problems"]
    assert (done.exit_code, problem["benchmark"], problem["kind"]) == (1, "a", "incomparable")
    assert run(report(a=1), report("B", a=1)).stdout.startswith("## Blocked by 1 result that")


def test_unsure_leads_the_headline_and_blocks_only_if_strict(run):
    done = run(report(a=1), report(a=1.15))
    assert (done.exit_code, done.stdout.startswith("## Unsure: cannot tell +15.0%")) == (0, True)
    assert run(report(a=1), report(a=1.15), "--strict").exit_code == 1


def test_the_history_is_converted_to_the_unit_of_the_base(run):
    Path("earlier").mkdir()
    for number in range(10):
        Path(f"earlier/{number}.json").write_bytes(report("kB", a=2000 + number % 2))
    done = run(report("MB", a=2), report("MB", a=2.1), "--history", "earlier", "--json")
    assert (done.exit_code, json.loads(done.stdout)["changes"][0]["basis"]) == (1, "history")


@pytest.mark.parametrize("name", sorted(EXAMPLES))
def test_a_report_of_any_format_passes_beside_itself(run, name):
    done = run(*[as_bytes(EXAMPLES[name])] * 2)
    assert (done.exit_code, done.stdout.splitlines()[0]) == (0, "## No severe regression")


@pytest.mark.parametrize("options", [("--min-percent", "150"), ("--never-block", "ti*")])
def test_options_open_the_gate(run, options):
    assert run(report(a=1), report(a=2), *options).exit_code == 0


def test_settings_count_only_when_named(run):
    Path("config.toml").write_text(
        f'[app]\nsecret_key = "{"k" * 40}"\n[bugzilla]\nurl = "http://127.0.0.1:1"\n'
        'api_key = "key"\n[gate]\nnever_block = ["a"]\n'
    )
    assert run(report(a=1), report(a=2)).exit_code == 1
    assert run(report(a=1), report(a=2), "--config", "config.toml").exit_code == 0


def test_earlier_reports_are_the_history_in_the_order_of_their_numbers(run):
    Path("earlier").mkdir()
    chance = Random(0)
    for number, value in enumerate(around(chance, 2, 10, 0.002) + around(chance, 1, 20, 0.002)):
        Path(f"earlier/{number}.json").write_bytes(report(a=value))
    assert run(report(a=1), report(a=1.05)).exit_code == 0
    done = run(report(a=1), report(a=1.05), "--history", "earlier", "--json")
    assert (done.exit_code, json.loads(done.stdout)["changes"][0]["basis"]) == (1, "history")


@pytest.mark.parametrize(
    ("head", "options", "cause"),
    [
        (report(b=1), (), "no metric in common"),
        (b"", (), "head: The file is empty."),
        (report(a=1), ("--min-percent", "nan"), "--min-percent"),
        (report(a=1), ("--never-block", ""), "--never-block"),
        (report(a=1), ("--history", "missing"), "does not exist"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(run, head, options, cause):
    done = run(report(a=1), head, "--json", *options)
    assert (done.exit_code, done.stdout, cause in done.stderr) == (2, "", True)
