import pytest
from bs4 import BeautifulSoup
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from triage.lib.markdown import code_block, code_span

awkward = st.lists(
    st.sampled_from([*"`|\\ \n\r*<>a~", "```", "@all", "#1", "[x](y)", "<b>", "&amp;"]), max_size=8
).map("".join)


def rendered(text):
    return BeautifulSoup(MarkdownIt().enable("table").render(text), "html.parser")


@given(awkward)
@example("")
@example("a\\|@all")
@example("a\\")
def test_any_text_stays_in_one_code_span_of_one_cell(text):
    cell, last = rendered(f"| a | b |\n|---|---|\n| {code_span(text)} | end |")("td")
    assert ([child.name for child in cell.children], last.text) == (["code"], "end")
    assert cell.text.replace("\u200b", "").strip() == " ".join(text.split())


@given(awkward, awkward)
def test_no_text_ends_its_block(text, language):
    page = rendered(f"{code_block(text, language)}\n\nend")
    assert [tag.name for tag in page(True)] == ["pre", "code", "p"]
    assert page.code.text.split() == text.split()


@pytest.mark.parametrize("mark", ["\u202e", "\x1b"])
def test_marks_that_disturb_other_text_are_replaced(mark):
    assert code_span(f"a{mark}b") == "`a\ufffdb`"
