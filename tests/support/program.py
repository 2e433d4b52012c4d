"""Calls the API as a script would."""

from urllib.parse import urlsplit

from triage.core.db import db
from triage.core.settings import AppSettings, current_settings


class Program:
    def __init__(self, team, email=None, *, token=None):
        self.token = team.run("token", "create", email).stdout.strip() if email else token
        self.client = team.another_process().test_client()
        self._root = current_settings(AppSettings).link("/api/v1")

    def call(self, target, method="GET", **options):
        """Send a request. `target` is a path under /api/v1, or a full URL from the API."""
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        url = urlsplit(target if "://" in target else self._root + target)
        response = self.client.open(
            url.path,
            method=method,
            query_string=url.query,
            base_url=f"{url.scheme}://{url.netloc}",
            headers=headers | options.pop("headers", {}),
            **options,
        )
        db.session.rollback()
        return response

    def answer(self, method, target, status=200, **body):
        """Assert the status and return the JSON. Without keys, no body is sent."""
        response = self.call(target, method, **({"json": body} if body else {}))
        assert response.status_code == status, response.text
        return response.json if response.data else None

    def get(self, target, status=200):
        return self.answer("GET", target, status)

    def items(self, target):
        return self.get(target)["items"]

    def post(self, target, status=200, **body):
        return self.answer("POST", target, status, **body)
