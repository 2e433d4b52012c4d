"""The `triage` command: the list of all commands. Each is imported only when it is called."""

import click

from triage.lib.commands import APP_FACTORY, CommandGroup, config_option
from triage.toolkit import cli as toolkit

_COMMANDS = {
    "demo": "triage.sandbox.commands:demo",
    "sandbox": "triage.sandbox.commands:sandbox",
    "init": "triage.operations.setup_commands:init",
    "check": "triage.operations.setup_commands:check",
    "serve": "triage.serve:serve",
    "worker": "triage.serve:worker",
    "status": "triage.operations.commands:status",
    "pause": "triage.operations.commands:pause",
    "resume": "triage.operations.commands:resume",
    "sync": "triage.cases.sync.commands:sync",
    "pool": "triage.cases.workload.pool_admin.commands:pool",
    "user": "triage.people.accounts.commands:user",
    "token": "triage.people.accounts.commands:token",
    "queue": "triage.cases.commands:queue",
    "analyze": "triage.cases.analysis.commands:analyze",
    "approve": "triage.cases.review.commands:approve",
    "send-back": "triage.cases.review.commands:send_back",
    "reconsider": "triage.cases.review.commands:reconsider",
    "lingering": "triage.cases.lingering.commands:lingering",
    "reassign": "triage.cases.workload.reassign:reassign_command",
    "writes": "triage.cases.sync.commands:writes",
    "digest": "triage.notifications.digests.commands:digest",
    "insights": "triage.insights.commands:insights",
    "suggest": "triage.evidence.hints.suggest_command:suggest",
    "read-profiles": "triage.evidence.hints.commands:read_profiles",
    "hints": "triage.evidence.hints.commands:hints",
    "project": "triage.benchmarks.projects.commands:project",
    "system": "triage.benchmarks.projects.commands:system",
    "alerts": "triage.benchmarks.alerts.commands:alerts",
    "pulls": "triage.pulls.commands:pulls",
    "backup": "triage.operations.backups.commands:backup",
    "restore": "triage.operations.backups.commands:restore",
    "db": "triage.operations.backups.commands:db_group",
    **toolkit.COMMANDS,
}


class _ServiceCommands(CommandGroup):
    def describe_error(self, error: Exception) -> str:
        from sqlalchemy.exc import DBAPIError

        from triage.core.db import describe_database_error

        if not isinstance(error, DBAPIError):
            raise error
        return describe_database_error(error)


@click.group(cls=_ServiceCommands, lazy=_COMMANDS, context_settings=toolkit.CONTEXT_SETTINGS)
@config_option
@click.version_option(package_name="perf-triage")
def main() -> None:
    """Hands Bugzilla's performance bugs to a rotating pool of profilers.

    Exit status: 0 done, 1 the work failed, 2 bad call or input.
    """
    click.get_current_context().meta[APP_FACTORY] = "triage.app:load_app"
