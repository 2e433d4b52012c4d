"""Chooses the branch on which a run is dispatched.

The job can write to that branch's Actions cache, which the branch's other workflows restore, and
every branch restores the default one's. So untrusted code runs only on a dedicated branch.
"""

from triage.trackers.forges.interface import Forge, ForgeRejectedError
from triage.trackers.forges.settings import RepositorySettings


def branch_for(forge: Forge, settings: RepositorySettings, number: int) -> str:
    """Return the branch. If none is safe, raise `ForgeRejectedError` with what to set up."""
    pull, branch = forge.pull(settings.name, number), settings.branch_for_strangers
    # Others may push to a fork, and Gitea lets strangers send a pull request without one.
    if not pull.is_from_fork and forge.may_write(settings.name, pull.author):
        return settings.workflow_branch or pull.base_branch
    if branch in (pull.base_branch, forge.default_branch(settings.name)):
        fault = f"and {branch} is not one"
    elif not forge.has_workflow(settings.name, settings.workflow, branch):
        fault = f"and there is no branch {branch} with {settings.workflow}"
    else:
        return branch
    raise ForgeRejectedError(
        f"Code from a fork or an outsider runs only on a branch kept for that, {fault}. "
        "An admin of Perf Triage finds the steps with triage check."
    )
