"""The fake GitHub's page and its memory. tests/pulls/forge covers its API."""

import pytest
import requests
from bs4 import BeautifulSoup

from tests.support.waiting import eventually
from triage.sandbox.github import FakeGitHub


@pytest.fixture
def hub(clock):
    with FakeGitHub(now=clock.now) as running:
        repository = running.add_repository("acme/widgets")
        repository.grant("maya", "maintain")
        repository.require_status("perf")
        repository.open_pull("alice", ["a.c", ("b.c", "c.c")], title="<b>Faster</b>")
        yield running


def test_the_page_shows_markdown_but_no_html(hub):
    repository = hub.repository("acme/widgets")
    body = "<!-- mark -->\n| a |\n|---|\n| **b** |\n\n<script>1</script> [x](javascript:1)"
    repository.comment(1, "perf-bot", body)
    page = BeautifulSoup(requests.get(repository.address(1), timeout=60).text, "html.parser")
    assert page.select_one("article td strong").text == "b"
    assert not page.select("script, article a, h1 b")
    assert "mark" not in page.article.text
    assert page.section.h2.text == "Merging is blocked"
    assert [option.text for option in page.select("option")] == ["maya"]


def test_a_writer_comments_and_the_webhook_is_called(hub):
    def send(author, body, **headers):
        form = {"author": author, "body": body}
        return requests.post(repository.address(1), form, headers=headers, timeout=60).status_code

    repository = hub.repository("acme/widgets")
    hub.site.webhook_url = f"{hub.url}/hook"
    assert send("alice", "Hi") == send("maya", " ") == 400
    assert send("maya", "Hi", Origin="http://example.org") == 403
    assert send("maya", "@perf-bot perf run") == 200
    assert [(it.author, it.body) for it in repository.comments(1)] == [
        ("maya", "@perf-bot perf run")
    ]
    [call] = eventually(lambda: [seen for seen in list(hub.requests) if seen.path == "/hook"])
    assert call.body["issue"]["number"] == 1


def test_a_dump_restores_everything(hub, clock):
    repository = hub.repository("acme/widgets")
    first = repository.comment(1, "maya", "Hi")
    repository.merge(1, override=True)
    with FakeGitHub(now=clock.now) as other:
        other.restore(hub.dump())
        assert other.site.repositories == hub.site.repositories
        assert other.repository("acme/widgets").comment(1, "maya", "Again") > first
