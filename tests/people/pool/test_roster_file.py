import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.lib.errors import InputError
from triage.people.accounts.models import Role
from triage.people.pool.roster.roster_file import RosterEntry, read_roster, write_roster

HEADER = "name,email,components,role,capacity\n"
CLEAN = (
    HEADER + 'Zoë,zoe@example.org,"Core::Layout: Images, Video; Core::Graphics",,3\n'
    "Tess,tess@example.org,,triager; admin,\n"
)
EXPECTED = [
    RosterEntry(
        "Zoë",
        "zoe@example.org",
        ("Core::Layout: Images, Video", "Core::Graphics"),
        (Role.PROFILER,),
        3,
    ),
    RosterEntry("Tess", "tess@example.org", (), (Role.TRIAGER, Role.ADMIN), 2),
]
WITH_SEMICOLONS = (
    'name;email;components;role;capacity\nZoë;zoe@example.org;"Core::Layout: Images, Video; '
    'Core::Graphics";;3,0\nTess;tess@example.org;;"triager; admin";\n'
)


def read(content):
    return read_roster(
        content.encode() if isinstance(content, str) else content, default_capacity=2
    )


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("ë", "e\u0308"),
        "Pool, spring\n\n" + CLEAN.replace("\nTess", "\n,,,,\n\nTess") + "\n\n",
        CLEAN.replace(HEADER, " Name , E-mail,Components,ROLES,Capacity,\n"),
        CLEAN.replace("zoe@example.org", "Zoë <Zoe@Example.org>"),
        CLEAN.replace("triager; admin", "Coordinator;Triager"),
        CLEAN.replace("Video; ", "Video\n"),
        WITH_SEMICOLONS,
        "sep=;\r\n" + WITH_SEMICOLONS,
        WITH_SEMICOLONS.replace("; ", "\0").replace(";", "\t").replace("\0", "; "),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(content):
    assert read(content).entries == EXPECTED


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,nope,,,", "Row 2: 'nope' is not a valid email."),
        (",a@example.org,,,", "Row 2: the name is empty."),
        ("A,a@example.org,,boss,", "Row 2: 'boss' is not a role; use profiler, triager or admin."),
        ("A,a@example.org,,,1001", "Row 2: the capacity '1001' is not a whole number from 0 to"),
        ("A,a@example.org,,,-1", "Row 2: the capacity '-1'"),
        ("A,a@example.org,,,1.5", "Row 2: the capacity '1.5'"),
        ("A,a@example.org,,,1.000", "could mean 1 or 1000"),
        ('A,a@example.org,"Core::A, Core::B",,', "separate several with ;"),
        ("A,a@example.org,Core::A,Core::B,,2", "Row 2: it has more cells than the header"),
        ("A,a@example.org,,,\nB,A@example.org,,,", "Row 3: a@example.org is already in row 2."),
        ('A,a@example.org,"Core::A\nCore::B",,\n\nB,,,,', "Row 4: the email is empty."),
        ('A,a@example.org,"Core::A,,\nB,b@example.org,,,', "Row 2 opens a quotation mark"),
        ("A" * 201 + ",a@example.org,,,", "Row 2: the name is longer than 200"),
        ("", "a header but no members"),
    ],
)
def test_an_error_names_its_row_as_a_spreadsheet_counts(rows, message):
    with pytest.raises(InputError) as refusal:
        read(HEADER + rows)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no header row"),
        (b"Alice,alice@example.org\n", "no header row"),
        (b"name,email,email\nA,a@example.org,b@example.org", "the column email twice"),
        (b"email,role\na@example.org,admin", "lacks the column name"),
        (b"name,email\n\x1b[31mA,a@example.org", "holds a control"),
        (b"PK\x03\x04...", "save it as CSV"),
        (b"\x00\x01\x00", "not text"),
        (b"\x00\x81\x00", "not text"),
        (b"x" * 5_000_001, "limit of 5 MB"),
    ],
    ids=range(9),
)
def test_a_file_that_is_no_roster_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_every_faulty_row_is_named_at_once():
    with pytest.raises(InputError, match=r"Row 2: .*\nRow 4: "):
        read(HEADER + "A,x\nB,b@example.org\nC,y")


def test_an_unknown_column_is_reported():
    assert read("name,email,compnents\nA,a@localhost,Core::A").ignored_columns == ["compnents"]


@given(st.text("=+-@'\",;aé", min_size=1, max_size=6))
def test_an_export_holds_no_formula_and_reads_back_the_same(name):
    entry = RosterEntry(name, "a@example.org", ("Core::A",), (Role.ADMIN,), 0, "ally")
    exported = write_roster([entry])
    assert list(csv.reader(exported.splitlines()))[1][0][0] not in "=+-@"
    assert read(exported).entries == [entry]
