"""Opens ELF files and archives: objdump disassembles the code, and we read the data."""

import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import IO

from triage.lib.errors import InputError, WorkError
from triage.lib.text import shorten
from triage.toolkit.codediff.listings.elf.parser import Elf, elf_files
from triage.toolkit.codediff.listings.machine_code.objdump import read_objdump
from triage.toolkit.codediff.listings.model import Listing
from triage.toolkit.codediff.listings.tools import find_tool, run_tool

_OPTIONS = ("--disassemble", "--reloc", "--disassemble-zeroes", "--no-show-raw-insn")
# GNU objdump is faster, but is usually built for only one architecture.
_DISASSEMBLERS = {"objdump": (), "llvm-objdump": ("--print-imm-hex",)}


def check_binary(path: Path) -> None:
    with _map_file(path) as content, _report_corruption():
        _members(content)


@contextmanager
def open_binary(path: Path) -> Iterator[Listing]:
    with _map_file(path) as content, tempfile.TemporaryFile() as printed:
        with _report_corruption():
            members = _members(content)
            _disassemble(path, printed)
            listing = read_objdump(printed, members)
        yield listing


def _map_file(path: Path) -> mmap:
    with path.open("rb") as file:
        return mmap(file.fileno(), 0, access=ACCESS_READ)


@contextmanager
def _report_corruption() -> Iterator[None]:
    try:
        yield
    except (struct.error, LookupError, ValueError, OverflowError):
        raise InputError("The ELF file or archive is damaged or cut short.") from None


def _members(content: mmap) -> list[Elf]:
    if not (members := elf_files(content)):
        raise InputError("The archive holds no ELF file.")
    if any(symbol.name == "__gnu_lto_slim" for member in members for symbol in member.symbols):
        raise InputError("It holds no machine code yet. Link it, or add -ffat-lto-objects.")
    return members


def _disassemble(path: Path, printed: IO[bytes]) -> None:
    problems = []
    for name, options in _DISASSEMBLERS.items():
        if tool := find_tool(name):
            printed.seek(0)
            printed.truncate()
            done = run_tool([tool, *_OPTIONS, *options, str(path.absolute())], output=printed)
            if not done.returncode:
                return
            problems.append(shorten(done.stderr.replace(f"{path.absolute()}: ", ""), 200))
    if not problems:
        raise WorkError("To compare ELF files, install objdump (binutils) or llvm-objdump (llvm).")
    advice = "" if find_tool("llvm-objdump") else " For other architectures, install llvm-objdump."
    raise InputError(f"It cannot be disassembled: {problems[-1].rstrip('.')}.{advice}")
