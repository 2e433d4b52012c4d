import io

import pytest
from openpyxl import Workbook

from tests.support.reports import figures, read, refusal
from triage.toolkit.reports.model import Result


def values(*cells, separator=";"):
    rows = [f'b{index}{separator}"{cell}"\n' for index, cell in enumerate(cells)]
    return "".join([f"benchmark{separator}value\n", *rows])


def test_repeated_rows_are_samples_and_other_columns_are_labels():
    content = (
        "Results of Monday\n\nTest,Run,Value,Unit,Lower is better,kind\n"
        "a,1,1,s,yes,stress\na,2,3000,ms,yes,stress\nb,1,7,points,FALSE,\nc,1,n/a,,,\nDone\n"
    )
    report = read(content)
    assert report.results == [
        Result("a", "value", "s", 2, "lower", (1, 3), labels={"kind": "stress"}),
        Result("b", "value", "points", 7, "higher"),
    ]
    assert report.notes == [
        "Row 8 is not part of the table.",
        "Row 7 is left out: it has no value.",
    ]


def test_a_column_for_each_metric():
    content = "name,size,time (ms),heap_bytes,hits\nsort,10,1.5,64,\nsort,20,4,128,3\n"
    assert figures(content) == {
        ("sort [size=10]", "time"): (0.0015, "s"),
        ("sort [size=10]", "heap"): (64, "bytes"),
        ("sort [size=20]", "time"): (0.004, "s"),
        ("sort [size=20]", "heap"): (128, "bytes"),
        ("sort [size=20]", "hits"): (3, ""),
    }


def test_the_tables_of_tools():
    hyperfine = "command,mean,stddev,median,user,system,min,max\nls,0.25,0.5,0.2,0.1,0.1,0.1,0.9\n"
    assert read(hyperfine).results == [Result("ls", "value", "s", 0.25, "lower", spread=0.5)]
    jmh = (
        '"Benchmark","Mode","Samples","Score","Score Error (99.9%)","Unit","Param: n"\n'
        '"a.B","avgt",1,"2,500000",NaN,"ms/op",4\n'
    )
    assert read(jmh).results == [Result("a.B", "avgt", "s", 0.0025, "lower", labels={"n": "4"})]
    google = "name,iterations,real_time,time_unit,hits,label\nBM_a,900,12,us,3,\n"
    assert figures(google) == {("BM_a", "real_time"): (12e-6, "s"), ("BM_a", "hits"): (3, "")}


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1,5", "1,234", "1.234", "1.234,5"], ";", [1.5, 1.234, 1234, 1234.5]),
        (["1,234.5", "1,234", "1.234"], ",", [1234.5, 1234, 1.234]),
        (["1.234"], ",", [1.234]),
        (["0,125", "1,234E+03", "\u22122", ",5"], ";", [0.125, 1234, -2, 0.5]),
        (["1\u202f234,5", "1 234", "1'234.5", "12,34,567"], "\t", [1234.5, 1234, 1234.5, 1234567]),
        (["1,5 ms", "50%"], ";", [0.0015, 50]),
    ],
)
def test_the_table_shows_its_decimal_mark(cells, separator, expected):
    assert [r.value for r in read(values(*cells, separator=separator)).results] == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (values("1,234"), "Row 2 has '1,234', which is ambiguous"),
        (values("7", "1.234"), "Row 3 has '1.234', which is ambiguous"),
        (values("1,234", separator=","), "ambiguous"),
        (values("1,5", "1.5", "1.234"), "Row 4 has '1.234', which is ambiguous"),
        (values("fast"), "not a number"),
        (values("1.2.3"), "not a number"),
        ("benchmark,value\na,1,5\n", "more cells than the header"),
        ("benchmark,value,unit\na,1,5\n", "the number 5 as its unit"),
        ("benchmark,value,unit\na,1 ms,s\n", "two units"),
        ("benchmark,value,unit\na,1,ms\na,1,B\n", "changes from 's' to 'B'"),
        ("benchmark,value,better\na,1,lower\na,1,higher\n", "both that lower and that higher"),
        ("benchmark,value,better\na,1,maybe\n", "where lower or higher belongs"),
        ("benchmark,value,Value\na,1,2\n", "two columns"),
        ("benchmark,time (ms)\na,fast\nb,1\n", "Row 2 has 'fast', which is not a number"),
        ("benchmark,value\n,1\n", "no benchmark"),
        ("benchmark,value,unit\na,1,ms\nb,2", "cut short in row 3"),
        ("name,email,capacity\nAda,ada@example.org,3\n", "not a report"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(content, words):
    assert words in refusal(content)


def test_a_first_column_of_times_is_not_taken_for_a_log():
    content = "timestamp,benchmark,value\n2026-03-01 09:00:00 UTC,a,1\n"
    assert figures(content) == {("a", "value"): (1, "")}


def test_names_that_look_the_same_are_one_benchmark():
    content = "benchmark,TIME \uff08MS\uff09\ncaf\xe9 x,1000\ncafe\u0301  x,3000\n"
    assert figures(content) == {("caf\xe9 x", "TIME"): (2, "s")}


def test_a_row_of_totals_is_told_from_a_benchmark_of_that_name():
    start = "benchmark,value,unit\na,1,s\nb,2,s\n"
    assert read(start + "Total,3,\n").notes == ["Row 4 is left out: it sums up the others."]
    assert len(figures(start + "Total,3,\n")) == 2
    assert figures(start + "Total,3,s\n")["Total", "value"] == (3, "s")


def test_a_workbook():
    book, file = Workbook(), io.BytesIO()
    for row in (["Benchmark", "Value", "Unit"], ["a", 1.234, "s"]):
        book.active.append(row)
    book.save(file)
    assert figures(file.getvalue()) == {("a", "value"): (1.234, "s")}


@pytest.mark.parametrize(
    ("content", "spread"),
    [
        ("benchmark,mean (s),stddev (ms)\na,1,20\n", 0.02),
        ("benchmark,mean,stddev\na,1.5 s,20 ms\n", 0.02),
        ("benchmark,mean (ms),stddev (%)\na,100,2\n", 0.002),
        ("benchmark,mean (%),stddev (%)\na,50,2\n", 2),
        ("benchmark,score,score error (99.9%),unit\na,5,2,ms/op\n", 0.002),
        ("benchmark,mean (MB),stddev (kB)\na,1,20\n", 0.02),
        ("benchmark,mean (MB),stddev (ms)\na,1,20\n", None),
    ],
)
def test_a_spread_may_have_its_own_unit(content, spread):
    assert read(content).results[0].spread == pytest.approx(spread)


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("ns/op", ("ns/op", 2e-9, "s", "lower")),
        ("ms", ("ms", 0.002, "s", "lower")),
        ("ops_per_sec", ("ops_per_sec", 2, "ops/sec", "higher")),
        ("read_MB_s", ("read_MB_s", 2, "MB/s", "higher")),
        ("avg fps", ("avg fps", 2, "fps", "higher")),
        ("hits/misses", ("hits/misses", 2, "", None)),
        ("latency (p99)", ("latency (p99)", 2, "", None)),
        ("score (higher is better)", ("value", 2, "", "higher")),
        ('"idle (ms, higher is better)"', ("idle", 0.002, "s", "higher")),
        ("size (kB)", ("size", 2, "kB", "lower")),
    ],
)
def test_what_a_heading_says(heading, expected):
    [result] = read(f"benchmark,{heading}\na,2\n").results
    assert (result.metric, result.value, result.unit, result.better) == expected


def test_the_columns_beside_a_value():
    content = "benchmark,size (kB),score,time (ms),ops/s\na,1,7,2,5\na,64,9,4,3\n"
    assert figures(content) == {
        ("a [size=1]", "value"): (7, ""),
        ("a [size=1]", "time"): (0.002, "s"),
        ("a [size=1]", "ops/s"): (5, "ops/s"),
        ("a [size=64]", "value"): (9, ""),
        ("a [size=64]", "time"): (0.004, "s"),
        ("a [size=64]", "ops/s"): (3, "ops/s"),
    }
    assert figures("benchmark,value,time_unit\na,1,ms\n") == {("a", "value"): (0.001, "s")}
    assert figures("test,result,time (ms)\na,pass,1\n") == {("a", "time"): (0.001, "s")}


def test_a_column_that_may_be_a_parameter_gets_a_warning():
    table = "benchmark,{},time (s)\na,1,20\na,8,3\n"
    assert "head it 'param: shards'" in read(table.format("shards")).notes[0]
    assert figures(table.format("param: shards")) == {
        ("a [shards=1]", "time"): (20, "s"),
        ("a [shards=8]", "time"): (3, "s"),
    }


def test_the_aggregates_of_google_benchmark_are_no_benchmarks():
    content = (
        "name,iterations,real_time,cpu_time,time_unit\n"
        "a,9,1,,s\na,9,3,,s\na_mean,2,2,,s\na_median,2,2,,s\na_stddev,2,1.4,,s\na_cv,2,0.7,,\n"
        "a_BigO,,6,,N\na_RMS,,0.1,,\nb_mean,2,5,,s\nb_stddev,2,1,,s\nrolling_mean,9,7,,s\n"
    )
    assert figures(content) == {
        ("a", "real_time"): (2, "s"),
        ("b", "real_time"): (5, "s"),
        ("rolling_mean", "real_time"): (7, "s"),
    }


def test_the_table_of_pytest_benchmark_is_in_seconds():
    content = (
        "name,param:n,min,max,mean,stddev,median,iqr,outliers,ops,rounds,iterations\n"
        "t[1],1,0.1,0.9,0.25,0.5,0.2,0.1,1;3,4,20,1\n"
    )
    expected = Result("t[1]", "value", "s", 0.25, "lower", spread=0.5, labels={"n": "1"})
    assert read(content).results == [expected]


def test_a_line_of_the_log_after_the_table_may_have_a_comma():
    report = read("benchmark,value,unit\na,1,s\nDone, 3 benchmarks\n")
    assert report.results == [Result("a", "value", "s", 1, "lower")]
    assert report.notes == ["Row 3 is not part of the table."]


def test_a_short_last_row_with_a_gap_is_a_benchmark_without_a_value():
    report = read("benchmark,value,remarks,hits\na,1,fine,3\nb,,failed\n")
    assert report.results[0].labels == {"hits": "3"}
    assert report.notes == ["Row 3 is left out: it has no value."]
