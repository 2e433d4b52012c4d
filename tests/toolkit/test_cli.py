import subprocess
import sys

from triage.toolkit.cli import COMMANDS

LOAD_EVERY_COMMAND = """
import sys
import click
from triage.toolkit.cli import main

def load(group, path):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.resolve_command(context, [name])[1]
        if loaded := {"flask", "sqlalchemy"} & sys.modules.keys():
            sys.exit(f"{path}{name} loads {sorted(loaded)}")
        print(path + name)
        if isinstance(command, click.Group):
            load(command, f"{path}{name} ")

load(main, "")
"""


def test_no_command_loads_flask_or_sqlalchemy():
    done = subprocess.run(
        [sys.executable, "-c", LOAD_EVERY_COMMAND], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert {*COMMANDS, "report upload", "codediff run"} <= set(done.stdout.splitlines())
