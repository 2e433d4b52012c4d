"""Commands start quickly because they import only what they need."""

import json
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest
from alembic.script import ScriptDirectory
from click.testing import CliRunner

import triage
from tests.support.team import ALICE, BOB, CORY, TESS
from triage.base_app import SLOTS
from triage.cli import main
from triage.core.db.revisions import known_revisions
from triage.toolkit.cli import codediff, report

PACKAGE = Path(triage.__file__).parent
FOR_PAGES = {"apiflask", "wtforms", "flask_wtf", "authlib", "icalendar", "prometheus_client"}
RARELY_NEEDED = {"alembic", "numpy", "openpyxl", "markdown_it", "sklearn"}
FOR_THE_NETWORK = {"requests", "bugzilla", "smtplib", "chardet"}
ANALYSIS = ("--component", "Core::Layout", "--priority", "p3", "--next-steps", "Look at reflow.")

RUN = """
import atexit, sys
from triage.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""
# A foreign key to a table whose module is not imported would fail only when a row is written.
RESOLVE_KEYS = """
import importlib, os, sys
import triage.base_app
from triage.core.db import Base
for name in sys.argv[1:]:
    if not os.fork():
        importlib.import_module(name)
        [key.column for table in Base.metadata.tables.values() for key in table.foreign_keys]
        Base.registry.configure()
        os._exit(0)
    assert os.wait()[1] == 0, name
"""


def imported_by(*arguments):
    """Run a command in a process of its own, and return its output and its modules."""
    command = [sys.executable, "-c", RUN, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout, done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout, set(done.stderr.splitlines()[-1].split())


def pages_among(modules):
    return {name for name in modules if re.fullmatch(r"triage\..*[._](views|api|forms)", name)}


@pytest.mark.parametrize("group", [main, report, codediff], ids=lambda group: group.name)
def test_the_help_lists_the_first_sentence_of_each_command(group):
    for function, summary in group.lazy.values():
        assert summary == resolve_name(function).get_short_help_str(200)


def test_a_misspelt_command_gets_a_suggestion():
    assert "'queue'" in CliRunner().invoke(main, ["qeueu"]).stderr


def test_the_help_imports_no_command_and_no_framework():
    output, modules = imported_by("--help")
    assert "List the bugs that are in progress." in output
    assert modules & {"flask", "sqlalchemy", "pydantic", "rich", "msgspec"} == set()


@pytest.mark.slow
def test_the_commands_on_a_case_import_no_pages_and_no_clients(team):
    bug = team.assigned_bug()
    for arguments in (
        ("reassign", bug, "--as", CORY, "--to", BOB, "--reason", "Away."),
        ("analyze", bug, "--as", BOB, *ANALYSIS),
        ("approve", bug, "--as", TESS),
        ("queue", "--all", "--json"),
    ):
        output, modules = imported_by(*arguments, "--config", team.config)
        unwanted = modules & {*FOR_PAGES, *RARELY_NEEDED, *FOR_THE_NETWORK, "rich"}
        assert unwanted | pages_among(modules) == set(), arguments
    assert json.loads(output)[0]["state"] == "approved"


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments", [("sync",), ("status",), ("pool", "show"), ("user", "invite", ALICE), ("digest",)]
)
def test_other_commands_import_no_pages(team, arguments):
    _, modules = imported_by(*arguments, "--config", team.config)
    assert modules & (FOR_PAGES | RARELY_NEEDED) | pages_among(modules) == set()


@pytest.mark.slow
def test_each_module_of_models_imports_the_tables_that_it_refers_to():
    files = (file.relative_to(PACKAGE.parent) for file in PACKAGE.rglob("models.py"))
    modules = [".".join(file.with_suffix("").parts) for file in files]
    subprocess.run([sys.executable, "-c", RESOLVE_KEYS, *modules], check=True)


def test_every_slot_is_filled():
    source = "".join(file.read_text() for file in PACKAGE.rglob("*.py"))
    assert set(re.findall(r'\bSlot(?:\[.*\])?\(\s*"(\w+)"', source)) == set(SLOTS)


def test_the_names_of_the_migrations_give_their_order():
    scripts = ScriptDirectory(PACKAGE / "migrations").walk_revisions()
    assert known_revisions() == tuple(script.revision for script in scripts)[::-1]
