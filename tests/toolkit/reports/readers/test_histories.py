"""A table of many commits is a history: no report, but what `report changes` reads."""

import json

import pytest
from click.testing import CliRunner

from tests.support.reports import names, read, refusal
from triage.lib.errors import InputError
from triage.toolkit.reports.commands.changes import changes
from triage.toolkit.reports.readers import read_history


def history(content, warn=pytest.fail):
    return read_history(content.encode(), None, warn)


@pytest.mark.parametrize(
    "heading",
    ["commit", "Commit SHA", "git_sha", "commitId", "revision", "rev", "hash", "id", "build"],
)
def test_many_commits_are_no_report(heading):
    content = f"benchmark,{heading},value\na,a1f09c2,1\na,1234567,2\n"
    assert "2 commits" in refusal(content)
    assert "triage report changes" in refusal(content)
    assert history(content) == {"a": {"a1f09c2": 1, "1234567": 2}}


@pytest.mark.parametrize(
    "content",
    [
        "commit,time (s)\na1f09c2,1\nb27e4d0,2\n",
        "benchmark,revision,time (s)\na,101,1\na,102,2\n",
        "name,value\na1f09c2,1\nb27e4d0,2\nc3d81aa,3\n",
        "benchmark,a1f09c2,b27e4d0\na,1,2\n",
    ],
)
def test_other_layouts_of_many_commits(content):
    assert "commits" in refusal(content)


def test_one_commit_is_that_of_the_report():
    report = read("Commit,a1f09c2\nbenchmark,sha,value\na,a1f09c2,1\nb,a1f09c2,2\n")
    assert (report.commit, report.results[0].labels) == ("a1f09c2", {})


def test_columns_that_are_no_commits():
    assert names("benchmark,hash,value\na,md5,1\na,crc,2\n") == ["a [hash=md5]", "a [hash=crc]"]
    assert names("benchmark,hash,value\na,a1f09c2,1\nb,b27e4d0,2\n") == ["a", "b"]
    assert names("benchmark,commit (ms)\na,1\nb,2\n") == ["a", "b"]


def test_a_history_is_ordered_by_date_with_one_point_a_commit():
    content = (
        "benchmark,commit,author,date,os,value,unit\n"
        "a,c3,Cy,2026-03-02,mac,3,MB\na,c2,Bo,2026-03-01,mac,FAILED,\n"
        "a,c1,Al,2026-03-01,mac,900,KB\na,c1,Al,2026-03-01,mac,1100,KB\n"
        "a,c0,Al,2026-03-01,mac,800,KB\na,c0,Al,2026-03-01,win,7,KB\n"
    )
    warnings = []
    found = history(content, warnings.append)
    assert list(found["a [os=mac]"].items()) == [("c0", 800), ("c1", 1000), ("c3", 3000)]
    assert found["a [os=win]"] == {"c0": 7}
    assert warnings == ["a is left out at c2: its row says 'FAILED'."]


def test_a_text_of_each_commit_splits_no_series():
    content = "benchmark,commit,summary,value\na,c1,Add,1\na,c2,Fix,2\na,c3,Undo,3\n"
    assert history(content) == {"a": {"c1": 1, "c2": 2, "c3": 3}}


def test_a_history_needs_commits_and_units_that_convert():
    with pytest.raises(InputError, match="column named commit"):
        history("benchmark,value\na,1\n")
    with pytest.raises(InputError, match="from 's' to 'B' at c2"):
        history("benchmark,commit,value,unit\na,c1,1,s\na,c2,1,B\n")


def test_changes_names_the_commit(tmp_path):
    rows = (f"c{n},{100 + n % 2 + 30 * (n >= 10)},{5 + n % 2 / 100}\n" for n in range(20))
    (path := tmp_path / "history.csv").write_text("commit,startup (ms),size (MB)\n" + "".join(rows))
    found = json.loads(CliRunner().invoke(changes, [str(path), "--json"]).stdout)
    assert {s["name"]: [c["commit"] for c in s["changes"]] for s in found} == {
        "startup": ["c10"],
        "size": [],
    }
