import json

import pytest
from click.testing import CliRunner

from triage.cli import main
from triage.toolkit.reports.detection import series_file

SERIES = [
    {"name": "[b]démarrage\x1b[2J", "values": [100] * 20 + [110] * 20, "unit": "ms"},
    {"name": "flat", "values": [5] * 40},
    {"name": "leaks", "values": [0] * 20 + [3] * 7},
    {"name": "size", "values": [1000] * 20 + [990] * 20},
]
CLEAN = "".join(json.dumps(series, ensure_ascii=False) + "\n" for series in SERIES)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, *options):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "series").write_bytes(data)
        return CliRunner().invoke(main, ["report", "changes", "series", *options])

    return run


def points(result):
    assert (result.exit_code, result.stderr) == (0, "")
    return [answer["change_points"] for answer in json.loads(result.stdout)]


def test_json_has_every_series_in_order(run):
    result = run(CLEAN, "--json")
    assert points(result) == [[20], [], [20], []]
    answers = json.loads(result.stdout)
    assert [answer["name"] for answer in answers] == [series["name"] for series in SERIES]
    assert answers[0]["changes"] == [
        {"index": 20, "before": 100, "after": 110, "size": 0.1, "confident": True}
    ]
    assert answers[2]["changes"][0]["size"] is None


def test_the_table_shows_names_as_text(run):
    heading, _rule, *rows = run(CLEAN).stdout.splitlines()
    assert heading.split() == ["Index", "Before", "After", "Change", "Confident", "Series"]
    assert [" ".join(row.split()) for row in rows] == [
        "20 100 110 +10% yes [b]démarrage\ufffd[2J",
        "20 0 3 from 0 no leaks",
    ]


@pytest.mark.parametrize(
    ("size", "expected"),
    [("0.5%", [[20], [], [20], [20]]), ("0", [[20], [], [20], [20]]), ("11 %", [[], [], [20], []])],
)
def test_the_minimum_size(run, size, expected):
    assert points(run(CLEAN, "--json", "--min-size", size)) == expected


@pytest.mark.parametrize("size", ["0.05", "5", "-1%", "nan%", "1001%", "1,5%", ""])
def test_a_minimum_size_that_is_unclear_is_refused(run, size):
    result = run(CLEAN, "--min-size", size)
    assert result.exit_code == 2
    assert "such as 0.5%" in result.stderr


def test_nothing_to_report(run):
    assert run(json.dumps(SERIES[1])).stdout == "No lasting change of 2% or more in 1 series.\n"
    assert run("\n").stdout == "series has no series.\n"
    assert points(run("", "--json")) == []


def test_a_series_too_short_to_judge_is_warned_of(run):
    result = run('{"name": "new", "values": [1, 1, 9]}\n{"name": "none", "values": []}', "--json")
    assert [answer["change_points"] for answer in json.loads(result.stdout)] == [[], []]
    assert "2 series of fewer than 12 values" in result.stderr
    assert run('{"name": "new", "values": [1, 1, 9]}').stdout.startswith("No series is long enough")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("\n", "\n\ufeff"),
        json.dumps(SERIES, indent=2),
        json.dumps({"series": SERIES}),
        "\n".join(json.dumps(series, indent=2) for series in SERIES),
        json.dumps([series | {"values": list(map(str, series["values"]))} for series in SERIES]),
    ],
    ids=["mark", "utf-16", "crlf", "joined", "list", "wrapped", "indented", "quoted"],
)
def test_files_as_people_save_them(run, content):
    assert run(content, "--json").stdout == run(CLEAN, "--json").stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"name": "a", "values": [1, 2', "this is not JSON with one series a line"),
        ("name,value", "this is not JSON with one series a line"),
        ("[1, 2]", "a series should be a JSON object"),
        ('{"values": []}', "the series has no 'name'"),
        ('{"name": "a"}', "the series has no 'values'"),
        ('{"name": 7, "values": []}', "'name' should be text of up to 1,000 characters, not 7"),
        (json.dumps({"name": "a" * 1001, "values": []}), "'name' should be text of up to 1,000"),
        ('{"name": "a", "values": "1 2"}', "'values' should be a list of numbers, not \"1 2\""),
        *(
            (f'{{"name": "a", "values": [1, {value}]}}', "the value at index 1 should be a number")
            for value in ("null", "true", '"1,234"', '"nan"', "[2]")
        ),
        *(
            (f'{{"name": "a", "values": [1, {value}]}}', "the value at index 1 should be a finite")
            for value in ("NaN", "-Infinity", "1e101", '"1e999"', "9" * 400)
        ),
    ],
    ids=lambda text: text[:40],
)
def test_bad_input_names_its_line_and_cause(run, line, cause):
    result = run(CLEAN + line, "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"line 5: {cause}" in result.stderr


@pytest.mark.parametrize(
    ("limit", "allowed", "cause"),
    [
        ("MAX_SERIES", 4, "has 4 series; the limit is 3."),
        ("MAX_POINTS", 147, "has 147 values; the limit is 146."),
        ("MAX_FILE_MEGABYTES", 1, "is larger than the limit of 0 MB."),
    ],
)
def test_limits(run, monkeypatch, limit, allowed, cause):
    monkeypatch.setattr(series_file, limit, allowed)
    assert run(CLEAN).exit_code == 0
    monkeypatch.setattr(series_file, limit, allowed - 1)
    result = run(CLEAN)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_missing_file(tmp_path):
    result = CliRunner().invoke(main, ["report", "changes", str(tmp_path / "none")])
    assert result.exit_code == 2
    assert "cannot be read" in result.stderr
