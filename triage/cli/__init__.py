"""The `triage` command. A command parses, calls one action and shows the result."""

import click

from triage.lib.commands import CommandGroup, config_option


@click.group(
    cls=CommandGroup,
    places={
        "demo": "demo:demo",
        "sandbox": "demo:sandbox",
        "init": "setup:init",
        "check": "setup:check",
        "serve": "serve:serve",
        "worker": "serve:worker",
        "status": "status:status",
        "pause": "status:pause",
        "resume": "status:resume",
        "sync": "sync:sync",
        "pool": "pool:pool",
        "user": "user:user",
        "token": "token:token",
        "queue": "cases:queue",
        "analyze": "cases:analyze",
        "approve": "cases:approve",
        "send-back": "cases:send_back",
        "reconsider": "cases:reconsider",
        "lingering": "lingering:lingering",
        "reassign": "cases:reassign",
        "writes": "writes:writes",
        "digest": "digest:digest",
        "insights": "insights:insights",
        "profile": "profile:profile",
        "suggest": "suggest:suggest",
        "read-profiles": "hints:read_profiles",
        "hints": "hints:hints",
        "report": "report:report",
        "compare": "compare:compare",
        "project": "projects:project",
        "system": "projects:system",
        "alerts": "alerts:alerts",
        "pulls": "pulls:pulls",
        "codediff": "codediff:codediff",
        "investigate": "investigate:investigate",
        "backup": "database:backup",
        "restore": "database:restore",
        "db": "database:db_group",
    },
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@config_option
@click.version_option(package_name="perf-triage")
def main() -> None:
    """Hands Bugzilla's performance bugs to a rotating pool of profilers.

    Exit status: 0 done, 1 the work failed, 2 bad call or input.
    """
