import hmac
import json
from urllib.parse import urlencode

import pytest

from triage.lib.errors import InputError
from triage.trackers.forges.webhooks import SignatureError, read_delivery

SECRET = "It's a Secret to Everybody"
REPOSITORY = {"repository": {"full_name": "acme/widgets"}}
EVENT = json.dumps(REPOSITORY | {"pull_request": {"number": 7}}).encode()


def digest(body, secret=SECRET):
    return hmac.new(secret.encode(), body, "sha256").hexdigest()


def read(body):
    return read_delivery({"X-Hub-Signature-256": f"sha256={digest(body)}"}, body, SECRET)


def test_githubs_own_example_is_signed_but_no_event():
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    with pytest.raises(InputError):
        read_delivery({"X-Hub-Signature-256": signature}, b"Hello, World!", SECRET)


@pytest.mark.parametrize("header", ["X-Gitea-Signature", "x-forgejo-signature"])
def test_the_headers_of_gitea_and_forgejo(header):
    assert read_delivery({header: digest(EVENT)}, EVENT, SECRET) == ("acme/widgets", 7)


def test_a_form_that_is_signed_whole():
    assert read(urlencode({"payload": EVENT}).encode()) == ("acme/widgets", 7)


@pytest.mark.parametrize("event", ["pull_request", "issue_comment"])
def test_the_deliveries_of_the_stand_in(hub, repository, event):
    secret = hub.settings["webhook_secret"]
    assert read_delivery(*repository.delivery(1, event), secret) == ("acme/widgets", 1)


@pytest.mark.parametrize(
    ("signature", "secret"),
    [("", SECRET), ("é\ud800", SECRET), (digest(b"{}"), SECRET), (digest(EVENT, ""), "")],
    ids=["none", "not ASCII", "of another body", "no secret"],
)
def test_a_wrong_signature(signature, secret):
    with pytest.raises(SignatureError):
        read_delivery({"X-Gitea-Signature": signature}, EVENT, secret)


@pytest.mark.parametrize(
    "event", [{"zen": "Hi"}, REPOSITORY | {"issue": {"number": 7, "pull_request": None}}]
)
def test_an_event_about_something_else(event):
    assert read(json.dumps(event).encode()) is None


@pytest.mark.parametrize(
    "body",
    [
        b"[]",
        b"payload=",
        b"\xff",
        b'{"a":' * 10_000,
        b'{"pull_request": {"number": 7}}',
        EVENT.replace(b"7", b"true"),
        EVENT.replace(b"7", b"9" * 30),
        EVENT.replace(b"acme", rb"a\u0000"),
    ],
    ids=range(8),
)
def test_a_malformed_event(body):
    with pytest.raises(InputError):
        read(body)
