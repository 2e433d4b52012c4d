import pytest

from tests.support import profiles as made
from triage.toolkit.experiments.costs import UNNAMED, Costs, changes_between, stable_name
from triage.toolkit.profiles.readers import read_recording


@pytest.mark.parametrize(
    ("spelt", "stable"),
    [
        ("parse.constprop.0.isra.1", "parse"),
        ("parse.cold", "parse"),
        ("Lexer::next(int) [clone .part.3] [clone .cold]", "Lexer::next(int)"),
        ("app::parse::h0123456789abcdef.llvm.123", "app::parse"),
        ("main.coldStart", "main.coldStart"),
        ("main.run.func1", "main.run.func1"),
        ("0x0000000000001139", UNNAMED),
        ("???", UNNAMED),
        ("[unknown]", UNNAMED),
    ],
)
def test_a_name_loses_only_what_differs_by_build(spelt, stable):
    assert stable_name(spelt) == stable


def costs_of(folder, text):
    (folder / "profile").write_text(text)
    with (folder / "profile").open("rb") as file:
        read_recording(file, (costs := Costs()).add)
    return costs


def test_static_namesakes_have_a_row_each_whatever_the_builds_folder(tmp_path):
    def build(folder, names, dates):
        lines = f"fl={folder}/names.c\nfn=cmp\n1 {names}\nfl={folder}/dates.c\nfn=cmp\n1 {dates}\n"
        return costs_of(tmp_path, f"cmd: ./a\nevents: Ir\n{lines}summary: {names + dates}\n")

    changes = changes_between(build("/base", 10, 200), build("/head", 150, 50))
    assert changes == [("cmp (dates.c)", "dates.c", 200, 50), ("cmp (names.c)", "names.c", 10, 150)]


def test_perfs_samples_are_shared_out_by_their_periods(tmp_path):
    start = made.perf_script(["start"] * 6, "a 4 {}.5: 1 cycles: ")
    work = made.perf_script(["work"] * 4, "a 4 {}.5: 90000 cycles: ")
    assert +costs_of(tmp_path, start + work).own == {"work": 10}
