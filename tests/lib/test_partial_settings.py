"""`compare --config` and `investigate --repository` read only their own sections."""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.benchmarks import report
from tests.support.shared import ROOT
from triage.toolkit.cli import main

REPOSITORY = '[[forge.repositories]]\nname = "acme/app"\nproject = "app"\nsystems = ["linux"]\n'
# A service's settings, with every line of the example switched on.
SERVICE = re.sub(r"(?m)^# (\w+ = )", r"\1", (ROOT / "config.example.toml").read_text())


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("base").write_bytes(report(a=1))
    Path("head").write_bytes(report(a=2))

    def run(arguments, settings, **environ):
        Path("config.toml").write_text(settings)
        arguments = [*arguments.split(), "--config", "config.toml"]
        return CliRunner().invoke(main, arguments, env=environ, catch_exceptions=False)

    return run


def test_a_file_with_only_the_gate_is_enough(run):
    assert run("compare base head", "[gate]\nmin_percent = 50").exit_code == 1
    assert run("compare base head", "[gate]\nmin_percent = 150").exit_code == 0


def test_a_services_settings_work_and_the_environment_overrides_them(run):
    blocked = run("compare base head", SERVICE)
    assert (blocked.exit_code, "Blocked by 1" in blocked.stdout) == (1, True)
    environ = {"TRIAGE_GATE__NEVER_BLOCK": "b;a", "TRIAGE_BUGZILLA__API_KEY": "unused"}
    assert run("compare base head", SERVICE, **environ).exit_code == 0


@pytest.mark.parametrize(
    ("settings", "environ", "message"),
    [
        ("[gates]\nstrict = true", {}, "no setting gates; did you mean gate?"),
        ("[gate]\nstrikt = true", {}, "no setting gate.strikt; did you mean gate.strict?"),
        ("strict = true", {}, "no setting strict; did you mean gate.strict?"),
        ("[gate]", {"TRIAGE_GATE__STRIKT": "true"}, "TRIAGE_GATE__STRIKT names no setting"),
    ],
)
def test_a_misspelling_is_refused(run, settings, environ, message):
    result = run("compare base head", settings, **environ)
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize("settings", ["", '[app]\nproxies = 1\n[forge]\nbot = "perf-bot"\n'])
def test_investigate_finds_its_repository_whatever_else_is_set(run, settings):
    def error(name):
        arguments = f"investigate one two --repository {name}"
        return run(arguments, settings + REPOSITORY, TRIAGE_FORGE__TOKEN="unused").stderr

    assert "not among forge.repositories" in error("acme/other")
    assert "command after --" in error("acme/app")
