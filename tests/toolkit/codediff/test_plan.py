import pytest

from tests.support.shared import ROOT
from triage.lib.errors import InputError
from triage.toolkit.codediff.plan import fill_placeholders, load_plan

EXAMPLES = ROOT / "examples/codediff"
INPUTS = '\n[collections.all]\ninputs = ["*.c"]\n'
COMMAND = 'command = ["{build}/cc", "{input}"]\n'


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("paths = [", "is not valid TOML"),
        ('path = ["src"]', "did you mean paths?"),
        ('[collections.a]\ninput = ["*"]', "did you mean collections.a.inputs?"),
        ("paths = []", "The setting paths is wrong"),
        ("top = 20001", "The setting top is wrong"),
        ('remote = "--all"', "remote is not a name that git takes"),
        ('command = "cc {input}"', "command must be a list"),
        ('command = ["cc"]', "must hold {input}"),
        ('command = ["cc", "{inptu}"]', "holds {inptu}, but only"),
        ('command = ["sh", "-c", "cc {input}"]', "a placeholder and a space"),
        ('command = ["cc", "-X{options}", "{input}"]', "a word of its own"),
        ('command = ["cc\\u0000", "{input}"]', "null character"),
        ('command = ["cc", "{input}"]' + INPUTS, "collections.all is the same on both sides"),
        ('command = ["{build}/{target}", "{input}"]' + INPUTS, "default.target is missing"),
        (COMMAND + INPUTS + '[configurations.a]\noptions = ["-O2"]', "a.options needs a command"),
        (COMMAND + '[collections.a]\ninputs = ["../*"]', "no path inside its folder"),
        ('[configurations.a]\noptions = ["-B{biuld}"]', "a.options holds {biuld}"),
        ('[configurations."a/b"]', "names 'a/b'"),
    ],
)
def test_a_fault_is_named(tmp_path, text, complaint):
    path = tmp_path / "codediff.toml"
    path.write_text(text)
    with pytest.raises(InputError) as caught:
        load_plan(path)
    assert complaint in str(caught.value)
    assert str(path) in str(caught.value)


def test_a_missing_plan_is_named(tmp_path):
    with pytest.raises(InputError, match="name another with --plan"):
        load_plan(tmp_path / "codediff.toml")


@pytest.mark.parametrize("name", ["compiler.toml", "library.toml"])
def test_the_examples_are_plans(name):
    assert load_plan(EXAMPLES / name).collections


def test_an_option_may_be_what_names_the_build(tmp_path):
    path = tmp_path / "codediff.toml"
    command = 'command = ["gcc", "{options}", "{input}"]'
    path.write_text(command + INPUTS + '[configurations.a]\noptions = ["-B{build}", "-O2"]')
    assert load_plan(path).arguments_of("all", "a") == ["gcc", "-B{build}", "-O2", "{input}"]


def test_a_value_is_not_read_for_placeholders():
    assert (
        fill_placeholders("{input}:{output}", {"input": "{output}", "output": "o"}) == "{output}:o"
    )
