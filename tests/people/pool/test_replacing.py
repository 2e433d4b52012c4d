"""Replacing the roster names the open bugs of those who would go."""

import io

import pytest

from tests.support.program import Program
from tests.support.team import ALICE, BOB, CORY
from tests.support.visitor import Visitor
from triage.cases.workload.pool_admin import commands
from triage.people.accounts.members import member_by_email

ROSTER = f"name,email,role\nBob,{BOB},profiler\nCory,{CORY},admin\n"
SHOWN = "2 open bugs go back to the rotation: 1 and 3"


@pytest.fixture
def file(team):
    for _ in range(3):
        team.assigned_bug()
    path = team.folder / "roster.csv"
    path.write_text(ROSTER)
    return path


def test_the_command_the_page_and_the_api_name_the_bugs(team, file):
    assert SHOWN in team.run("pool", "import", file, "--replace", "--dry-run").stdout
    address = "/roster?dry_run=true&replace=true"
    assert SHOWN in Program(team, CORY).call(address, "POST", data=ROSTER).text
    page = Visitor(team, CORY).open("/pool/import")
    page = page.submit("Preview", file=(io.BytesIO(ROSTER.encode()), "roster.csv"), replace="y")
    assert SHOWN in page.text
    assert "Imported the roster" in page.submit("Import").text


def test_at_a_terminal_the_command_asks_first(team, file, monkeypatch):
    monkeypatch.setattr(commands, "_is_at_terminal", lambda: True)
    refused = team.run("pool", "import", file, "--replace", stdin="n\n")
    assert (SHOWN in refused.stderr, member_by_email(ALICE).active) == (True, True)
    team.run("pool", "import", file, "--replace", stdin="y\n")
    assert not member_by_email(ALICE).active
