import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from triage.cli import main
from triage.evidence.hints import suggest_command

KNOWN = [
    {"id": 1, "summary": "Slow reflow of tables", "product": "Core", "component": "Layout"},
    {"id": 2, "summary": "Video playback stutters", "component": "Media"},
    {"id": 3, "summary": "Proxy handshake hangs", "product": "Core", "component": "Networking"},
    {"id": 4, "summary": "Quota check reads the disk", "component": "Storage"},
]
ASKED = [
    {"id": 9, "summary": "[b]Video[/b] stutters\x1b[2J", "component": "Layout"},
    {"id": 8, "summary": "Tables reflow slowly", "creation_time": "2024-03-04T12:30:00Z"},
]


@pytest.fixture
def run(tmp_path):
    def run(known, asked, *options):
        arguments = ["suggest", *options]
        for name, bugs in (("train", known), ("predict", asked)):
            (tmp_path / name).write_text("\n".join(map(json.dumps, bugs)))
            arguments += [f"--{name}", str(tmp_path / name)]
        return CliRunner().invoke(main, arguments)

    return run


def test_json_has_the_best_three_in_the_order_asked(run):
    result = run(KNOWN, ASKED, "--json")
    assert (result.exit_code, result.stderr) == (0, "")
    answers = json.loads(result.stdout)
    assert [(a["id"], a["components"][0]) for a in answers] == [(9, "Media"), (8, "Core::Layout")]
    assert {len(a[key]) for a in answers for key in ("components", "chances")} == {3}


def test_the_table_shows_text_as_text(run):
    heading, _rule, *rows = run(KNOWN, ASKED).stdout.splitlines()
    assert heading.split() == ["Bug", "Component", "Chance", "Summary"]
    assert [row.split()[0] for row in rows] == list("999888")
    assert rows[0].split()[1] == "Media"
    assert rows[0].endswith("[b]Video[/b] stutters\ufffd[2J")


def test_empty_files(run):
    result = run([], ASKED[:1], "--json")
    assert json.loads(result.stdout) == [{"id": 9, "components": [], "chances": []}]
    assert "no bugs to learn from" in result.stderr
    assert run([], ASKED[:1]).stdout.splitlines()[-1].split()[:2] == ["9", "none"]
    assert json.loads(run(KNOWN, [], "--json").stdout) == []
    assert run(KNOWN, []).stdout.endswith("predict has no bugs.\n")


def test_it_says_what_it_does_not_learn_from(run, monkeypatch):
    monkeypatch.setattr(suggest_command, "MAX_EXAMPLES", 4)
    monkeypatch.setattr(suggest_command, "MAX_COMPONENTS", 3)
    result = run([*KNOWN, KNOWN[0], {"id": 5, "summary": "Slow"}], ASKED, "--json")
    assert len(json.loads(result.stdout)) == 2
    for warning in ("1 repeated id", "1 bug without a component", "newest 4", "commonest 3"):
        assert warning in result.stderr


def test_a_bad_line_is_named(run):
    result = run(KNOWN, [ASKED[0], {"id": 7}], "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.endswith("predict, line 2: the bug has no 'summary'.\n")


def test_without_the_extra_it_loads_and_names_it():
    script = """
import sys
sys.modules.update(numpy=None, scipy=None, sklearn=None)
from triage.cli import main
main(["suggest", "--train", "a", "--predict", "b"])
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert "the extra `hints`" in result.stderr
