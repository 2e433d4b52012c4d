"""The `triage` command in a process of its own."""

import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

COMMAND = os.environ.get("TRIAGE_TEST_COMMAND") or Path(sys.executable).with_name("triage")

# Only for a test that starts processes: its weekday is then the real one, on which none may rely.
in_real_time = pytest.mark.parametrize("clock", ["real time"], indirect=True)


@contextmanager
def started(*arguments, until, **options):
    """Yield the process and what it has printed, once that matches `until`.

    Its later lines gather in `process.log`, since a full pipe would stall it.
    """
    with subprocess.Popen(
        [COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    ) as process:
        process.log = []
        reader = threading.Thread(target=process.log.extend, args=(process.stdout,))
        try:
            output = ""
            while not re.search(until, output):
                line = process.stdout.readline()
                assert line, f"The command ended early:\n{output}"
                output += line
            reader.start()
            yield process, output
        finally:
            process.terminate()
            process.wait(timeout=60)
            if reader.is_alive():
                reader.join()


@contextmanager
def running_demo(*arguments, **options):
    """Yield the URLs of the dashboard and of its Bugzilla."""
    with started("demo", "--port", 0, *arguments, until="Ctrl-C", **options) as (_, output):
        yield re.findall(r"(http://127\.0\.0\.1:\d+)/", output)[:2]


@contextmanager
def serving(team, *options):
    """Yield the process of `triage serve`, and its port."""
    arguments = ("--config", team.config, "serve", "--port", 0, *options)
    with started(*arguments, until="Listening") as (process, output):
        yield process, int(re.search(r":(\d+),", output)[1])
