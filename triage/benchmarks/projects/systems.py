"""Manages a project's systems and their upload tokens, of which only hashes are stored."""

import secrets

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from triage.benchmarks.history.validation import key_of, validate_name
from triage.benchmarks.models import Project, System
from triage.benchmarks.projects.actions import add_project, find_project, require_project
from triage.core.db import db, transaction
from triage.lib.errors import InputError
from triage.lib.text import shorten
from triage.people.accounts.tokens import hash_token

MAX_SYSTEMS = 200

_TOKEN_PREFIX = "triagesystem_"  # noqa: S105
_BY_TOKEN = sa.select(System).where(System.token_hash == sa.bindparam("hash"))


def find_system(project: Project, name: str) -> System | None:
    return db.session.scalar(sa.select(System).filter_by(project_id=project.id, key=key_of(name)))


def require_system(project: Project, name: str) -> System:
    if system := find_system(project, name):
        return system
    raise InputError(f"{project.name} has no system {shorten(name)!r}.", field="system")


def silent_systems() -> list[System]:
    query = sa.select(System).options(joinedload(System.project)).order_by(System.reported_at)
    return [system for system in db.session.scalars(query) if system.is_silent]


def add_system(project: Project, name: str) -> System:
    """Add a system to the project. Call it in a transaction."""
    name = validate_name(name, "system")
    if find_system(project, name):
        raise InputError(f"{project.name} has a system {name} already.", field="system")
    if len(project.systems) >= MAX_SYSTEMS:
        raise InputError(f"A project may have {MAX_SYSTEMS} systems; remove one first.")
    db.session.add(system := System(project=project, name=name, key=key_of(name)))
    db.session.flush()
    return system


def register_system(project_name: str, name: str) -> str:
    """Add a system, and its project if that is new. Return its token."""
    with transaction():
        add_system(find_project(project_name) or add_project(project_name), name)
        return renew_token(project_name, name)


def renew_token(project_name: str, name: str) -> str:
    """Replace the system's token and return it; it is shown only once. Ends a retirement."""
    token = _TOKEN_PREFIX + secrets.token_urlsafe(32)
    with transaction():
        system = require_system(require_project(project_name), name)
        system.token_hash, system.is_retired = hash_token(token), False
    return token


def retire_system(project_name: str, name: str) -> None:
    with transaction():
        system = require_system(require_project(project_name), name)
        system.token_hash, system.is_retired = None, True


def system_for_token(token: str) -> System | None:
    if not (token.startswith(_TOKEN_PREFIX) and token.isascii()):
        return None
    return db.session.scalar(_BY_TOKEN, {"hash": hash_token(token)})
