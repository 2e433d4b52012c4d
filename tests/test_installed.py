"""That templates, styles, migrations and example data ship with the command.

TRIAGE_TEST_COMMAND points these tests at another installation, such as the wheel's.
"""

import re
import subprocess

import pytest
import requests

from tests.support.process import COMMAND, running_demo

pytestmark = pytest.mark.slow


def test_init_works_away_from_the_checkout(tmp_path):
    subprocess.run([COMMAND, "init"], cwd=tmp_path, check=True)
    assert {"config.toml", "triage.db"} <= {path.name for path in tmp_path.iterdir()}


def test_the_demo_serves_its_pages_away_from_the_checkout(tmp_path, demo_folder):
    demo = running_demo("--dir", demo_folder, cwd=tmp_path)
    with demo as (address, bugzilla), requests.Session() as browser:
        sign_in = browser.get(address).text
        token = re.search(r'name="csrf_token" value="([^"]+)"', sign_in)[1]
        action = re.search(r'formaction="([^"]+)"', sign_in)[1]
        queue = browser.post(address + action, data={"csrf_token": token}).text
        links = set(re.findall(r'(?:href|src)="(/[^"]*)"', queue))
        assert {"/review", "/bugs/1011", "/static/theme.css"} <= {
            link.partition("?")[0] for link in links
        }
        assert {browser.get(address + link).status_code for link in links} == {200}
        assert "<h2>" in browser.get(f"{address}/guides/noise").text
        assert "[qf:needs-analysis]" in browser.get(f"{bugzilla}/show_bug.cgi?id=1011").text
