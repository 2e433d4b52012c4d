"""`codediff compare`, which needs no installation."""

import shlex
from pathlib import Path

import click
from msgspec.structs import replace

from triage.toolkit.codediff.commands.output import finish, jobs_option, output_options
from triage.toolkit.codediff.compare import compare_folders

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("base_dir", type=_FOLDER)
@click.argument("head_dir", type=_FOLDER)
@output_options
@jobs_option
def compare(
    base_dir: Path,
    head_dir: Path,
    out: Path,
    top: int,
    expect_none: bool,
    as_json: bool,
    jobs: int | None,
) -> None:
    """Compare two folders of generated code, function by function.

    Each sub-folder is a configuration. It takes ELF files and archives, objdump's listings, a
    compiler's assembly and the listings of .NET's JIT.
    """
    if any(out.resolve().is_relative_to(folder.resolve()) for folder in (base_dir, head_dir)):
        raise click.BadParameter("It is inside a folder that is compared.", param_hint="--out")
    diff = compare_folders(base_dir, head_dir, jobs=jobs, examples=top)
    words = ["triage", "codediff", "compare", base_dir, head_dir, "--out", out]
    diff = replace(diff, reproduce=shlex.join(map(str, words)))
    finish(diff, out=out, as_json=as_json, expect_none=expect_none)
