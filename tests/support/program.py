"""Calls the API as a script would."""

from urllib.parse import urlsplit

from triage.core.db import db
from triage.core.settings import AppSettings, current_settings


class Program:
    def __init__(self, team, email=None, *, token=None):
        self.token = team.run("token", "create", email).stdout.strip() if email else token
        self.client = team.another_process().test_client()
        self._root = current_settings(AppSettings).link("/api/v1")

    def call(self, address, method="GET", **options):
        """`address` is a path under /api/v1, or a whole one that the API gave."""
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        url = urlsplit(address if "://" in address else self._root + address)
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

    def answer(self, method, address, status=200, **body):
        """The JSON of an answer that must have `status`. Without keys, no body is sent."""
        response = self.call(address, method, **({"json": body} if body else {}))
        assert response.status_code == status, response.text
        return response.json if response.data else None

    def get(self, address, status=200):
        return self.answer("GET", address, status)

    def items(self, address):
        return self.get(address)["items"]

    def post(self, address, status=200, **body):
        return self.answer("POST", address, status, **body)
