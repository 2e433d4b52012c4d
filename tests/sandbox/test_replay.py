"""Replays exchanges that were recorded from a real Bugzilla 5.2."""

import json
from datetime import datetime
from typing import Any

import pytest

from tests.sandbox.rig import Rig
from tests.support.shared import ROOT
from triage.sandbox.bugzilla import BugzillaSite

RECORDING = ROOT.parent / "shared" / "bugzilla" / "exchanges.jsonl"
WRITER = ("editbugs", "canconfirm")
ACCOUNTS = [
    ("admin", "", ["admin"]),
    ("triagebot", "", WRITER),
    ("alice", "Alice Profiler", WRITER),
    ("bob", "", WRITER),
    ("carol", "", [*WRITER, "core-security"]),
    ("reporter", "Rita Reporter", []),
    ("outsider", "", []),
    ("gone", "Gone Away", []),
    ("nobody", "Nobody", []),
    ("layout-owner", "", []),
]
COMPONENTS = {
    "TestProduct": ["TestComponent"],
    "Core": ["Performance", "Layout", "DOM: Core & HTML", "JavaScript Engine"],
    "Firefox": ["General", "Untriaged"],
}


def furnish_like_the_recorded_site(site: BugzillaSite) -> None:
    for name, real_name, groups in ACCOUNTS:
        site.add_user(f"{name}@example.org", real_name, groups=groups, disabled=name == "gone")
    for product, components in COMPONENTS.items():
        for component in components:
            site.add_component(product, component, default_assignee="nobody@example.org")
        site.add_version(product, f"{product} 57")
        site.add_version(product, "Trunk")
        site.add_milestone(product, f"{product}-m57")
    site.add_component(
        "Core",
        "Layout",
        default_assignee="layout-owner@example.org",
        default_cc=["bob@example.org"],
    )


def comparable(value: Any, name: str = "") -> Any:
    """Leave out wording, tokens, and the orders that the real server leaves to chance."""
    if isinstance(value, dict):
        return {key: comparable(item, key) for key, item in value.items()}
    if isinstance(value, list):
        items = [comparable(item) for item in value]
        if name in ("users", "changes"):
            items.sort(key=lambda item: json.dumps(item, sort_keys=True))
        return items
    return "..." if name in ("message", "update_token") else value


def recorded_time(exchange: dict[str, Any]) -> datetime | None:
    reply = exchange["response"]
    if exchange["method"] == "PUT" and "bugs" in reply:
        return datetime.fromisoformat(reply["bugs"][0]["last_change_time"])
    return datetime.fromisoformat(reply["db_time"]) if "db_time" in reply else None


def with_key(values: dict[str, Any], user: str | None) -> dict[str, Any]:
    key = f"sandbox-{user or 'triagebot@example.org'}"
    return {name: key if value == "KEY" else value for name, value in values.items()}


@pytest.mark.skipif(not RECORDING.exists(), reason="the recording is not beside the repository")
def test_answers_as_the_real_server_did() -> None:
    exchanges = [json.loads(line) for line in RECORDING.read_text("utf-8").splitlines()]
    assert len(exchanges) == 80

    with Rig.running() as rig:
        furnish_like_the_recorded_site(rig.site)
        for number, exchange in enumerate(exchanges, start=1):
            if time := recorded_time(exchange):
                rig.time = time
            elif exchange["status"] == 201:
                rig.tick()
            response = rig.send(
                exchange["method"],
                exchange["path"],
                params=with_key(exchange["query"], exchange["user"]),
                headers=with_key(exchange.get("headers", {}), exchange["user"]),
                json=exchange["body"],
            )
            ours = response.status_code, comparable(response.json())
            theirs = exchange["status"], comparable(exchange["response"])
            assert ours == theirs, f"exchange {number}: {exchange['name']}"
