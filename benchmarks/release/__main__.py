"""The command that runs the benchmarks and prints their figures."""

import os
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import click

from benchmarks.release.harness.versions import TODAY, last_release
from triage.lib.output import print_table

NAMES = [
    module.name
    for module in iter_modules([str(Path(__file__).parent)])
    if not (module.ispkg or module.name.startswith("_"))
]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--today-only", is_flag=True, help="Leave out the release, and so most targets.")
def main(names: tuple[str, ...], today_only: bool) -> None:
    """Run the named benchmarks, or all. Those that need PostgreSQL need .ci/with-postgresql."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Users' commands start from compiled files.
    versions = [TODAY] if today_only else [last_release(), TODAY]
    missed = []
    for name in names or NAMES:
        figures = list(import_module(f"benchmarks.release.{name}").measure(versions))
        header = [name, *(version.name for version in versions), "Ratio", "Target"]
        print_table(header, [figure.cells() for figure in figures])
        missed += [figure.name for figure in figures if figure.misses_target]
    if missed:
        raise click.ClickException(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
