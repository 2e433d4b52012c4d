"""Nothing of a private repository reaches a bug or a stranger, unless someone allows it."""

import re

import msgspec
import pytest

from jobs import pulls as job
from tests.pulls.test_code_diffs import code_diff
from tests.pulls.test_events import deliver
from tests.support.benchmarks import PROJECT
from tests.support.pulls import AUTHOR, MAINTAINER, REPOSITORY, SETTINGS, measured
from tests.support.team import ALICE, CORY
from tests.support.visitor import Visitor
from triage.benchmarks.codediffs.store import store_code_diff
from triage.benchmarks.projects.actions import change_project
from triage.benchmarks.uploads.senders import UploadOrigin
from triage.operations import outbox_actions
from triage.people.accounts.members import require_member
from triage.pulls.housekeeping import publish_code_diff
from triage.pulls.queries import find_pull

TITLE = "Secret launch"
PRIVATE = re.compile(
    rf"{TITLE}|{REPOSITORY}|{AUTHOR}|{MAINTAINER}|startup|linux|crash|[0-9a-f]{{40}}"
)


@pytest.fixture
def number(team, forge):
    """A blocked pull request. Its repository was public at the last poll."""
    team.configure(reports={"component": "Core::Performance"})
    team.catch_up()
    return forge.blocked(title=TITLE)


def arrived(team):
    team.catch_up()
    (bug,) = team.site.bug_ids()
    return f"{team.site.bug(bug)['summary']}\n\n{team.site.comments(bug)[0]['text']}"


def as_quoted(text):
    return re.sub(r"ref \w+\)$", "ref …)", text)


def test_the_bug_is_neutral_even_for_a_public_project_and_between_polls(team, forge, number):
    change_project(PROJECT, is_public=True)
    forge.repository.set_private()
    forge.repository.comment(number, MAINTAINER, f"@{forge.bot} needs-analysis")
    deliver(team, *forge.repository.delivery(number, "issue_comment"))
    job.run()
    text = arrived(team)
    assert not PRIVATE.search(text)
    assert as_quoted(text) in forge.comments(number)[-1]
    landing = Visitor(team).open(re.search(r"http\S+", text)[0])
    assert (landing.path, PRIVATE.search(landing.text)) == ("/sign-in", None)
    card = Visitor(team, ALICE).open(f"/bugs/{team.site.bug_ids()[0]}")
    assert f'"{TITLE}" by {AUTHOR}' in card.text_of('[aria-label="Private details"]')
    assert card.html.select('[aria-label="Private details"] a[href$="/pulls/1"]')


def test_a_server_that_needs_a_sign_in_has_no_public_repository(team, forge, number):
    forge.hub.site.is_in_private_mode = True
    forge.say(number, "needs-analysis")
    assert not PRIVATE.search(arrived(team))


@pytest.mark.parametrize("is_allowed", [False, True])
def test_a_justified_merge_has_details_only_if_an_admin_allows_them(
    team, forge, number, is_allowed
):
    forge.configure(file_justified=True)
    forge.repository.set_private()
    change_project(PROJECT, allows_bug_details=is_allowed)
    forge.say(number, "justify-performance It fixes a crash.")
    forge.repository.merge(number)
    forge.sync()
    assert bool(PRIVATE.search(arrived(team))) == is_allowed


def test_details_are_filed_only_after_their_very_text_was_shown(team, forge, number):
    def offered(answer):
        return re.search(r"needs-analysis with-details \w{8}", answer)[0]

    forge.repository.set_private()
    assert "are not public" in forge.say(number, "needs-analysis preview")
    first = offered(forge.say(number, "needs-analysis With Details"))
    assert "Only someone with write access" in forge.say(number, first, by=AUTHOR)
    forge.push(number)
    forge.run(number, startup=1.6)
    shown = forge.say(number, first)
    assert find_pull(REPOSITORY, number).filing is None
    assert "on its way" in forge.say(number, offered(shown))
    text = arrived(team)
    assert TITLE in text
    assert as_quoted(text) in shown


def test_a_held_bug_loses_its_details_when_the_repository_becomes_private(team, forge, number):
    team.configure(bugzilla={"write": False})
    forge.say(number, "needs-analysis")
    forge.repository.set_private()
    forge.sync()
    team.configure(bugzilla={"write": True})
    outbox_actions.retry_message(find_pull(REPOSITORY, number).filing_id, require_member(CORY))
    assert not PRIVATE.search(arrived(team))


def make_private(team, forge):
    forge.repository.set_private()
    assert deliver(team, *forge.repository.delivery(1, "repository")) == 202
    job.run()


def hide_from_us(team, forge):
    forge.hub.intercept("GET", ".*", respond=(404, "{}"), times=None)
    forge.sync()


def let_the_answer_age(team, forge):
    team.wait(hours=2)


def unlist(team, forge):
    team.configure(forge={"repositories": []})


def replace_with_a_public_one(team, forge):
    forge.hub.add_repository("example/open")
    team.configure(forge={"repositories": [SETTINGS | {"name": "example/open"}]})
    forge.sync()


@pytest.mark.parametrize(
    "change", [make_private, hide_from_us, let_the_answer_age, unlist, replace_with_a_public_one]
)
def test_a_public_project_shows_pull_requests_only_of_a_repository_known_to_be_public(
    team, forge, number, change
):
    head, base = forge.repository.head(number), forge.baseline
    forge.upload(base, measured(5), branch="secret-branch")
    sender = forge.upload(head, measured(4), branch="master").report.system
    content = msgspec.json.encode(code_diff(changed=True))
    publish_code_diff(store_code_diff(content, UploadOrigin(commit=head), sender))
    change_project(PROJECT, is_public=True)
    paths = ["reports/2", "reports/2/file", "codediffs/1"]
    for page in ("compare", "compare.csv"):
        paths += [f"{page}?base={base}&head={head[:6]}", f"{page}?base_report=1&head_report=2"]
    hidden = [f"/projects/app/{each}" for each in paths]
    hidden += ["/pulls/1", "/pulls/1/codediffs/1", "/pulls/1/verdicts/1/case?name=startup"]

    def opened_by(visitor):
        answers = {each: visitor.client.get(each, base_url=visitor._origin) for each in hidden}
        return [each for each, answer in answers.items() if answer.status_code == 200]

    assert opened_by(Visitor(team)) == hidden
    change(team, forge)
    stranger = Visitor(team)
    assert opened_by(stranger) == []
    assert set(opened_by(Visitor(team, ALICE))) >= set(hidden[:-2])
    for path in ("", "/app", "/app/reports", "/app/reports/1", "/app/codediffs", "/app/metrics/1"):
        page = stranger.open(f"/projects{path}")
        assert (page.status, page.path) == (200, f"/projects{path}")
        assert not re.search(rf"{head[:10]}|pull/1|master|codediffs/1", page.response.text)
    assert (
        "No report is of the commit" in stranger.open(f"/projects/app/reports?commit={head}").text
    )
    if change is not replace_with_a_public_one:
        assert "secret-branch" not in stranger.open("/projects/app/reports").text
        assert stranger.open("/projects/app/reports/3").path == "/sign-in"
