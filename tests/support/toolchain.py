"""Real compilers and binutils."""

import os
import subprocess

import pytest

from triage.toolkit.codediff.compare import compare_pairs
from triage.toolkit.codediff.inputs import InputPair
from triage.toolkit.codediff.listings.tools import find_tool

PACKAGES = {"gcc": "gcc", "g++": "g++", "ld.lld": "lld", "clang": "clang", "rustc": "rustc"}
PACKAGES |= {f"aarch64-linux-gnu-{name}": "gcc-aarch64-linux-gnu" for name in ("gcc", "objdump")}


def tool(name):
    """Its path; without it a skip, or under CI a failure."""
    if path := find_tool(name):
        return path
    package = PACKAGES.get(name, "llvm" if name.startswith("llvm") else "binutils")
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"This needs {name}: apt-get install {package}")


def run(name, *arguments, cwd=None):
    command = [tool(name), *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE).stdout


def compared(base, head):
    return compare_pairs([InputPair("x", "y", "z", base, head)], jobs=1)


def changed(base, head):
    return sorted(function.name for function in compared(base, head).functions)


def symbol_sizes(path):
    rows = (line.split(None, 3) for line in run("nm", "-SC", path).decode().splitlines())
    return {row[3]: int(row[1], 16) for row in rows if len(row) == 4 and row[2] in "tTW"}
