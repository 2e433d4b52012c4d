import io
import zipfile

import openpyxl
import pytest

from tests.support.team import ALICE, BOB
from triage.lib.errors import InputError
from triage.people.pool.coverage import key_patterns
from triage.people.pool.roster.actions import current_roster
from triage.people.pool.roster.imports import apply_roster_file, file_warnings, read_roster_file
from triage.people.pool.roster.roster_file import RosterEntry, read_roster

MEMBERS = [
    RosterEntry("Alice", ALICE, ("Core::DOM", "Core::Graphics")),
    RosterEntry("Bob", BOB, ()),
]
BY_COMPONENT = (
    "component,representatives\n"
    "Core::Layout,Alice; Zoë <zoe@example.org>\n"
    "Core::Graphics,bob@example.org\n"
    "Core::Networking,\n"
)


def read(content):
    content = content.encode() if isinstance(content, str) else content
    return read_roster(content, default_capacity=2, members=lambda: MEMBERS)


def workbook(*sheets):
    book, output = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(output)
    return output.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        BY_COMPONENT,
        BY_COMPONENT.replace(",", "\t").replace(";", ","),
        BY_COMPONENT.replace("Networking,", "Networking,TBD"),
        BY_COMPONENT.replace("Alice; ", "alice\n,"),
        BY_COMPONENT.replace("<zoe@example.org>", "(Zoe@example.org)"),
        "Product,Component,Rep 1,Rep 2\nCore,Layout,Alice,Zoë <zoe@example.org>\n"
        ",Graphics,Bob,\n,Networking,-,-\n",
        "Component,Name,E-mail\nCore::Layout,Alice,\nCore::Layout,Zoë,zoe@example.org\n"
        "Core::Graphics,,bob@example.org\nCore::Networking,,\n",
        workbook([line.split(",") for line in BY_COMPONENT.splitlines()]),
    ],
    ids=range(8),
)
def test_a_file_by_component_sets_the_representatives_of_its_components_alone(content):
    roster = read(content)
    assert roster.key_components == ["Core::Layout", "Core::Graphics", "Core::Networking"]
    assert {entry.email: (entry.name, entry.components) for entry in roster.entries} == {
        ALICE: ("Alice", ("Core::DOM", "Core::Layout")),
        BOB: ("Bob", ("Core::Graphics",)),
        "zoe@example.org": ("Zoë", ("Core::Layout",)),
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("component,reps\nCore::A,Bob\n\nCore::B,Zoë", "Row 4: 'Zoë' is not a member's name"),
        ("component,reps\n,Bob", "Row 2: the component is empty"),
        ("component,reps\nCore::A,a@@x", "Row 2: 'a@@x' is not a valid email"),
        ("component,name,email\nCore::A,Bob,\n,Alice,", "Row 3: the component is empty"),
        ("component,name,email\nCore::A,Al; Bo,al@x.org", "Row 2: its names and emails differ"),
    ],
)
def test_an_error_in_a_file_by_component_names_its_row(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_component_without_a_representative_is_key_and_a_second_import_changes_nothing(team):
    changes = apply_roster_file(read_roster_file(BY_COMPONENT.encode()))
    assert (changes[-1].name, changes[-1].details) == ("Core::Networking", "key component")
    assert key_patterns() == ["Core::Graphics", "Core::Layout", "Core::Networking"]
    assert apply_roster_file(read_roster_file(BY_COMPONENT.encode())) == []


def test_a_footnote_that_reads_as_a_component_is_warned_about(team):
    warnings = file_warnings(read_roster_file(f"{BY_COMPONENT}Ask Cory first".encode()))
    assert "No component in Bugzilla matches Ask Cory first." in warnings


def test_a_file_by_component_cannot_deactivate_the_triagers(team):
    before = current_roster()
    result = team.run("pool", "import", "--replace", "-", stdin=BY_COMPONENT)
    assert (result.exit_code, current_roster()) == (2, before)


def test_a_workbook_may_have_a_cover_sheet_titles_numbers_and_notes():
    table = [["Spring"], [], [None, "Name", "Email", "Capacity"], [None, "Al", ALICE, 3.0, "new"]]
    (entry,) = read(workbook([["Read me"]], table)).entries
    assert (entry, entry.row) == (RosterEntry("Al", ALICE, capacity=3), 4)


def test_a_formula_that_was_never_calculated_is_not_taken_for_an_empty_cell():
    with pytest.raises(InputError, match="Row 2 has a formula without a result"):
        read(workbook([["name", "email", "capacity"], ["Al", ALICE, "=1+2"]]))


def test_a_workbook_that_unpacks_to_much_is_refused_unread():
    content = io.BytesIO(workbook([["name", "email"], ["Al", ALICE]]))
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings2.xml", b" " * 20_000_000)
    with pytest.raises(InputError, match="20 MB unpacked"):
        read(content.getvalue())


def test_a_workbook_with_a_part_that_would_be_unpacked_whole_is_refused():
    content = io.BytesIO(workbook([["name", "email"], ["Al", ALICE]]))
    with zipfile.ZipFile(content, "a", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("xl/extra.xml", b" ")
    with pytest.raises(InputError, match="unusual method"):
        read(content.getvalue())


def test_a_workbook_with_more_text_than_any_roster_is_refused():
    with pytest.raises(InputError, match="5,000,000 characters"):
        read(workbook([["name", "email"], *[["x" * 30_000]] * 200]))
