import pytest

from triage.toolkit.reports.model import Result
from triage.toolkit.reports.units import conversion, direction, in_unit


@pytest.mark.parametrize(
    ("written", "unit", "three", "better"),
    [
        ("ns/op", "s", 3e-9, "lower"),
        ("\xb5s", "s", 3e-6, "lower"),
        ("\u03bcs", "s", 3e-6, "lower"),
        ("\xb5s".encode().decode("cp437"), "s", 3e-6, "lower"),
        ("\xb5s".encode().decode("cp1252"), "s", 3e-6, "lower"),
        ("\xb5s".encode().decode("ascii", "replace"), "s", 3e-6, "lower"),
        ("?s", "s", 3e-6, "lower"),
        ("Milliseconds", "s", 0.003, "lower"),
        ("secs", "s", 3, "lower"),
        ("ms per frame", "s/frame", 0.003, "lower"),
        ("ops/us", "ops/s", 3e6, "higher"),
        ("runs/min", "runs/s", 0.05, "higher"),
        ("MS/s", "MS/s", 3, "higher"),
        ("fps", "fps", 3, "higher"),
        ("KiB", "KiB", 3, "lower"),
        ("instructions", "instructions", 3, "lower"),
        ("score", "score", 3, None),
        ("", "", 3, None),
    ],
)
def test_a_unit_gives_a_scale_and_a_direction(written, unit, three, better):
    convert = conversion(written)
    assert (convert.unit, convert(3), direction(written)) == (unit, three, better)


@pytest.mark.parametrize(
    ("value", "unit", "wanted", "expected"),
    [
        (4.5, "MB", "KB", 4500),
        (2, "GiB", "MiB", 2048),
        (1, "KiB", "bytes", 1024),
        (3, "mb", "kB", 3000),
        (3, "Mb", "Kb", 3000),
        (2, "kilobytes", "B", 2000),
        (2, "KB/op", "B", 2000),
        (8, "Mbps", "MB/s", 1),
        (1.5, "GB/s", "MB/sec", 1500),
        (2, "kops/s", "ops/sec", 2000),
        (2, "kHz", "ops/s", 2000),
        (5, "it/s", "op/s", 5),
        (60, "fps", "frames / s", 60),
        (2, "M instructions", "instructions", 2_000_000),
        (7, "count", "", 7),
        (7, "allocations", "allocs/op", 7),
        (1500, "mJ", "J", 1.5),
        (3, "Points", "point", 3),
    ],
)
def test_a_result_converts_to_another_unit_of_its_kind(value, unit, wanted, expected):
    result = Result("case", "value", unit, value, samples=(value, 2 * value), spread=value)
    converted = Result(
        "case", "value", wanted, expected, samples=(expected, 2 * expected), spread=expected
    )
    assert in_unit(result, wanted) == converted


@pytest.mark.parametrize(
    ("unit", "wanted"),
    [
        ("s", "B"),
        ("s", ""),
        ("s", "ops/s"),
        ("MB", "MB/s"),
        ("Mb", "MB"),
        ("s/row", "s"),
        ("cycles", "instructions"),
        ("rows/s", "req/s"),
        ("%", ""),
    ],
)
def test_units_of_different_kinds_do_not_convert(unit, wanted):
    assert in_unit(Result("case", "value", unit, 1), wanted) is None
