import pytest

from tests.support import profiles as made
from tests.support.shared import shared_file
from triage.evidence.hints.owners import Owners
from triage.evidence.hints.rule_file import read_rules, write_rules
from triage.evidence.hints.rules import ComponentRules
from triage.lib.errors import InputError

TABLE = """directory,pattern,function,category,product,component
,*.mk,,,Build,Make
,build/**,,,Build,General
layout/generic,nsFlex*,,,Core,Flexbox
layout,**,,,Core,Layout
layout/generic,nsFlexOld*,,,Core,Legacy
js/src,*,,,Core,Engine
js/src,gc,,,Core,GC
,,shop::Cart::operator[]*,,Shop,Cart
,,,JavaScript,Shop,Scripts
"""
RULES = read_rules(TABLE.encode())


def owners(stacks, rules=RULES):
    found = Owners(rules, lambda component: component).of(
        made.summary_of(made.processed(stacks)).detail
    )
    return [(each.location.name, round(each.share, 2)) for each in found]


@pytest.mark.parametrize(
    ("file", "component"),
    [
        ("layout/generic/nsFlexContainerFrame.cpp", "Flexbox"),
        ("layout/generic/nsFlexOldFrame.cpp", "Legacy"),
        ("hg:hg.mozilla.org/mozilla-central:layout/base/PresShell.cpp:0a1b", "Layout"),
        ("git:github.com/mozilla-firefox/firefox:js/src/gc/Nursery.cpp:0a1b", "GC"),
        ("/home/a/build/gecko/js/src/vm/Interpreter.cpp", "Engine"),
        (r"C:\src\layout\generic\nsFlexItem.h:12", "Flexbox"),
        ("rules.mk", "Make"),
        ("https://example.org/layout/grid.js", None),
        ("/usr/include/layout/x.h", None),
        ("other/file.cpp", None),
        ("", None),
    ],
)
def test_a_source_path_finds_its_owner(file, component):
    rule = ComponentRules(RULES).for_file(file)
    assert (rule and rule.component) == component


def test_firefoxs_own_table():
    rules = read_rules(shared_file("data/path-to-component.csv").read_bytes())
    paths = ("layout/generic/nsBlockFrame.cpp", "js/src/jit/Ion.cpp", "dom/base/Element.cpp")
    assert len(rules) == 1844
    assert [
        ComponentRules(rules).for_file(f"/builds/worker/checkouts/gecko/{p}").component
        for p in paths
    ] == [
        "Layout: Block and Inline",
        "JavaScript Engine: JIT",
        "DOM: Core & HTML",
    ]


def test_helpers_work_for_their_caller_and_dispatchers_own_nothing():
    loop = "nsThread::ProcessNextEvent@layout/loop.cpp"
    flex = f"{loop};Flex@layout/generic/nsFlexFrame.cpp"
    stacks = (
        [f"{flex};malloc@js/src/alloc.cpp"] * 3 + [f"{flex};unowned"] * 2 + [f"{loop};other"] * 5
    )
    assert owners(stacks) == [("Flexbox", 0.5)]


def test_names_and_categories_count_with_or_without_a_table():
    stacks = ["shop::Cart::operator[](int)"] * 5 + ["a[JavaScript]@a.js"] * 4 + ["js::gc::Mark"]
    assert owners(
        [s.replace("[]", "") for s in stacks],
        [r._replace(pattern=r.pattern.replace("[]", "")) for r in RULES],
    ) == [("Cart", 0.5), ("Scripts", 0.4)]
    assert (
        ComponentRules(RULES).for_name("function", "shop::Cart::operator[](int)").component
        == "Cart"
    )
    assert owners(["x[Layout];0x1"] * 3 + ["js::gc::Mark"] * 7, []) == [
        ("JavaScript: GC", 0.7),
        ("Layout", 0.3),
    ]


def test_a_pages_script_is_not_blamed_on_the_code_that_called_it():
    assert owners(["mozilla::dom::Element::Click[Other];onclick[JavaScript]@a.js"], []) == []


def test_the_table_survives_export_and_a_spreadsheet():
    assert read_rules(write_rules(RULES).encode()) == RULES
    saved = "Owners\r\n\r\n" + TABLE.replace(",", ";").replace("directory", "Directory ", 1)
    assert read_rules(saved.encode("utf-16")) == RULES
    assert read_rules(b"Path,Component\nlayout/**,Core :: Layout\n")[0][2:] == (
        "layout/**",
        "Core",
        "Layout",
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,email\nAda,a@example.org", "no heading row"),
        ("directory,component\nlayout,Layout", "Row 2 needs a product"),
        ("directory,function,component\n\nlayout,f,Core::Layout", "Row 3 needs exactly one"),
        ("directory,component\nlayout,Core::Images, Video", "Row 2 has more cells"),
        ("function,component\n" + "f,A::B\n" * 1001, "At most 1,000"),
    ],
)
def test_a_bad_table_names_its_fault(text, words):
    with pytest.raises(InputError, match=words):
        read_rules(text.encode())
