"""The `triage codediff upload` command, which sends a comparison to the service."""

from pathlib import Path

import click

from triage.lib.commands import config_option, json_option
from triage.lib.errors import InputError
from triage.lib.output import print_json, say
from triage.toolkit.codediff.results import RESULT_FILE
from triage.toolkit.uploading import destination_options, upload_file


@click.command()
@click.argument("result", type=click.Path(exists=True, path_type=Path))
@destination_options
@click.option("--commit", required=True, help="The pull request's head commit, not its merge ref.")
@json_option
@config_option
def upload(result: Path, server: str, token: str, as_json: bool, **given: str | None) -> None:
    """Show a comparison on the service, and on its pull request. RESULT is its --out folder."""
    path = result / RESULT_FILE if result.is_dir() else result
    query = {name: value for name, value in given.items() if value}
    try:
        with path.open("rb") as file:
            record = upload_file(file, server, "codediffs", token, query)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if as_json:
        print_json(record)
    else:
        say(f"{record['headline']}\n{record['address']}")
