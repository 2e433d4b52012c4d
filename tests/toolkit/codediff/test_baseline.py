import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.builds import BuildServer, entry, tar_of
from tests.support.repositories import Repository
from triage.cli import main
from triage.toolkit.codediff import baseline, clone


@pytest.fixture
def origin(tmp_path):
    origin = Repository(tmp_path / "origin")
    plan = f'paths = ["src", "!**/*.md"]\nbuilds = "{tmp_path}/builds"\n'
    origin.commit({"codediff.toml": plan, "src/a.c": "first"})
    origin.add_commits(300)
    return origin


@pytest.fixture
def built(origin, tmp_path):
    """Commits files to the origin, and gives the commit a rolling build."""

    def commit(files):
        name = origin.commit(files)
        (tmp_path / "builds" / name).mkdir(parents=True)
        return name

    return commit


@pytest.fixture
def checkout(origin, tmp_path):
    return lambda reference="topic": origin.checkout_in(tmp_path / "clone", reference)


def branch_off(origin):
    origin.git("switch", "-c", "topic")
    origin.commit({"src/topic.c": "new"})
    origin.git("switch", "main")


def call(repository, *options):
    plan, cache = repository.folder / "codediff.toml", repository.folder.parent / "cache"
    words = ["codediff", "baseline", "--plan", plan, "--cache", cache, *options]
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def found(repository, *options):
    result = call(repository, "--json", *options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_a_shallow_clone_without_main_is_deepened_only_as_far_as_needed(origin, built, checkout):
    wanted = built({"src/a.c": "second"})
    built({"src/README.md": "left out"})
    merge_base = origin.add_commits(30)
    branch_off(origin)
    built({"src/a.c": "later"})
    origin.add_commits(15)
    shallow = checkout()
    answer = found(shallow)
    assert (answer["commit"], answer["merge_base"], answer["skipped"]) == (wanted, merge_base, [])
    assert f"{merge_base:.12} (the merge base with main)" in answer["reason"]
    count = shallow.count_commits()
    assert 48 < count < 130
    assert found(shallow) == answer | {"deepened_by": 0}
    assert shallow.count_commits() == count


def test_the_edge_of_a_shallow_clone_did_not_touch_the_paths(origin, built, checkout):
    wanted = built({"src/a.c": "second"})
    for number in range(14):
        built({"docs/page": str(number)})
    branch_off(origin)
    assert found(checkout())["commit"] == wanted


def test_a_merge_ref_takes_the_main_that_it_merged(origin, built, checkout):
    built({"src/a.c": "at the fork"})
    branch_off(origin)
    wanted = built({"src/a.c": "at the merge"})
    origin.git("switch", "--detach")
    origin.git("merge", "--no-ff", "topic", "-m", "Merge")
    origin.git("update-ref", "refs/pull/5/merge", "HEAD")
    origin.git("switch", "main")
    built({"src/a.c": "since"})
    origin.add_commits(20)
    shallow = checkout("refs/pull/5/merge")
    origin.git("update-ref", "-d", "refs/pull/5/merge")
    assert found(shallow)["commit"] == wanted


def test_a_short_cut_through_a_side_branch_gives_no_older_merge_base(origin, built, checkout):
    built({"src/a.c": "old"})
    origin.git("branch", "side")
    wanted = built({"src/a.c": "new"})
    branch_off(origin)
    origin.add_commits(40)
    origin.git("switch", "side")
    origin.commit({"side": "work"})
    origin.git("switch", "main")
    origin.git("merge", "--no-ff", "side", "-m", "Merge")
    assert found(checkout())["merge_base"] == wanted


def test_a_merge_into_main_counts_and_its_own_commits_do_not(origin, built, checkout, tmp_path):
    origin.git("switch", "-c", "side")
    built({"src/a.c": "on the side"})
    origin.git("switch", "main")
    origin.git("merge", "--no-ff", "side", "-m", "Merge")
    wanted = origin.git("rev-parse", "HEAD")
    (tmp_path / "builds" / f"{wanted}.tar").write_bytes(tar_of(entry("cc", b"it")))
    branch_off(origin)
    answer = found(checkout())
    assert answer["commit"] == wanted
    assert Path(answer["folder"], "cc").read_bytes() == b"it"


def test_commits_that_are_not_pushed_are_no_obstacle(origin, built, checkout):
    wanted = built({"src/a.c": "second"})
    branch_off(origin)
    shallow = checkout()
    shallow.commit({"src/a.c": "mine"})
    assert found(shallow)["commit"] == wanted


def test_a_server_that_takes_no_hashes_is_asked_by_branch(origin, built, checkout):
    wanted = built({"src/a.c": "second"})
    origin.add_commits(20)
    branch_off(origin)
    shallow = checkout()
    shallow.git("config", "protocol.version", "0")
    assert found(shallow)["commit"] == wanted
    assert shallow.count_commits() < 100


def test_on_main_a_commit_is_not_its_own_baseline(origin, built, checkout):
    before, head = built({"src/a.c": "second"}), built({"src/a.c": "third"})
    shallow = checkout("main")
    assert found(shallow)["commit"] == found(origin)["commit"] == before
    shallow.write({"src/a.c": "being edited"})
    assert found(shallow)["commit"] == head


def test_a_whole_clone_stays_whole_and_works_offline(origin, built, tmp_path):
    wanted = built({"src/a.c": "second"})
    branch_off(origin)
    whole = Repository(tmp_path / "whole")
    whole.git("remote", "add", "origin", origin.folder.as_uri())
    whole.git("pull", "origin", "topic")
    assert found(whole)["commit"] == wanted
    assert whole.git("rev-parse", "--is-shallow-repository") == "false"
    whole.git("remote", "set-url", "origin", (tmp_path / "gone").as_uri())
    result = call(whole)
    assert f"Baseline: {wanted}" in result.stdout
    assert "main could not be fetched" in result.stderr


def test_an_older_build_is_downloaded_once_and_said_to_be_older(origin, checkout):
    with BuildServer() as server:
        plan = f'paths = ["src"]\nbuilds = "{server.url}/{{commit}}.tar"'
        older = origin.commit({"codediff.toml": plan, "src/a.c": "second"})
        newer = origin.commit({"src/a.c": "third"})
        branch_off(origin)
        server.files[f"/{older}.tar"] = tar_of(entry("cc"))
        shallow = checkout()
        answer, result = found(shallow), call(shallow)
        assert (answer["commit"], answer["skipped"]) == (older, [newer])
        assert "diffs may show that are not this change's" in answer["reason"]
        assert f"{newer:.12} has no build" in result.stderr
        assert [path for path, _ in server.requests].count(f"/{older}.tar") == 1
        # A server in trouble is no reason to take an older build.
        server.files[f"/{newer}.tar"] = (500, {}, b"")
        assert "HTTP 500" in call(shallow).stderr


def test_a_named_commit_needs_no_history(origin, built, checkout):
    wanted = built({"src/a.c": "second"})
    built({"src/a.c": "third"})
    branch_off(origin)
    shallow = checkout()
    assert found(shallow, "--base-commit", wanted)["commit"] == wanted
    assert found(origin, "--base-commit", "main~1")["commit"] == wanted
    assert shallow.count_commits() == 1
    result = call(shallow, "--base-commit", "abcdef1")
    assert result.exit_code == 1
    assert "builds/abcdef1" in result.stderr


def test_a_missing_baseline_is_named(origin, checkout, tmp_path):
    newest = origin.add_commits(25, "src/a.c")
    branch_off(origin)
    result = call(checkout())
    assert result.exit_code == 1
    assert (
        f"{tmp_path}/builds has no build of the last 20 commits up to {newest:.12}" in result.stderr
    )


def test_the_searches_are_bounded(origin, checkout, monkeypatch):
    branch_off(origin)
    shallow = checkout()
    monkeypatch.setattr(clone, "MAX_DEEPENING", 30)
    assert "though it was deepened by 30 commits" in call(shallow).stderr
    assert shallow.count_commits() <= 40
    monkeypatch.setattr(baseline, "MAX_COMMITS", 10)
    assert "No commit touched the paths, among at most 10" in call(origin).stderr


def test_a_wrong_main_branch_or_no_checkout_is_named(origin, checkout, tmp_path):
    shallow = checkout("main")
    shallow.write({"codediff.toml": 'main_branch = "trunk"\nbuilds = "builds"'})
    assert "lacks the branch trunk" in call(shallow).stderr
    (shallow.folder / ".git").rename(tmp_path / "away")
    result = call(shallow)
    assert result.exit_code == 2
    assert "is not in a checkout" in result.stderr
