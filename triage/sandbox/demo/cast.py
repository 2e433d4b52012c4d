"""The demo's people and components."""

from triage.cases.analysis.impact.weights import current_weights
from triage.people.accounts.models import Role
from triage.people.pool.roster.roster_file import RosterEntry
from triage.sandbox.bugzilla import BugzillaSite
from triage.sandbox.bugzilla.model import DEFAULT_GROUPS

BOT = "perf-triage@example.org"
REPORTER = "riley.reporter@example.org"
ENGINEER = "eden.engineer@example.org"

PROFILER = RosterEntry("Pat Profiler", "pat.profiler@example.org", ("Core::Layout*",))
TRIAGER = RosterEntry("Tess Triager", "tess.triager@example.org", roles=(Role.TRIAGER,))
ADMIN = RosterEntry("Cory Coordinator", "cory.coordinator@example.org", roles=(Role.ADMIN,))
TRAVELLER = RosterEntry("Gem Graphics", "gem.graphics@example.org", ("Core::Graphics*",))
NEWCOMER = RosterEntry("Nico Newcomer", "nico.newcomer@example.org", capacity=1)
ROSTER = [
    PROFILER,
    TRAVELLER,
    RosterEntry("Jo JavaScript", "jo.javascript@example.org", ("Core::JavaScript*",)),
    NEWCOMER,
    TRIAGER,
    ADMIN,
]
KEY_COMPONENTS = ["Core::DOM*", "Core::Graphics*", "Core::JavaScript*", "Core::Layout*"]

_COMPONENTS = {
    "Core": (
        "DOM: Core & HTML",
        "Graphics",
        "Graphics: Canvas2D",
        "JavaScript Engine",
        "JavaScript: GC",
        "Layout",
        "Layout: Block and Inline",
        "Layout: Flexbox",
        "Layout: Tables",
        "Networking",
        "Performance",
    ),
    "Firefox": ("Address Bar", "General", "Session Restore", "Untriaged"),
}


def populate_site(site: BugzillaSite) -> None:
    for entry in ROSTER:
        site.add_user(entry.email, entry.name)
    site.add_user(BOT, "Perf Triage", groups=(*DEFAULT_GROUPS, "perf-triage-team"))
    site.add_user(REPORTER, "Riley Reporter")
    site.add_user(ENGINEER, "Eden Engineer")
    for keyword in sorted({option.keyword for option in current_weights().options} - {""}):
        site.add_keyword(keyword)
    for product, components in _COMPONENTS.items():
        for component in components:
            site.add_component(product, component)
