"""Where GitHub differs: its address, its branch rules, its merge base and its merge queue."""

import re
from typing import ClassVar
from urllib.parse import quote, urlsplit

from pydantic import BaseModel

from triage.pulls.forge import replies
from triage.pulls.forge.client import Client
from triage.pulls.forge.connection import Query, every_page
from triage.pulls.forge.interface import NotFoundError, Pull, QueueEntry

HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}

_QUEUE = "heads/gh-readonly-queue/"
# It goes on with the base branch, the pull request and the commit that this entry builds on.
_QUEUE_REF = re.compile(rf"refs/{_QUEUE}.+/pr-([1-9][0-9]{{0,8}})-([0-9a-f]{{40,64}})")


def api_root(url: str) -> str:
    host = (urlsplit(url).hostname or "").removeprefix("www.").removeprefix("api.")
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}"
    return f"{url.removesuffix('/api/v3')}/api/v3"


class RequiredChecks(BaseModel):
    enforcement_level: replies.Name | None = None
    contexts: list[replies.Name] = []


class Protection(BaseModel):
    required_status_checks: RequiredChecks | None = None


class Branch(BaseModel):
    protection: Protection | None = None


class Check(BaseModel):
    context: replies.Name


class RuleParameters(BaseModel):
    required_status_checks: list[Check] = []


class Rule(BaseModel):
    parameters: RuleParameters | None = None


class Comparison(BaseModel):
    merge_base_commit: replies.Revision


class Reference(BaseModel):
    ref: replies.FilePath
    object: replies.Revision


class GitHub(Client):
    FULL_PAGE: ClassVar[Query] = {"per_page": 100}
    LAST_CHANGED_FIRST: ClassVar[Query] = {"sort": "updated", "direction": "desc"}

    def requires_status(self, repository: str, branch: str, context: str) -> bool:
        return any(
            context.lower() in map(str.lower, required(repository, quote(branch)))
            for required in (self._required_by_protection, self._required_by_rulesets)
        )

    def merge_queue(self, repository: str) -> list[QueueEntry]:
        path = f"/git/matching-refs/{_QUEUE}"
        references = every_page(lambda page: self._get(repository, path, page), {}, Reference)
        return [
            QueueEntry(each.object.sha, parent=found[2], number=int(found[1]))
            for each in references
            if (found := _QUEUE_REF.fullmatch(each.ref))
        ]

    def _is_shown_to_strangers(self, repository: str) -> bool:
        # It never needs a sign-in, and answers only 60 anonymous requests an hour.
        is_github_com = self._connection.root == "https://api.github.com"
        return is_github_com or super()._is_shown_to_strangers(repository)

    def _workflow_folders(self, repository: str) -> tuple[str, ...]:
        return (".github/workflows",)

    def _required_by_protection(self, repository: str, branch: str) -> list[str]:
        # The branch's own summary needs no right to administer, as `/protection` would.
        protection = self._get(repository, f"/branches/{branch}").read(Branch).protection
        checks = protection.required_status_checks if protection else None
        return checks.contexts if checks and checks.enforcement_level != "off" else []

    def _required_by_rulesets(self, repository: str, branch: str) -> list[str]:
        try:
            rules = list(self._list(repository, f"/rules/branches/{branch}", Rule))
        except NotFoundError:
            return []  # An Enterprise Server from before rulesets.
        parameters = [rule.parameters for rule in rules if rule.parameters]
        return [check.context for each in parameters for check in each.required_status_checks]

    def _merge_base(self, repository: str, pull: Pull) -> str:
        path = f"/compare/{quote(pull.base_branch)}...{pull.head}"
        return self._get(repository, path, {"per_page": 1}).read(Comparison).merge_base_commit.sha
