"""Reads and writes roster files, with one row for each member or for each component."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from triage.lib.errors import InputError
from triage.lib.spreadsheet import SheetRow, read_rows, write_csv
from triage.lib.text import shorten
from triage.people.accounts.models import Role
from triage.people.pool.roster.cells import (
    parse_capacity,
    parse_components,
    parse_email,
    parse_login,
    parse_name,
    parse_roles,
)
from triage.people.pool.roster.component_sheet import ComponentSheet, component_column

COLUMNS = ("name", "email", "components", "role", "capacity", "login")
MAX_MEMBERS = 5000
_SHOWN_ERRORS = 10

_HEADINGS = {column: column for column in COLUMNS} | {
    "fullname": "name",
    "mail": "email",
    "emailaddress": "email",
    "component": "components",
    "keycomponents": "components",
    "roles": "role",
    "bugzillalogin": "login",
}


@dataclass(frozen=True)
class RosterEntry:
    """One member in a roster. None means that the file lacks the column, so the value is kept."""

    name: str
    email: str
    components: tuple[str, ...] | None = None
    roles: tuple[Role, ...] | None = None
    capacity: int | None = None
    login: str | None = None
    row: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Roster:
    entries: list[RosterEntry]
    ignored_columns: list[str] = field(default_factory=list)
    # The patterns in a file by component, with or without a representative.
    key_components: list[str] = field(default_factory=list)
    # Names the encoding that was used, if it had to be guessed.
    encoding_warning: str = ""


def read_roster(
    content: bytes,
    *,
    default_capacity: int,
    members: Callable[[], Sequence[RosterEntry]] = tuple,
    encoding: str | None = None,
) -> Roster:
    """Parse the whole file, or raise one error that lists the invalid rows.

    A file by component may refer to current `members` by name, and changes only its own components.
    No other file needs them to be read.
    """
    warnings: list[str] = []
    table = read_rows(
        content, _is_header, most=MAX_MEMBERS + 1, encoding=encoding, warn=warnings.append
    )
    try:
        roster = _read_table(table, default_capacity, members)
    except InputError as error:
        # A wrongly guessed encoding may be the cause.
        raise InputError("\n".join([str(error), *warnings])) from None
    return replace(roster, encoding_warning=" ".join(warnings))


def _read_table(
    table: list[SheetRow], default_capacity: int, members: Callable[[], Sequence[RosterEntry]]
) -> Roster:
    if not table:
        raise InputError(
            f"The file has no header row; it should read {','.join(COLUMNS[:5])}, "
            "or component,representatives."
        )
    header, *rows = table
    if not rows:
        raise InputError("The file has a header but no members.")
    if len(rows) > MAX_MEMBERS:
        raise InputError(f"The file has more than the limit of {MAX_MEMBERS:,} rows.")
    if _is_by_component(header.cells):
        return _read_by_component(header, rows, members())
    _check_header(header)

    entries: dict[str, RosterEntry] = {}
    columns = list(map(_column, _headings(header)))

    def read(row: SheetRow) -> None:
        cells = dict(_with_headings(row, columns))
        entry = _read_entry(cells, default_capacity, row=row.number)
        if (first := entries.setdefault(entry.email, entry)) is not entry:
            raise ValueError(f"{entry.email} is already in row {first.row}")

    _read_each(rows, read)
    return Roster(list(entries.values()), _ignored_columns(header, _column))


def _read_by_component(
    header: SheetRow, rows: list[SheetRow], members: Sequence[RosterEntry]
) -> Roster:
    sheet = ComponentSheet({member.email: member.name for member in members})
    headings = _headings(header)
    _read_each(rows, lambda row: sheet.read(_with_headings(row, headings), row.number))
    entries = {
        member.email: RosterEntry(member.name, member.email, kept)
        for member in members
        if (kept := tuple(p for p in member.components or () if p.casefold() not in sheet.patterns))
        != member.components
    }
    present = {member.email: member.components or () for member in members}
    for email, person in sheet.people.items():
        # Keep the order of their current patterns, so that importing a file twice changes nothing.
        own = {pattern.casefold(): pattern for pattern in present.get(email, ())}
        own = {k: p for k, p in own.items() if k in person.keys or k not in sheet.patterns}
        own |= {key: sheet.patterns[key] for key in person.keys if key not in own}
        entries[email] = RosterEntry(person.name, email, tuple(own.values()), row=person.row)
    ignored = _ignored_columns(header, component_column)
    return Roster(list(entries.values()), ignored, list(sheet.patterns.values()))


def _read_each(rows: list[SheetRow], read: Callable[[SheetRow], None]) -> None:
    errors = []
    for row in rows:
        try:
            read(row)
        except ValueError as error:
            errors.append(f"Row {row.number}: {error}.")
    if len(errors) > _SHOWN_ERRORS:
        errors[_SHOWN_ERRORS:] = [f"And {len(errors) - _SHOWN_ERRORS:,} more rows."]
    if errors:
        raise InputError("\n".join(errors))


def _ignored_columns(header: SheetRow, column: Callable[[str], str]) -> list[str]:
    return [shorten(heading) for heading in header.cells if heading and not column(heading)]


def _read_entry(cells: Mapping[str, str], default_capacity: int, *, row: int) -> RosterEntry:
    """Parse a member from cells by column, or raise `ValueError`. Empty cells get defaults."""
    email, capacity = parse_email(cells["email"]), cells.get("capacity")
    return RosterEntry(
        name=parse_name(cells["name"]),
        email=email,
        components=parse_components(cells["components"]) if "components" in cells else None,
        roles=parse_roles(cells["role"] or Role.PROFILER) if "role" in cells else None,
        capacity=parse_capacity(capacity or str(default_capacity)) if "capacity" in cells else None,
        login=parse_login(cells["login"] or email) if "login" in cells else None,
        row=row,
    )


def write_roster(entries: Iterable[RosterEntry]) -> str:
    rows = (
        (
            entry.name,
            entry.email,
            "; ".join(entry.components or ()),
            "; ".join(entry.roles or ()),
            entry.capacity,
            "" if entry.login == entry.email else entry.login,
        )
        for entry in sorted(entries, key=lambda entry: entry.email)
    )
    return write_csv([COLUMNS, *rows])


def _is_header(cells: list[str]) -> bool:
    return len(set(map(_column, cells)) - {""}) >= 2 or _is_by_component(cells)


def _is_by_component(headings: list[str]) -> bool:
    columns = [column for column in map(component_column, headings) if column]
    if "component" not in columns or {"role", "capacity", "login"} & set(map(_column, headings)):
        return False
    if "name" not in columns:
        return bool({"representative", "email"} & set(columns))
    # With both names and emails it could be either layout, so the first heading decides.
    return next(filter(None, headings)).casefold() in ("product", "component")


def _check_header(header: SheetRow) -> None:
    columns = [_column(heading) for heading in header.cells]
    if missing := [column for column in ("name", "email") if column not in columns]:
        raise InputError(f"The header in row {header.number} lacks the column {missing[0]}.")
    if twice := [column for column in COLUMNS if columns.count(column) > 1]:
        raise InputError(f"Row {header.number} has the column {twice[0]} twice.")


def _column(heading: str) -> str:
    return _HEADINGS.get(re.sub(r"[\W_]", "", heading.casefold()), "")


def _headings(header: SheetRow) -> list[str]:
    """Return the header's cells, without the empty ones at its end."""
    last_heading = max(index for index, heading in enumerate(header.cells) if heading)
    return header.cells[: last_heading + 1]


def _with_headings(row: SheetRow, headings: list[str]) -> list[tuple[str, str]]:
    if any(row.cells[len(headings) :]):
        raise ValueError(
            "it has more cells than the header; put quotation marks around a cell that holds "
            "the separator"
        )
    padded = row.cells + [""] * len(headings)
    return list(zip(headings, padded, strict=False))
