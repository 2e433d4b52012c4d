"""Every export goes through `write_csv`, and every import through `read_rows`."""

import csv
import io

import pytest

from tests.support.team import ALICE
from tests.support.visitor import Visitor
from triage.lib.spreadsheet import read_rows, write_csv

BLANKS = ["", "\t", " ", "\r", "\n", "\r\n", " \t ", "\xa0", "\u3000", "\u200b", "\ufeff", "\u202e"]


def cells_in(text, **dialect):
    return list(csv.reader(io.StringIO(text, newline=""), **dialect))


@pytest.mark.parametrize("formula", ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\uff1d1+1", "'=1"])
def test_a_formula_after_any_blank_stays_text_and_is_read_back(formula):
    text = write_csv([["name", "n"], *([blank + formula, -1] for blank in BLANKS)])
    assert [(row[0][0], row[1]) for row in cells_in(text)[1:]] == [("'", "-1")] * len(BLANKS)
    rows = read_rows(text.encode(), lambda cells: cells == ["name", "n"], most=100)
    assert [row.cells[0] for row in rows[1:]] == [formula] * len(BLANKS)


@pytest.mark.parametrize("control", ["\0", "\x01", "\x0b", "\x1f", "\x7f", "\x85"])
def test_a_control_character_is_not_left_for_a_spreadsheet_to_skip(control):
    assert write_csv([[f"{control}=1+1"]]) == "\ufffd=1+1\n"


@pytest.mark.parametrize("separator", ["\r", "\t", ";"])
def test_a_separator_inside_a_cell_starts_no_formula(separator):
    assert write_csv([[1, f"a{separator}=1+1"]]).startswith('1,"a')


def test_a_summary_from_bugzilla_stays_text(team):
    team.assigned_bug(summary="\t=1+1")
    assert "'\t=1+1" in cells_in(Visitor(team, ALICE).open("/bugs.csv").response.text)[1]
