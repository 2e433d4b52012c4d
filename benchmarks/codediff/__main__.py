"""Times `triage codediff compare` on a large program's listings, against objdump."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from mmap import mmap
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import click

from triage.lib.output import print_table, say
from triage.toolkit.codediff.listings.elf.parser import Elf

SHIFT = 0x1230
EDITS = 300
# push %rbp; mov %rsp,%rbp, and the same with %rbx in the place of the first.
PROLOGUE, EDITED_PROLOGUE = bytes.fromhex("554889e5"), bytes.fromhex("534889e5")
MOVED_SECTIONS = (".plt", ".rodata", ".data", ".bss", ".data.rel.ro")
TAKE_ADDRESSES = (b"mov", b"cmp", b"add", b"sub", b"push")
NUMBER = re.compile(rb"0x(?<!-0x)([0-9a-f]{6,8})\b(?!\(%rip|>)")
ADDRESS = re.compile(rb"([ \n])([0-9a-f]{4,16}+)(?=:\t| <)")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost(commands: dict[Path, list[str]]) -> Cost:
    """Run the commands in parallel, each into its own file. Memory is the largest process's."""
    started, running = time.perf_counter(), []
    for path, command in commands.items():
        with path.open("wb") as output:
            running.append(subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL))
    usages = []
    for process in running:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise click.ClickException(f"{process.args!r} failed.")
        usages.append(usage)
    return Cost(
        time.perf_counter() - started,
        sum(usage.ru_utime + usage.ru_stime for usage in usages),
        max(usage.ru_maxrss for usage in usages) / 1000,
    )


def edit(program: Path) -> None:
    with program.open("r+b") as file, mmap(file.fileno(), 0) as content:
        elf = Elf(content)
        starts = {symbol.address for symbol in elf.symbols if symbol.is_function and symbol.address}
        fit = sorted(start for start in starts if elf.read(start, len(PROLOGUE)) == PROLOGUE)
        for start in random.Random(1).sample(fit, EDITS):
            if section := elf.section_at(start):
                offset = section.offset + start - section.address
                content[offset : offset + len(PROLOGUE)] = EDITED_PROLOGUE


def move(program: Path, listing: Path, moved: Path) -> None:
    """Shift every address as a linker would, including those written as plain numbers."""
    with program.open("r+b") as file, mmap(file.fileno(), 0) as content:
        elf = Elf(content)
    starts = {symbol.address for symbol in elf.symbols if symbol.is_function}

    def shifted(found: re.Match[bytes]) -> bytes:
        number = int(found[1], 16)
        section = elf.section_at(number) if elf.is_fixed else None
        if not section or (section.name not in MOVED_SECTIONS and number not in starts):
            return found[0]
        mnemonic = found.string.rfind(b"\t", 0, found.start()) + 1
        is_immediate = found.string.startswith(b"$", found.start() - 1)
        is_address = not is_immediate or found.string.startswith(TAKE_ADDRESSES, mnemonic)
        return b"%#x" % (number + SHIFT) if is_address else found[0]

    def placed(found: re.Match[bytes]) -> bytes:
        return b"%s%0*x" % (found[1], len(found[2]), int(found[2], 16) + SHIFT)

    with listing.open("rb") as source, moved.open("wb") as target:
        while lines := source.readlines(1 << 22):
            text = ADDRESS.sub(placed, b"".join([b"\n", *lines]))[1:]
            target.write(NUMBER.sub(shifted, text))


def compare(folder: Path, base: str, head: str, jobs: int) -> tuple[Cost, int]:
    command = [sys.executable, "-c", "from triage.cli import main; main()", "codediff", "compare"]
    command += [str(folder / base), str(folder / head), "--out", str(folder / "out")]
    spent = cost({folder / "answer": [*command, "--json", "--jobs", str(jobs)]})
    return spent, json.loads((folder / "answer").read_bytes())["changed_functions"]


@click.command()
@click.option("--program", default="node", show_default=True, help="For x86-64, with symbols.")
def main(program: str) -> None:
    if not (original := shutil.which(program)):
        raise click.ClickException(f"Install {program}.")
    # A child starts with its parent's peak memory, so the preparing is done in another process.
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, mp_context=get_context("fork")) as aside,
    ):
        folder = Path(name)
        for side in ("base", "head", "bases", "heads"):
            (folder / side).mkdir()
        edited, base, head = folder / "edited", folder / "base/0", folder / "head/0"
        shutil.copyfile(original, edited)
        aside.submit(edit, edited).result()
        programs = {base: original, folder / "printed": str(edited)}
        printing = cost({path: ["objdump", "-d", each] for path, each in programs.items()})
        aside.submit(move, edited, folder / "printed", head).result()
        for number in "01":
            (folder / "bases" / number).hardlink_to(base)
            (folder / "heads" / number).hardlink_to(head)
        rows = {
            "objdump -d, both sides at once": (printing, None),
            "Identical": compare(folder, "base", "base", 2),
            f"All moved and {EDITS} edited, 2 jobs": compare(folder, "base", "head", 2),
            "The same, 1 job": compare(folder, "base", "head", 1),
            "Two such pairs, 2 jobs": compare(folder, "bases", "heads", 2),
            "Two such pairs, 1 job": compare(folder, "bases", "heads", 1),
        }
        say(f"A listing has {base.stat().st_size / 1e6:,.0f} MB. Load: {os.getloadavg()[0]:.1f}.")
    print_table(
        ["Case", "Seconds", "CPU seconds", "MB", "Changed functions"],
        [[case, *(f"{x:.1f}" for x in spent), found] for case, (spent, found) in rows.items()],
    )


if __name__ == "__main__":
    main()
