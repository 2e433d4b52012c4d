"""The values that a site's fields accept, on stock Bugzilla, Mozilla's and Red Hat's."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from triage.sandbox.bugzilla.errors import missing_value, unknown_name
from triage.sandbox.bugzilla.model import NEEDINFO, SECURITY_GROUP, UNSET

#: Select fields that accept any of their values, with no workflow rules.
PLAIN_SELECTS = ("priority", "severity", "op_sys", "platform")
EVERY_PRODUCT = "*"
OPEN_STATUSES = ("UNCONFIRMED", "CONFIRMED", "IN_PROGRESS", "NEW", "ASSIGNED", "REOPENED")
CLOSED_STATUSES = ("RESOLVED", "VERIFIED", "CLOSED")

#: The database's names for fields, which charts and `/rest/field` use instead of the REST ones.
COLUMN_NAMES = {
    "id": "bug_id",
    "summary": "short_desc",
    "status": "bug_status",
    "severity": "bug_severity",
    "type": "bug_type",
    "platform": "rep_platform",
    "whiteboard": "status_whiteboard",
    "url": "bug_file_loc",
    "creator": "reporter",
    "creation_time": "creation_ts",
    "last_change_time": "delta_ts",
    "blocks": "blocked",
    "depends_on": "dependson",
    "groups": "bug_group",
    "is_confirmed": "everconfirmed",
}
REST_NAMES = {column: name for name, column in COLUMN_NAMES.items()}

_RESOLUTIONS = ("", "FIXED", "INVALID", "WONTFIX", "DUPLICATE", "WORKSFORME")
_EVERYWHERE = {
    "keywords": ("perf",),
    "groups": (SECURITY_GROUP,),
    "cf_performance_impact": (UNSET, "?", "high", "medium", "low", "none", "pending-needinfo"),
}
_STOCK = {
    "status": ("UNCONFIRMED", "CONFIRMED", "IN_PROGRESS", "RESOLVED", "VERIFIED"),
    "resolution": _RESOLUTIONS,
    "priority": ("Highest", "High", "Normal", "Low", "Lowest", UNSET),
    "severity": ("blocker", "critical", "major", "normal", "minor", "trivial", "enhancement"),
    "op_sys": ("All", "Windows", "Mac OS", "Linux", "Other"),
    "platform": ("All", "PC", "Macintosh", "Other"),
}
_MOZILLA = {
    "status": ("UNCONFIRMED", "NEW", "ASSIGNED", "REOPENED", "RESOLVED", "VERIFIED"),
    "resolution": (*_RESOLUTIONS, "INCOMPLETE", "INACTIVE", "MOVED"),
    "priority": ("--", "P1", "P2", "P3", "P4", "P5"),
    "severity": ("--", "S1", "S2", "S3", "S4", "N/A"),
    "op_sys": ("Unspecified", "All", "Windows", "macOS", "Linux", "Android", "Other"),
    "platform": ("Unspecified", "All", "x86", "x86_64", "ARM64", "Other"),
    "type": ("defect", "enhancement", "task"),
}
_RED_HAT = {
    "status": ("NEW", "ASSIGNED", "POST", "MODIFIED", "ON_QA", "VERIFIED", "CLOSED"),
    "resolution": ("", "NOTABUG", "WONTFIX", "WORKSFORME", "ERRATA", "DUPLICATE"),
    "priority": ("unspecified", "urgent", "high", "medium", "low"),
    "severity": ("unspecified", "urgent", "high", "medium", "low"),
    "op_sys": ("Unspecified", "All", "Linux", "Windows", "Other"),
    "platform": ("Unspecified", "All", "x86_64", "aarch64", "Other"),
}


@dataclass(slots=True)
class Vocabulary:
    #: The legal values by field. A custom field that is not here takes free text.
    choices: dict[str, list[str]]
    confirmed_status: str
    default_priority: str
    default_severity: str
    closed_statuses: set[str] = field(default_factory=lambda: set(CLOSED_STATUSES))
    custom_fields: list[str] = field(default_factory=lambda: ["cf_performance_impact"])
    #: The group that alone may set a custom field to anything but `?`, by field.
    setters: dict[str, str] = field(default_factory=dict)
    #: The custom fields that are Mozilla's tracking flags, with the products that have them.
    tracking_flags: dict[str, list[str]] = field(default_factory=dict)
    flag_types: list[str] = field(default_factory=lambda: [NEEDINFO])

    @classmethod
    def installed(cls, *, mozilla: bool, red_hat: bool = False) -> Self:
        values = _EVERYWHERE | (_MOZILLA if mozilla else _RED_HAT if red_hat else _STOCK)
        choices = {name: list(legal) for name, legal in values.items()}
        if mozilla:
            everywhere = {"cf_performance_impact": [EVERY_PRODUCT]}
            return cls(choices, "NEW", "--", "--", tracking_flags=everywhere)
        if red_hat:
            return cls(choices, "NEW", "unspecified", "unspecified", closed_statuses={"CLOSED"})
        return cls(choices, "CONFIRMED", default_priority=UNSET, default_severity="enhancement")

    def check(self, name: str, value: str) -> str:
        """Return the site's own spelling of a legal value."""
        if not value.strip() and "" not in self.choices[name]:
            raise missing_value(name)
        return choose(self.choices[name], value, name)

    def learn(self, name: str, value: str) -> str:
        return learn(self.choices.setdefault(name, []), value)

    def has_field(self, product: str, custom_field: str) -> bool:
        return bool({product, EVERY_PRODUCT} & {*self.tracking_flags.get(custom_field, [product])})

    def blank(self, custom_field: str) -> str:
        return UNSET if custom_field in self.choices else ""

    def flag_type_id(self, name: str) -> int:
        return self.flag_types.index(name) + 1


def find_spelling(legal: Iterable[str], value: str) -> str | None:
    wanted = value.strip().lower()
    return next((name for name in legal if name.lower() == wanted), None)


def choose(legal: Iterable[str], value: str, kind: str, where: str = "") -> str:
    found = find_spelling(legal, value)
    if found is None:
        raise unknown_name(kind, value, where)
    return found


def learn(legal: list[str], value: str) -> str:
    """Make `value` legal if it is not, and return its spelling in the list."""
    found = find_spelling(legal, value)
    if found is None:
        found = value.strip()
        legal.append(found)
    return found
