import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tests.support.builds import BuildServer, entry, tar_of
from triage.lib.errors import InputError, WorkError
from triage.toolkit.builds import limits
from triage.toolkit.builds.cache import default_cache, fetch_build
from triage.toolkit.builds.sources import MissingBuildError, source_at, source_of_commit

COMMIT = "0123abc"
BUILD = tar_of(entry("version", b"1"))


@pytest.fixture
def server():
    with BuildServer() as server:
        yield server


@pytest.fixture
def fetch(server, tmp_path):
    return lambda commit=COMMIT: fetch_build(
        source_of_commit(server.url + "/{commit}", commit), tmp_path
    )


def test_a_commit_is_downloaded_once_and_a_branch_each_time(server, fetch):
    for version in (b"1", b"2"):
        server.files = dict.fromkeys((f"/{COMMIT}", "/main"), tar_of(entry("version", version)))
        assert (fetch() / "version").read_bytes() == b"1"
        assert (fetch("main") / "version").read_bytes() == version
    assert len(server.requests) == 3


def test_two_downloads_at_once_share_one_folder(server, fetch, tmp_path):
    both = Barrier(2, timeout=10)
    server.files[f"/{COMMIT}"] = lambda: (both.wait(), BUILD)[1]
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(fetch, [COMMIT] * 2)) == set(tmp_path.iterdir())


def test_a_template_may_name_local_folders_or_files(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "a").mkdir()
    (tmp_path / "b").write_bytes(BUILD)
    a, b, c = (source_of_commit(f"{tmp_path}/{{commit}}", name) for name in "abc")
    assert fetch_build(a) == tmp_path / "a"
    assert fetch_build(b).parent == default_cache() == tmp_path / "cache/perf-triage/builds"
    with pytest.raises(MissingBuildError):
        fetch_build(c)


FAILURES = {
    "none": ((404, {}, b""), MissingBuildError, "no build"),
    "refused": ((403, {}, b""), WorkError, "TRIAGE_BUILD_TOKEN"),
    "broken": ((503, {}, b""), WorkError, "HTTP 503"),
    "cut": ((200, {"Content-Length": "99999"}, BUILD), WorkError, "dropped"),
    "loop": ((302, {"Location": f"/{COMMIT}", "Endless": "1"}, b""), WorkError, "5 times"),
    "other scheme": ((302, {"Location": "file:///nowhere"}, b""), WorkError, "not secure"),
    "no URL": ((302, {"Location": "http://["}, b""), WorkError, "invalid URL"),
    "endless": ((200, {"Endless": "1"}, b""), InputError, "larger than 1 MB"),
    "page": (b"<html>", InputError, "neither"),
}


@pytest.mark.parametrize("case", FAILURES)
def test_a_failure_is_named_and_not_cached(server, fetch, tmp_path, monkeypatch, case):
    monkeypatch.setattr(limits, "MAX_DOWNLOAD_BYTES", 10**6)
    server.files[f"/{COMMIT}"], kind, cause = FAILURES[case]
    with pytest.raises(kind, match=cause) as caught:
        fetch()
    assert caught.type is kind
    assert not list(tmp_path.iterdir())


def test_a_silent_server_is_given_up(server, fetch, monkeypatch):
    monkeypatch.setattr(limits, "TIMEOUT_SECONDS", 0.05)
    server.files[f"/{COMMIT}"] = lambda: time.sleep(0.5) or BUILD
    with pytest.raises(WorkError, match="in time"):
        fetch()


def test_the_token_stays_with_the_first_origin(server, fetch, monkeypatch):
    monkeypatch.setenv("TRIAGE_BUILD_TOKEN", "hush")
    with BuildServer() as store:
        server.files[f"/{COMMIT}"] = (302, {"Location": "/moved"}, b"")
        server.files["/moved"] = (302, {"Location": f"{store.url}/blob"}, b"")
        store.files["/blob"] = BUILD
        assert (fetch() / "version").exists()
    assert [token for _, token in server.requests] == ["Bearer hush"] * 2
    assert store.requests == [("/blob", None)]


def test_a_signature_reaches_no_message(server, tmp_path):
    with pytest.raises(MissingBuildError) as caught:
        fetch_build(source_at(f"{server.url}/a?signature=hush"), tmp_path)
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    ("template", "commit", "cause"),
    [
        ("builds/latest", COMMIT, "must hold"),
        ("builds/{commit}", "../x", "not the name of a commit"),
        ("ftp://127.0.0.1/{commit}", COMMIT, "http or https"),
        ("http://127.0.0.1:x/{commit}", COMMIT, "host and port"),
        ("http://me:hush@127.0.0.1/{commit}", COMMIT, "password"),
    ],
)
def test_a_bad_place_is_refused(template, commit, cause):
    with pytest.raises(InputError, match=cause):
        source_of_commit(template, commit)
