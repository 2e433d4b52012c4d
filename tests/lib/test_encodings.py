"""Each command that reads a user's file names its guess, and takes `--encoding`."""

import json

import pytest
from click.testing import CliRunner

from triage.cli import main

NAME = "поиск по индексу"
IVAN = "Иван Петров"
REPORT = f"benchmark,value,unit\n{NAME},37,ms\n"
GUESS = "read as Windows-1251"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, *arguments):
        (tmp_path / "file").write_bytes(content)
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return run


@pytest.mark.parametrize(
    ("command", "text", "stream"),
    [
        ("report read file", REPORT, "stdout"),
        ("compare file file", REPORT, "stdout"),
        ("report changes file", f'{{"name": "{NAME}", "values": [1]}}', "stderr"),
        ("profile file", f"main;{NAME} 12\n", "stdout"),
    ],
)
def test_a_command_that_needs_no_installation(run, command, text, stream):
    content, arguments = text.encode("cp1251"), [*command.split(), "--json"]
    guessed = run(content, *arguments)
    assert NAME in str(json.loads(guessed.stdout))
    assert GUESS in getattr(guessed, stream)
    named = run(content, *arguments, "--encoding", "koi8-r")
    assert NAME.encode("cp1251").decode("koi8-r") in str(json.loads(named.stdout))
    assert "read as" not in named.output
    for encoding, words in (("utf-8", "does not fit"), ("hex", "not a known text encoding")):
        refused = run(content, *arguments, "--encoding", encoding)
        assert (refused.exit_code, words in refused.output) == (2, True)


def test_a_roster_shows_its_names_before_its_changes(team):
    roster = f"name,email\n{IVAN},ivan@example.org\n".encode("cp1251")
    output = team.run("pool", "import", "-", stdin=roster).output
    assert output.index(GUESS) < output.index("as read: Иван Петров.") < output.index("added")
    assert output.count(GUESS) == 1
    again = team.run("pool", "import", "-", "--json", stdin=roster)
    assert GUESS in json.loads(again.stdout)["warnings"][0]
    named = team.run("pool", "import", "-", "--encoding", "cp1251", stdin=roster).output
    assert "No changes" in named
    assert "read as" not in named


def test_a_table_of_owners(team):
    table = f"function,component\n{NAME},Core::Graphics\n".encode("cp1251")
    assert GUESS in team.run("hints", "import", "-", stdin=table).stderr
    assert NAME in team.run("hints", "export").stdout
    assert team.run("hints", "import", "-", "--encoding", "utf-8", stdin=table).exit_code == 2
