import json
from pathlib import Path

import pytest

from tests.support.shared import ROOT
from triage.lib.errors import InputError
from triage.sandbox.bugzilla import BugzillaSite, bugfile, read_bugs

BUGS = [{"id": 4, "summary": "Träge\u2028Seite"}, {"id": 9, "keywords": ["perf"]}]
LINES = "\n".join(json.dumps(bug, ensure_ascii=False) for bug in BUGS)
SAMPLES = ROOT.parent / "shared" / "data"


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "bugs.jsonl"


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(LINES.encode(), id="lines"),
        pytest.param(LINES.encode("utf-8-sig"), id="byte order mark"),
        pytest.param(LINES.encode("utf-16"), id="UTF-16"),
        pytest.param(LINES.replace("\n", "\r\n \r\n").encode(), id="CRLF and blank lines"),
        pytest.param(LINES.replace("}", ', "cc": null}').encode(), id="nulls"),
        pytest.param(json.dumps(BUGS, indent=2).encode(), id="array"),
        pytest.param(json.dumps({"bugs": BUGS, "faults": []}).encode(), id="reply"),
    ],
)
def test_every_usual_form_reads_the_same(path: Path, content: bytes) -> None:
    path.write_bytes(content)
    assert read_bugs(path) == BUGS


def test_a_bug_without_an_id_does_not_take_a_later_one(path: Path) -> None:
    path.write_text('{"summary": "a"}\n{"id": 1}')
    assert [bug["id"] for bug in read_bugs(path)] == [2, 1]


@pytest.mark.parametrize(
    ("second_line", "cause"),
    [
        (b'{"id": 2', "line 2: this is not JSON"),
        (b'{"id": 1}', "line 2 repeats bug 1, which is at line 1"),
        (b'{"id": "two"}', "line 2 has a bad 'id'"),
        (b'{"id": true}', "line 2 has a bad 'id'"),
        (b'{"id": 0}', "line 2 has a bad 'id'"),
        (b'{"keywords": "perf"}', "line 2 has a bad 'keywords': it should be a list"),
        (b'{"comments": [{"text": 5}]}', "line 2 has a bad 'comments.0.text': it should be text"),
        (b'{"creation_time": "01/02/2024"}', "line 2 has a bad 'creation_time'"),
        (b'{"status": "NEW", "resolution": "FIXED"}', "NEW cannot have a resolution"),
        (b'{"colour": "red"}', "line 2 has none of a bug's fields"),
        (b'{"error": true, "code": 306}', "line 2 is an error reply"),
        (b"[5]", "item 1 of the list on line 2 is not a usable bug"),
        (b'{"summary": "\\ud800"}', "line 2 holds half of a Unicode surrogate pair"),
        (b"\0\0", "the file is binary"),
        (b"9" * 5000, "line 2: a number is too long"),
        (b'{"cf_x": ' + b"[" * 40 + b"]" * 40 + b"}", "line 2 is nested"),
        (b"[" * 100_000, "line 2: it is nested too deeply"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_fault_is_one_line_that_says_where_and_why(
    path: Path, second_line: bytes, cause: str
) -> None:
    path.write_bytes(b'{"id": 1}\n' + second_line)
    with pytest.raises(InputError) as refused:
        read_bugs(path)
    assert cause in str(refused.value)
    assert "\n" not in str(refused.value)


def test_a_missing_file_is_named(path: Path) -> None:
    with pytest.raises(InputError, match=r"bugs\.jsonl cannot be read"):
        read_bugs(path)


def test_a_file_over_the_limit_is_refused(path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(bugfile, "MAX_FILE_MEGABYTES", 1)
    path.write_bytes(b" " * 1_000_001)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_bugs(path)


@pytest.mark.skipif(not SAMPLES.exists(), reason="the samples are not beside the repository")
@pytest.mark.parametrize("name", ["bugs.jsonl", "rated-bugs.jsonl"])
def test_real_bugs_load_unchanged(name: str) -> None:
    site, bugs = BugzillaSite(), read_bugs(SAMPLES / name)
    assert bugs
    for bug in bugs:
        stored = site.bug(site.add_bug(**bug))
        for field in ("id", "summary", "status", "component", "last_change_time"):
            assert stored[field] == bug[field]
