"""An OpenID Connect provider on loopback, whose responses a test can inspect and alter."""

import json
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests
from werkzeug import Request, Response
from werkzeug.serving import make_server

from tests.support.waiting import eventually

CALLBACK = "/sign-in/oidc/callback"


@contextmanager
def running_mock(log):
    """Yield the URL of oidc-provider-mock.

    Its last release for Python 3.11 fails on Authlib 1.10, whose checks of the issuer and audience
    we rely on. So it has a process of its own, with the older Authlib that `make test` installs.
    """
    libraries = Path(os.environ.get("TRIAGE_TEST_PROVIDER_LIBRARIES") or f"{sys.prefix}/provider")
    if not (libraries / "authlib").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"The mock's Authlib is missing: pip install --no-deps -t {libraries} 'Authlib<1.10'"
        )
    command = [sys.executable, "-m", "oidc_provider_mock", "--host=127.0.0.1", "--port=0"]
    command += ["--require-registration=true", "--require-nonce=true"]
    environment = os.environ | {"PYTHONPATH": str(libraries)}
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            yield eventually(lambda: re.search(r"(http://127\.0\.0\.1:\d+) ", log.read_text()))[1]
        finally:
            process.terminate()


def entra_claims(email, **optional):
    """Return Entra ID's claims: never `email_verified`, and `xms_edov` only on request."""
    tenant = "aaaabbbb-0000-cccc-1111-dddd2222eeee"
    return {"ver": "2.0", "tid": tenant, "email": email, "preferred_username": email, **optional}


class Provider:
    """A proxy in front of the mock."""

    def __init__(self, mock_url):
        self.forms = {}  # The last one sent to each path.
        self.changes = {}  # For a path, the keys to replace in its answer; None removes one.
        self.outages = set()  # Paths that answer 503.
        self._mock_url = mock_url
        self._server = make_server("127.0.0.1", 0, Request.application(self._relay), threaded=True)
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.01])
        self.url = f"http://127.0.0.1:{self._server.port}"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_exception):
        self._server.shutdown()
        self._thread.join()

    def register(self, base_url, method="client_secret_basic"):
        """Return the settings of a new client."""
        wish = {"redirect_uris": [base_url + CALLBACK], "token_endpoint_auth_method": method}
        client = requests.post(f"{self.url}/oauth2/clients", json=wish, timeout=10).json()
        return {"issuer": self.url, **{key: client[key] for key in ("client_id", "client_secret")}}

    def act_as_entra(self):
        """Make the user info carry the email, but not whether it is verified."""
        absent = ("ver", "tid", "preferred_username", "email_verified", "xms_edov")
        self.changes["/userinfo"] = dict.fromkeys(absent)

    def describe_someone(self, **claims):
        requests.put(f"{self.url}/users/someone", json=claims, timeout=10).raise_for_status()

    def answer(self, target, action="allow", **claims):
        """Sign in there as someone with these claims, and return where the browser is sent."""
        assert target.startswith(self.url)
        self.describe_someone(**claims)
        form = {"sub": "someone", "action": action}
        reply = requests.post(target, data=form, allow_redirects=False, timeout=10)
        return reply.headers["Location"]

    def _relay(self, request):
        if request.path in self.outages:
            return Response(status=503)
        reply = requests.request(
            request.method,
            self._mock_url + request.full_path,
            headers=dict(request.headers),  # With our Host, by which the mock names itself.
            data=request.get_data(),
            allow_redirects=False,
            timeout=10,
        )
        self.forms[request.path] = request.form.to_dict()
        response = Response(reply.content, reply.status_code, dict(reply.headers))
        if changes := self.changes.get(request.path):
            answer = reply.json() | changes
            response.data = json.dumps({k: v for k, v in answer.items() if v is not None})
        return response
