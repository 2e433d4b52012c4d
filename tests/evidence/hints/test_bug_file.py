import json
import random
from datetime import UTC, datetime

import pytest

from tests.support.shared import shared_file
from triage.evidence.hints.text import bug_file
from triage.evidence.hints.text.bug_file import read_examples, read_queries
from triage.evidence.hints.text.examples import BugQuery, TrainingBug
from triage.lib.errors import InputError

FILED = datetime(2024, 3, 4, 12, 30, tzinfo=UTC)
FIRST = {
    "id": 1,
    "summary": "Slow\u2028café",
    "creation_time": "2024-03-04T12:30:00Z",
    "product": "Core",
    "component": "Layout",
}
SECOND = {"id": 2, "summary": "Jank", "component": "Media", "product_from_component": "Core"}
EXAMPLES = [
    TrainingBug(1, "Slow café", FILED, "Core", "Layout"),
    TrainingBug(2, "Jank", None, None, "Media"),
]
ONE, TWO = (json.dumps(bug, ensure_ascii=False) for bug in (FIRST, SECOND))
CLEAN = f"{ONE}\n{TWO}\n"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "bugs.jsonl"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        f"\r\n{ONE}\r\n \r\n{TWO}",
        f"{ONE}\r{TWO}\r\x1a",
        f"\ufeff{ONE}\n\ufeff{TWO}\n",
        json.dumps([FIRST, SECOND], indent=2),
        json.dumps({"bugs": [FIRST, SECOND]}),
        CLEAN.replace('"id": 1', '"id": "1"').replace('"id": 2', '"id": 2.0'),
        CLEAN.replace('"Layout"', '" Layout "').replace('"id": 2', '"id": 2, "product": ""'),
    ],
)
def test_a_file_as_people_save_it(saved, content):
    assert read_examples(saved(content)) == EXAMPLES


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-04 12:30",
        "2024-03-04T13:30:00.000+01:00",
        "2024-03-04 12:30:00 UTC",
        "2024-03-04 12:30 PDT",
        "20240304T12:30:00",
        "2024/03/04 12:30",
        "Mon, 04 Mar 2024 04:30:00 -0800",
        "March 4, 2024 12:30\u202fPM",
        1709555400,
        1709555400.0,
        "1709555400000",
    ],
)
def test_spellings_of_a_date(saved, spelling):
    assert read_queries(saved(json.dumps(FIRST | {"creation_time": spelling})))[0].filed == FILED


@pytest.mark.parametrize("spelling", ["25.03.2024", "3/25/2024", "20240325", "25 Mar 2024"])
def test_a_day_that_cannot_be_the_month(saved, spelling):
    (query,) = read_queries(saved(json.dumps(FIRST | {"creation_time": spelling})))
    assert query.filed == datetime(2024, 3, 25, tzinfo=UTC)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("id", value) for value in ("x", True, 1.5, -1, 2**31, [1], None)),
        *(("summary", value) for value in (None, 5, {})),
        *(("component", value) for value in (["Layout"], "x" * 201)),
        ("product", 3),
        *(
            ("creation_time", value)
            for value in (
                "03/04/2024", "March 2024", "12:30", "soon", "2024-02-30", 5, [], True,
                "0001-01-01T00:00+05:00", "2024-03-04 12:30 +9900", "9" * 90, "1 " * 500,
            )
        ),
    ],
)  # fmt: skip
def test_a_bad_field_is_named_with_its_line(saved, field, value):
    with pytest.raises(InputError, match=f"bugs.jsonl, line 3: .*'{field}'"):
        read_examples(saved(f"{TWO}\r\n\r\n{json.dumps(FIRST | {field: value})}"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{ONE}\n{TWO[:-9]}", "line 2: this is not JSON"),
        ("id,summary\n1,Slow", "line 1: this is not JSON"),
        (f"{ONE}\n7", "line 2: a bug should be a JSON object"),
        (f"\n[{ONE}, {{}}]", "item 2 of the list on line 2: the bug has no 'id'"),
        ("[" * 200_000, "line 1: it is nested too deeply"),
        ("9" * 5000, "line 1: a number is too long"),
        ('{"id": 1, "summary": "Slow"}', "no bug has a 'component'"),
    ],
    ids=range(7),
)
def test_a_bad_file(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_examples(saved(content))


def test_a_missing_or_oversized_file(saved, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="cannot be read: No such file"):
        read_queries(tmp_path / "none")
    monkeypatch.setattr(bug_file, "MAX_FILE_MEGABYTES", 1)
    assert read_queries(saved(" " * 10**6)) == []
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_queries(saved(" " * (10**6 + 1)))


def test_a_query_ignores_the_answer(saved):
    content = json.dumps(FIRST | {"component": ["odd"], "product": 1})
    assert read_queries(saved(content)) == [BugQuery("Slow café", FILED, 1)]


def test_mutations_are_read_or_refused(saved):
    chance, outcomes = random.Random(0), set()
    for _ in range(500):
        content = bytearray(CLEAN.encode())
        for _ in range(chance.randint(1, 3)):
            content[chance.randrange(len(content))] = chance.choice(b'\0\xff"{[,:-+. 09eTZ\n')
        try:
            read_examples(saved(bytes(content)))
            outcomes.add("read")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_mozilla_s_labelled_bugs():
    bugs = read_examples(shared_file("data/labelled-components.jsonl"))
    assert (len(bugs), sum(bool(bug.product) for bug in bugs)) == (4344, 408)
