"""Queries a git clone's history, and deepens a shallow clone only as far as needed."""

from collections.abc import Iterator
from pathlib import Path

from triage.lib.errors import InputError, WorkError
from triage.lib.git import resolve_commit, run_git, try_git
from triage.toolkit.reports.checkout import describe_commit

MAX_DEEPENING = 2_000
FETCH_SECONDS = 900
_FIRST_STEP = 8


class Clone:
    def __init__(self, folder: Path, remote: str, main_branch: str) -> None:
        try:
            self._root = Path(run_git(folder, "rev-parse", "--show-toplevel"))
        except WorkError as error:
            raise InputError(f"{folder} is not in a checkout that can be read. {error}") from None
        self.head = resolve_commit("HEAD", self._root)
        if not self.head:
            raise InputError(f"{self._root} has no commit yet.")
        self._remote, self._main_branch = remote, main_branch
        self._has_remote = remote in self._git("remote").split()
        self._shallow_file = self._root / self._git("rev-parse", "--git-path", "shallow")
        self.deepened = 0
        self.warnings: list[str] = []

    def tip_of_main(self) -> str:
        """Fetch the main branch's tip. A stale tip would add others' commits to the change."""
        branch = self._main_branch
        tracking = f"refs/remotes/{self._remote}/{branch}"
        known = resolve_commit(tracking, self._root)
        problem = f"It has no remote {self._remote}."
        if self._has_remote:
            try:
                return self._fetch_branch(f"refs/heads/{branch}", tracking, known)
            except WorkError as error:
                problem = str(error)
        if not (known := known or resolve_commit(f"refs/heads/{branch}", self._root)):
            raise WorkError(f"The clone lacks the branch {branch}, and cannot fetch it. {problem}")
        if self._has_remote:
            self.warnings.append(f"{branch} could not be fetched, so it may be stale. {problem}")
        return known

    def merge_base(self, tip: str) -> str:
        """Return the merge base of HEAD and `tip`, or "" if they share no history."""
        while True:
            base = try_git(self._root, "merge-base", self.head, tip)
            if not (hiding := self._shallow_commits_hiding_base(base, tip)):
                return base
            self._deepen(hiding, "the merge base")

    def parent_of(self, commit: str) -> str:
        """Return the first parent, fetching it if needed, or "" for a root commit."""
        facts = describe_commit(commit, self._root)
        if facts and facts.parent and commit in self._shallow_commits():
            self._deepen([commit], f"the parent of {commit:.12}")
        return facts.parent if facts else ""

    def changes_from(self, commit: str) -> Iterator[tuple[str, list[str]]]:
        """Yield each commit and its changed files, walking back along first parents."""
        while commit:
            # Without its parent, a shallow commit would seem to have added every file.
            parent = self.parent_of(commit)
            files = self._files("diff-tree", "-r", "--no-commit-id", parent or "--root", commit)
            yield commit, files
            commit = parent

    def uncommitted_files(self) -> list[str]:
        return self._files("diff", "HEAD", "--")

    def _files(self, command: str, *arguments: str) -> list[str]:
        names = self._git(command, "--name-only", "--no-renames", "-z", *arguments)
        return names.split("\0")[:-1]

    def _shallow_commits(self) -> set[str]:
        """Return the commits at which a shallow clone ends."""
        return set(self._shallow_file.read_text().split()) if self._shallow_file.exists() else set()

    def _shallow_commits_hiding_base(self, base: str, tip: str) -> list[str]:
        """Return the shallow commits that may hide a newer merge base than git found."""
        if not (edges := self._shallow_commits()):
            return []
        excluded = [f"^{base}"] if base else []
        above = self._git("rev-list", "--timestamp", self.head, tip, *excluded)
        since = int(self._git("rev-list", "--timestamp", "-1", base).split()[0]) if base else 0
        return [
            commit
            for time, commit in map(str.split, above.splitlines())
            if commit in edges
            and int(time) >= since
            and (facts := describe_commit(commit, self._root))
            and facts.parent
        ]

    def _fetch_branch(self, reference: str, tracking: str, known: str) -> str:
        if known and self._git("ls-remote", self._remote, reference).startswith(known):
            return known
        depth = []
        if self._shallow_commits():
            # With no depth, git fetches a new branch in full. A small depth truncates the clone.
            present = int(self._git("rev-list", "--count", "--first-parent", known or self.head))
            depth = [f"--depth={present + _FIRST_STEP}"]
        self._fetch(*depth, self._remote, f"+{reference}:{tracking}")
        return resolve_commit(tracking, self._root)

    def _deepen(self, edges: list[str], sought: str) -> None:
        step = min(self.deepened + _FIRST_STEP, MAX_DEEPENING - self.deepened)
        failure = f"The clone is too shallow to find {sought}"
        if not self._has_remote:
            raise WorkError(f"{failure}, and has no remote {self._remote} to deepen it from.")
        if not step:
            raise WorkError(
                f"{failure}, though it was deepened by {MAX_DEEPENING:,} commits."
                " Rebase, or name the baseline with --base-commit."
            )
        try:
            # Fetch by hash, since a pull request's merge commit may no longer be on any ref.
            self._fetch(f"--depth={step + 1}", self._remote, *edges)
        except WorkError:
            try:  # Some servers do not allow fetching by hash.
                self._fetch(f"--deepen={step}", self._remote, f"refs/heads/{self._main_branch}")
            except WorkError as error:
                raise WorkError(f"{failure}. {error}") from error
        self.deepened += step

    def _fetch(self, *arguments: str) -> None:
        quietly = ("--quiet", "--no-tags", "--no-recurse-submodules")
        run_git(self._root, "fetch", *quietly, *arguments, timeout=FETCH_SECONDS)

    def _git(self, *arguments: str) -> str:
        return run_git(self._root, *arguments)
