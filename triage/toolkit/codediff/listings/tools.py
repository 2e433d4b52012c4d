"""Finds and runs the binutils and LLVM programs."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import IO

from triage.lib.errors import WorkError
from triage.toolkit.codediff.limits import TOOL_SECONDS


@cache
def find_tool(name: str) -> str | None:
    """Find a program, also by a versioned name such as llvm-mca-14, as some packages use."""
    if found := shutil.which(name):
        return found
    versions = [path for folder in os.get_exec_path() for path in Path(folder).glob(f"{name}-??")]
    return str(max(versions, key=lambda path: path.name)) if versions else None


def run_tool(
    command: Sequence[str], *, text: str = "", output: IO[bytes] | None = None
) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(  # noqa: S603
            command,
            input=text,
            stdout=output or subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"LC_ALL": "C"},
            timeout=TOOL_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise WorkError(f"{Path(command[0]).name} failed: {error}") from None


def find_demangler() -> str | None:
    return find_tool("c++filt") or find_tool("llvm-cxxfilt")


def demangle(lines: list[str]) -> list[str]:
    """Demangle the C++ and Rust symbols in the lines, if a demangler is installed."""
    text = "\n".join(lines)
    if not ("_Z" in text or "_R" in text) or not (tool := find_demangler()):
        return lines
    output_lines = run_tool([tool], text=f"{text}\n").stdout.split("\n")[:-1]
    return output_lines if len(output_lines) == len(lines) else lines
