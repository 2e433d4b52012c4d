"""Renews the files in this folder: `python make.py PATH_OF_THE_RELEASED_TRIAGE_COMMAND`.

That command builds its demo and backs it up. `expected.json` records what its API then served.
"""

import hashlib
import json
import re
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

ADMIN = "cory.coordinator@example.org"


@contextmanager
def running(*command):
    """Yield the first host and port that the command prints."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            found = (re.search(r"127\.0\.0\.1:\d+", line) for line in process.stdout)
            yield next(filter(None, found))[0]
        finally:
            process.terminate()
            process.communicate()


def file_paths(database):
    """Return the API paths of every stored profile, and of a sample of the reports."""
    with closing(sqlite3.connect(database)) as connection:
        profiles = connection.execute("SELECT DISTINCT profile_id FROM profile_piece").fetchall()
        reports = connection.execute("SELECT id FROM report WHERE id % 20 = 1").fetchall()
    paths = [f"/profiles/{number}/file" for (number,) in profiles]
    return paths + [f"/projects/browser/reports/{number}/file" for (number,) in reports]


def make(command, folder):
    triage = (command, "--config", folder / "config.toml")
    with running(command, "demo", "--port", "0", "--dir", folder):
        subprocess.run([*triage, "read-profiles"], check=True)
    token = subprocess.check_output([*triage, "token", "create", ADMIN], text=True).strip()
    headers, hashes = {"Authorization": f"Bearer {token}"}, {}
    with running(*triage, "serve", "--port", "0", "--no-jobs") as host:
        for path in file_paths(folder / "triage.db"):
            response = requests.get(f"http://{host}/api/v1{path}", headers=headers, timeout=60)
            response.raise_for_status()
            hashes[path] = hashlib.sha256(response.content).hexdigest()
    subprocess.run([*triage, "backup", folder / "backup"], check=True)
    here = Path(__file__).parent
    with tarfile.open(here / "demo.tar.xz", "w:xz") as archive:
        for name in ("triage.db", "backup"):
            archive.add(folder / name, name)
    expected = {"made_at": datetime.now(UTC).isoformat(), "admin": ADMIN, "files": hashes}
    (here / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        make(sys.argv[1], Path(temporary))
