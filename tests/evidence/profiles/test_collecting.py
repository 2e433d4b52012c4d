import gzip
import io
from urllib.parse import quote

import pytest
import requests

from jobs import profiles as job
from tests.support.evidence import SLOW_PARSER, ProfileHost, attach, standing
from tests.support.team import ALICE, BOT, KEY, RITA, on_both_sites
from triage.evidence.profiles import collecting, files, store
from triage.lib.errors import InputError
from triage.people.accounts.members import require_member

PUBLIC = "https://profiler.firefox.com/public"
STORED = (200, {"Content-Encoding": "gzip"}, gzip.compress(SLOW_PARSER.encode()))
DOWNLOAD = r"/rest/bug/attachment/\d+"


@pytest.fixture
def host(team):
    with ProfileHost() as running:
        team.configure(profiles=running.settings)
        yield running


def collect(team):
    team.catch_up()
    job.run()


def linked(team, text):
    bug = team.file(comments=[{"text": text}])
    collect(team)
    return bug


def downloads(team):
    return sum("/bug/attachment/" in request.path for request in team.requests("GET"))


@on_both_sites
def test_attachments_are_told_by_content_and_fetched_once(team):
    bug = team.file()
    attach(team, bug, gzip.compress(SLOW_PARSER.encode()), "data.bin")
    attach(team, bug, "Steps: open the page.", "steps.txt")
    attach(team, bug, "Steps: open the page.", "profile-notes.txt")
    attach(team, bug, '{"meta": {', "cut.json")
    attach(team, bug, "Firefox 1200\nChrome 450\n", "timings.txt")
    attach(team, bug, '{"a": 1}\n{"a": 2}\n', "console.log", content_type="text/x-log")
    attach(team, bug, name="shot.png", content_type="image/png")
    collect(team)
    team.edit(bug, comment="Any news?")
    collect(team)
    assert standing(bug) == [
        "read",
        "The file is not a profile in a known format.",
        "The file is cut short.",
    ]
    profile = store.primary_profile(store.profiles_of(bug))
    assert store.summary_of(profile).thread.top_self[0] == ("nsHtml5Tokenizer::tokenize", 80)
    assert gzip.decompress(b"".join(files.read(profile.id, profile.size))).decode() == SLOW_PARSER
    assert downloads(team) == 6
    assert requests.get(profile.address, timeout=30).content == b"".join(
        files.read(profile.id, profile.size)
    )


def test_a_private_attachment_is_left_alone_also_if_it_became_so_since_the_sync(team):
    for login in (BOT, RITA):
        team.site.add_user(login, groups=["editbugs", "insiders"])
    bug = team.file()
    attach(team, bug, is_private=True)
    collect(team)
    assert (standing(bug), downloads(team)) == ([], 0)
    attach(team, bug)
    team.catch_up()
    team.site.set_private(bug, team.site.comments(bug)[-1]["id"])
    job.run()
    assert standing(bug) == ["Bugzilla does not hand out this attachment."]
    collect(team)
    assert standing(bug) == []


def test_a_bug_that_is_restricted_during_the_download_keeps_nothing(team, monkeypatch):
    def summarise(*arguments, **options):
        team.wait(seconds=2)
        team.site.restrict(bug)
        team.sync()
        return real(*arguments, **options)

    real, bug = collecting.summarise_in_child, team.file()
    monkeypatch.setattr(collecting, "summarise_in_child", summarise)
    attach(team, bug)
    collect(team)
    team.site.unrestrict(bug)
    team.sync(sweep=True)
    assert (team.case(bug).bug is not None, standing(bug)) == (True, [])


def test_links_of_every_kind_lead_to_the_store(team, host):
    host.replies = {f"/store/{token}": STORED for token in ("abc", "def", "0a1b")}
    host.links["https://share.firefox.dev/3xY"] = f"{PUBLIC}/def/calltree/?thread=1"
    bug = linked(
        team,
        f"See {PUBLIC}/abc/calltree/, {PUBLIC}/abc/flame-graph/?v=9 (the same), "
        "http://share.firefox.dev/3xY and https://cleopatra.io/#report=0a1b&filter=x.",
    )
    assert standing(bug) == ["read"] * 3
    assert [path for path, _ in host.requests] == [
        "/store/abc",
        "/expand",
        "/store/def",
        "/store/0a1b",
    ]
    assert store.profiles_of(bug)[1].viewer_url == f"{PUBLIC}/def/"
    assert KEY not in str(host.requests)


def test_a_draft_that_quotes_a_short_link_adds_no_profile(team, host):
    host.replies["/store/def"], host.links["https://perfht.ml/a"] = STORED, f"{PUBLIC}/def/"
    bug = linked(team, "https://perfht.ml/a")
    team.analyze(bug, next_steps=store.profiles_of(bug)[0].address)
    for _ in range(2):
        collect(team)
    assert "https://perfht.ml/a" in team.case(bug).bug.comments[-1].text
    assert standing(bug) == ["read"]


def test_no_address_that_a_comment_chooses_is_visited(team, host):
    chosen = f"https://profiler.firefox.com/from-url/{quote(f'{host.url}/theirs', safe='')}/"
    host.links["https://perfht.ml/a"], host.links["https://perfht.ml/b"] = chosen, f"{host.url}/x"
    bug = linked(team, f"{chosen} https://perfht.ml/a https://perfht.ml/b {PUBLIC}/..%2Ftheirs/")
    assert ["is not downloaded" in problem for problem in standing(bug)] == [True] * 4
    assert {path for path, _ in host.requests} == {"/expand"}


def test_redirects_are_followed_only_among_the_allowed_hosts(team, host):
    with ProfileHost() as other:
        targets = {
            "near": "/moved",
            "far": f"{other.url}/x",
            "sly": f"http://{host.place}@{other.place}/x",
            "ring": "/store/ring",
        }
        host.replies = {
            f"/store/{t}": (302, {"Location": to, "Endless": "1"}, b"") for t, to in targets.items()
        }
        host.replies["/moved"] = STORED
        bug = linked(team, " ".join(f"{PUBLIC}/{token}/" for token in targets))
    refusal = f"It would come from {other.place}, which is not in profiles.allowed_hosts."
    assert standing(bug) == [
        "read",
        refusal,
        refusal,
        "The download was redirected more than 5 times.",
    ]
    assert other.requests == []


def test_without_allowed_hosts_nothing_is_asked_for(team, host):
    team.configure(profiles={"allowed_hosts": []})
    assert "not in profiles.allowed_hosts" in standing(linked(team, f"{PUBLIC}/abc/"))[0]
    assert host.requests == []


def test_what_is_too_large_or_gone_says_so(team, host):
    team.configure(profiles={"max_megabytes": 1})
    host.replies["/store/big"] = (200, {"Endless": "1"}, b"")
    bug = team.file(comments=[{"text": f"{PUBLIC}/big/ {PUBLIC}/gone/"}])
    attach(team, bug, b"x" * 1_700_000)
    collect(team)
    assert standing(bug) == [
        "The file is over the limit of 1 MB.",
        "127.0.0.1 does not have it (HTTP 404); it may have been deleted.",
        "The attachment is over the limit of 1 MB.",
    ]


def test_a_host_in_trouble_is_tried_later_then_given_up_until_someone_asks(team, host):
    host.replies["/store/abc"] = (503, {}, b"")
    bug = linked(team, f"{PUBLIC}/abc/")
    job.run()
    assert len(host.requests) == 1
    for _ in range(10):
        team.wait(hours=1)
        job.run()
    (profile,) = store.profiles_of(bug)
    assert (profile.state, len(host.requests)) == ("failed", collecting.MAX_ATTEMPTS)
    host.replies["/store/abc"] = STORED
    store.retry(profile.id)
    job.run()
    assert standing(bug) == ["read"]


def test_a_throttled_bugzilla_is_left_alone_and_costs_no_attempt(team):
    bug = team.file()
    attach(team, bug)
    attach(team, bug)
    team.sandbox.intercept("GET", DOWNLOAD, respond=(429, ""))
    collect(team)
    assert (downloads(team), [each.attempts for each in store.profiles_of(bug)]) == (1, [0, 0])
    team.wait(hours=2)
    collect(team)
    assert standing(bug) == ["read", "read"]


def test_newer_profiles_take_the_place_of_older_ones_unless_an_analysis_rests_on_them(team):
    team.configure(profiles={"max_per_bug": 1})
    bug = team.file()
    for name in ("profile one", "profile two", "profile three"):
        attach(team, bug, name=name)
        collect(team)
        if name == "profile one":
            store.set_basis(team.analyze(bug).analysis, *store.profiles_of(bug))
    assert [each.name for each in store.profiles_of(bug)] == ["profile three", "profile one"]


def test_files_are_erased_long_after_the_case_and_summaries_stay(team):
    done, open_ = team.file(), team.file()
    for bug in (done, open_):
        attach(team, bug)
    collect(team)
    team.edit(done, status="RESOLVED", resolution="FIXED")
    team.catch_up()
    for days, is_kept in ((179, True), (2, False)):
        team.wait(days=days)
        job.run_retention()
        assert [store.profiles_of(bug)[0].has_file for bug in (done, open_)] == [is_kept, True]
    assert store.summary_of(*store.profiles_of(done)).thread.weight == 100


def test_a_full_store_keeps_summaries_and_refuses_uploads(team):
    team.configure(profiles={"stored_megabytes": 1})
    bug, large = team.assigned_bug(), b"a;b 1\n" * 100_000
    store.upload(bug, require_member(ALICE), "one", io.BytesIO(large))
    with pytest.raises(InputError, match="stored_megabytes"):
        store.upload(bug, require_member(ALICE), "two", io.BytesIO(large + b"c 1\n"))
    attach(team, bug, large)
    collect(team)
    assert [(p.state, p.has_file) for p in store.profiles_of(bug)] == [
        ("read", False),
        ("read", True),
    ]


def test_a_backup_holds_the_file_and_its_summary(team, tmp_path):
    bug = team.file()
    attach(team, bug)
    team.catch_up()
    assert "read" in team.run("read-profiles").stdout
    assert team.run("backup", tmp_path / "copy").exit_code == 0
    team.configure(app={"database_url": f"sqlite:///{tmp_path / 'other.db'}"})
    assert team.run("restore", tmp_path / "copy").exit_code == 0
    (profile,) = store.profiles_of(bug)
    assert b"".join(files.read(profile.id, profile.size)).decode() == SLOW_PARSER
    assert store.summary_of(profile).format == "folded"
