import pytest
from rich.table import Table
from rich.text import Text

from triage.lib.output import print_table

HEADINGS = ("Name", "Count", "Note")
ROWS = [("[bold]Zoë", 3, ""), ("山田 太郎 🙂", None, "two  words"), ("", 12345678, "e\u0301")]


@pytest.mark.parametrize("rows", [ROWS, [], [("a", "b", "word " * 300)]], ids=["few", "no", "long"])
@pytest.mark.parametrize("cut_last", [False, True])
def test_plain_rows_look_as_rich_draws_them(capsys, rows, cut_last):
    print_table(HEADINGS, rows, cut_last=cut_last)
    plain = capsys.readouterr().out
    print_table(HEADINGS, [(Text(name), *rest) for name, *rest in rows], cut_last=cut_last)
    assert plain == capsys.readouterr().out
    assert plain.splitlines()[0].split() == list(HEADINGS)


def test_rich_lays_out_no_row_that_fits(capsys, monkeypatch):
    monkeypatch.delattr(Table, "add_row")
    print_table(HEADINGS, ROWS)
    assert len(capsys.readouterr().out.splitlines()) == 2 + len(ROWS)
