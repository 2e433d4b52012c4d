"""The `triage codediff compare` command, and the options and output of `run` and `merge` too."""

import os
import shlex
import sys
from pathlib import Path

import click
from msgspec import to_builtins
from msgspec.structs import replace

from triage.lib.commands import combine_options, json_option
from triage.lib.output import print_json, say, warn
from triage.toolkit.codediff.compare import compare_folders
from triage.toolkit.codediff.limits import DEFAULT_EXAMPLES, MAX_EXAMPLES
from triage.toolkit.codediff.model import CodeDiff
from triage.toolkit.codediff.results import SUMMARY_FILE, write_results
from triage.toolkit.codediff.summary import headline

MAX_JOBS = 256
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, MAX_JOBS),
    metavar="N",
    help="How many processes work at once; by default one for each core.",
)

output_options = combine_options(
    click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        required=True,
        help="The folder for summary.md, codediff.json and examples.zip.",
    ),
    click.option(
        "--top",
        type=click.IntRange(0, MAX_EXAMPLES),
        default=DEFAULT_EXAMPLES,
        metavar="N",
        help="Keep the listings of only the N most changed functions, not of all.",
    ),
    click.option(
        "--expect-none", is_flag=True, help="Exit 1 if there is a diff, or an input was missed."
    ),
    json_option,
)


def save_and_show(diff: CodeDiff, out: Path, as_json: bool) -> None:
    write_results(diff, out)
    _add_to_job_summary(out / SUMMARY_FILE)
    for note in diff.notes:
        warn(note)
    if as_json:
        print_json(_as_json(diff))
    else:
        say(f"{headline(diff)}\nSee {out / SUMMARY_FILE}.")


def _add_to_job_summary(summary: Path) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(path).open("ab") as file:
                file.write(b"\n" + summary.read_bytes())
        except OSError as error:
            warn(f"Cannot add to the job summary {path}: {error.strerror}.")


def _as_json(diff: CodeDiff) -> dict[str, object]:
    return {
        "any_diffs": diff.any_diffs,
        "changed_functions": sum(each.changed_functions for each in diff.totals),
        "missed_inputs": len(diff.misses),
        "partial_inputs": diff.partial_inputs,
        "functions": to_builtins(diff.functions),
    }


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
    save_and_show(replace(diff, reproduce=shlex.join(map(str, words))), out, as_json)
    if expect_none and not diff.is_clean:
        sys.exit(1)
