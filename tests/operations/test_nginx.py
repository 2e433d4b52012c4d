"""The example site, on a real nginx in front of a real `serve`."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
import requests
import trustme
from bs4 import BeautifulSoup

from tests.support.mail import free_port
from tests.support.process import started
from tests.support.shared import ROOT
from tests.support.team import CORY
from tests.support.waiting import eventually
from triage.people.accounts.auth.passwords import create_invitation
from triage.people.accounts.members import require_member

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(NGINX is None, reason="nginx is not installed")]


@contextmanager
def example_site(folder, port, inner_port):
    """Yield a client that trusts it. Only ports and paths differ from the example."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    site = re.sub(r"/etc/ssl/[^;]+", f"{folder}/site.pem", (ROOT / "deploy/nginx.conf").read_text())
    site = site.replace(":5000", f":{inner_port}").replace("/var/log/nginx", str(folder))
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
    site = site.replace("listen 80", f"listen 127.0.0.1:{free_port()}")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
        f"http {{ access_log off; {temporary}\n{site}}}"
    )
    command = [NGINX, "-e", "stderr", "-c", folder / "nginx.conf"]
    with subprocess.Popen(command) as nginx, requests.Session() as client:
        try:
            eventually(lambda: nginx.poll() is not None or is_listening(port))
            client.trust_env, client.verify = False, str(folder / "ca.pem")
            yield client
        finally:
            nginx.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def submit(client, page, address, **typed):
    token = BeautifulSoup(page.text, "html.parser").select_one("[name=csrf_token]")["value"]
    return client.post(address, {"csrf_token": token, **typed}, headers={"Referer": page.url})


def test_signing_in_and_a_form_work_over_https_under_the_prefix(team, tmp_path):
    port = free_port()
    base = f"https://127.0.0.1:{port}/perf"
    team.configure(app={"base_url": base})
    team.clock.sleep(datetime.now(UTC) - team.clock.now())  # The server goes by the real time.
    link = create_invitation(require_member(CORY))
    arguments = ("--config", team.config, "serve", "--port", 0, "--no-jobs")
    with (
        started(*arguments, until="Listening") as (process, out),
        example_site(tmp_path, port, re.search(r":(\d+),", out)[1]) as client,
    ):
        assert client.get(base).url == f"{base}/sign-in"
        page = submit(client, client.get(link), link, password="correct horse")
        assert (page.status_code, page.url.startswith(f"{base}/")) == (200, True)
        assert [(cookie.secure, cookie.path) for cookie in client.cookies] == [(True, "/perf")]
        page = submit(client, client.get(f"{base}/status"), f"{base}/status/pause", reason="Moving")
        assert (page.url, "“Moving”" in page.text) == (f"{base}/status", True)
        assert client.get(f"{base}/static/theme.css").ok
        assert client.get(f"{base}/health/ready").ok
        process.terminate()
        process.wait(60)
        assert client.get(link).status_code == 502
    theirs = "".join(file.read_text() for file in tmp_path.glob("perf-triage*.log"))
    for log in (theirs, "".join(process.log)):
        assert page.headers["X-Request-ID"] in log
        assert link.rpartition("/")[2] not in log
