"""The `triage` command: the list of all commands. Each is imported only when it is called."""

import click

from triage.lib.commands import APP_FACTORY, CommandGroup, config_option
from triage.toolkit import cli as toolkit

_COMMANDS = {
    "demo": "sandbox.commands:demo",
    "sandbox": "sandbox.commands:sandbox",
    "init": "operations.setup_commands:init",
    "check": "operations.setup_commands:check",
    "serve": "serve:serve",
    "worker": "serve:worker",
    "status": "operations.commands:status",
    "pause": "operations.commands:pause",
    "resume": "operations.commands:resume",
    "sync": "cases.sync.commands:sync",
    "pool": "cases.workload.pool.commands:pool",
    "user": "people.accounts.commands:user",
    "token": "people.accounts.commands:token",
    "queue": "cases.commands:queue",
    "analyze": "cases.analysis.commands:analyze",
    "approve": "cases.review.commands:approve",
    "send-back": "cases.review.commands:send_back",
    "reconsider": "cases.review.commands:reconsider",
    "lingering": "cases.lingering.commands:lingering",
    "reassign": "cases.workload.reassign:reassign_command",
    "writes": "cases.sync.commands:writes",
    "digest": "notifications.digests.commands:digest",
    "insights": "insights.commands:insights",
    "suggest": "evidence.hints.suggest_command:suggest",
    "read-profiles": "evidence.hints.commands:read_profiles",
    "hints": "evidence.hints.commands:hints",
    "project": "benchmarks.projects.commands:project",
    "system": "benchmarks.projects.commands:system",
    "alerts": "benchmarks.alerts.commands:alerts",
    "pulls": "pulls.commands:pulls",
    "backup": "operations.backups.commands:backup",
    "restore": "operations.backups.commands:restore",
    "db": "operations.backups.commands:db_group",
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
