"""Chooses the baseline build for a change, and explains the choice."""

import re
from itertools import islice
from pathlib import Path

import msgspec

from triage.lib.errors import InputError, WorkError
from triage.lib.git import resolve_commit
from triage.lib.path_filters import includes_any_path
from triage.lib.text import join_words, pluralize, shorten
from triage.toolkit.builds.cache import fetch_build
from triage.toolkit.builds.sources import (
    PLACEHOLDER,
    BuildSource,
    MissingBuildError,
    source_at,
    source_of_commit,
)
from triage.toolkit.codediff.clone import Clone
from triage.toolkit.codediff.plan import DiffPlan

MAX_COMMITS = 2_000
MAX_CANDIDATES = 20
_MAX_FILE_BYTES = 100_000


class Baseline(msgspec.Struct, frozen=True, kw_only=True):
    # Empty for a build that was given by URL or path.
    commit: str
    folder: str
    reason: str
    merge_base: str = ""
    # Newer commits that touched the paths but have no build. Their diffs show up in the result.
    skipped: list[str] = []
    deepened_by: int = 0
    warnings: list[str] = []


def find_baseline(plan: DiffPlan, folder: Path, cache: Path | None) -> Baseline:
    """Find the newest suitable commit that has a build. `folder` contains the plan."""
    template = _builds_location(plan, folder)
    clone = Clone(folder, plan.remote, plan.main_branch)
    merge_base = clone.merge_base(clone.tip_of_main())
    if not merge_base:
        raise WorkError(f"There is no baseline: HEAD shares no history with {plan.main_branch}.")
    start, origin = _starting_point(clone, merge_base, plan)
    skipped: list[str] = []
    history = islice(clone.changes_from(start), MAX_COMMITS)
    candidates = (commit for commit, files in history if includes_any_path(files, plan.paths))
    for commit in islice(candidates, MAX_CANDIDATES):
        try:
            build = fetch_build(_source_of(template, commit), cache)
        except MissingBuildError:
            skipped.append(commit)
            continue
        return Baseline(
            commit=commit,
            folder=str(build),
            reason=_explain_choice(origin, skipped),
            merge_base=merge_base,
            skipped=skipped,
            deepened_by=clone.deepened,
            warnings=clone.warnings,
        )
    raise MissingBuildError(f"There is no baseline. {_explain_missing(template, origin, skipped)}")


def baseline_of_commit(name: str, plan: DiffPlan, folder: Path, cache: Path | None) -> Baseline:
    """Use the named commit. A full hash works even if a shallow clone lacks the commit."""
    commit = resolve_commit(name, folder) or name
    build = fetch_build(_source_of(_builds_location(plan, folder), commit), cache)
    return Baseline(commit=commit, folder=str(build), reason="It was named with --base-commit.")


def baseline_at(place: str, cache: Path | None) -> Baseline:
    build = fetch_build(source_at(place), cache)
    return Baseline(commit="", folder=str(build), reason="The base was named with --base.")


def load_baseline(path: Path, plan: DiffPlan, folder: Path, cache: Path | None) -> Baseline:
    """Load the output of `baseline --json`, which may come from another machine."""
    with path.open("rb") as file:
        content = file.read(_MAX_FILE_BYTES)
    try:
        saved = msgspec.json.decode(content, type=Baseline)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise InputError(f"{path} is not from `triage codediff baseline --json`.") from None
    here = baseline_of_commit(saved.commit, plan, folder, cache)
    return msgspec.structs.replace(saved, folder=here.folder)


def _starting_point(clone: Clone, merge_base: str, plan: DiffPlan) -> tuple[str, str]:
    """Return the commit to walk back from, and a description of it."""
    branch = plan.main_branch
    if merge_base != clone.head:
        return merge_base, f"{merge_base:.12} (the merge base with {branch})"
    if includes_any_path(clone.uncommitted_files(), plan.paths):
        return merge_base, f"{merge_base:.12} (HEAD, on {branch}, with uncommitted changes)"
    # Its own build would compare the commit with itself.
    if not (parent := clone.parent_of(merge_base)):
        raise WorkError(f"There is no baseline: HEAD is the first commit of {branch}.")
    return parent, f"{parent:.12} (the parent of HEAD, which is on {branch})"


def _builds_location(plan: DiffPlan, folder: Path) -> str:
    """Return the location of the plan's builds, as a URL or an absolute path."""
    if not plan.builds:
        raise InputError("The plan does not say where the rolling builds are. Set builds.")
    source = source_at(plan.builds, folder)
    if source.is_remote and PLACEHOLDER not in source.place:
        raise InputError(f"In the plan, the URL of the builds must hold {PLACEHOLDER}.")
    return source.place


def _source_of(builds: str, commit: str) -> BuildSource:
    """Locate a commit's build. In a plain folder it is named after the commit."""
    if PLACEHOLDER in builds:
        return source_of_commit(builds, commit)
    plain = source_of_commit(f"{builds}/{PLACEHOLDER}", commit)
    name = re.compile(rf"{re.escape(commit)}(\.tar)?(\.(gz|tgz|bz2|xz|zst|zip))?")
    found = sorted(path for path in Path(builds).glob(f"{commit}*") if name.fullmatch(path.name))
    return source_at(str(found[0])) if found else plain


def _explain_choice(origin: str, skipped: list[str]) -> str:
    reason = f"It is the newest commit up to {origin} that touched the paths and has a build."
    if not skipped:
        return reason
    return (
        f"{reason} It is older than {pluralize(len(skipped), 'commit')} that touched them"
        f" and had no build ({_hashes(skipped)}), so diffs may show that are not this change's."
    )


def _explain_missing(builds: str, origin: str, tried: list[str]) -> str:
    if not tried:
        return f"No commit touched the paths, among at most {MAX_COMMITS:,} up to {origin}."
    return (
        f"{shorten(str(source_at(builds)), 500)} has no build of the last"
        f" {pluralize(len(tried), 'commit')} up to {origin} that touched the paths: "
        f"{_hashes(tried)}."
    )


def _hashes(commits: list[str]) -> str:
    return join_words(f"{commit:.12}" for commit in commits)
