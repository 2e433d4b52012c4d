import pytest

from triage.lib.path_filters import includes_any_path
from triage.pulls.bot.parsing import BotCommand, Verb, parse_commands
from triage.pulls.gate import Blocker, GateFacts, gate_for
from triage.toolkit.reports.comparison import Tally
from triage.trackers.forges.interface import MAX_DESCRIPTION_LENGTH

RUN = BotCommand(Verb.RUN)


@pytest.mark.parametrize(
    ("body", "commands"),
    [
        ("@bot perf run", [RUN]),
        ("Looks good.\r\n\r\n  @BOT: Perf  Run, please", [RUN]),
        ("Let us see: @bot[bot] perf run.", [RUN]),
        (
            "@bot perf run\n@bot perf run\n@bot needs-analysis",
            [RUN, BotCommand(Verb.NEEDS_ANALYSIS)],
        ),
        (
            "@bot justify-performance: It fixes `a`.\n\n@bot perf run is no use.",
            [BotCommand(Verb.JUSTIFY, "It fixes `a`.\n\n@bot perf run is no use.")],
        ),
        ("@bot pref run", [BotCommand(None, "perf run")]),
        ("@bot perf running", [BotCommand(None, "perf run")]),
        ("@bot justify it is fine", [BotCommand(None, "justify-performance")]),
        ("@bot", [BotCommand(None, "")]),
        ("Thanks to @bot for that", []),
        ("> @bot perf run", []),
        ("Type `@bot perf run` or ``x @bot perf run``", []),
        ("```\n~~~\n@bot perf run\n```", []),
        ("```sh\nx\n```\n@bot perf run", [RUN]),
        ("    @bot perf run", []),
        ("<!--\n@bot perf run\n-->", []),
        ("@bot-two perf run, me@bot perf run", []),
    ],
    ids=range(17),
)
def test_the_commands_in_a_comment(body, commands):
    assert parse_commands(body, "bot") == commands


@pytest.mark.parametrize(
    ("patterns", "path", "is_touched"),
    [
        (["**"], "a", True),
        (["src"], "src/a/b.c", True),
        (["./src/"], "src/b.c", True),
        (["src"], "srcs/b.c", False),
        (["src"], "docs/src/b.c", False),
        (["*.c"], "src/b.c", False),
        (["**.c"], "src/b.c", True),
        (["**/*.c"], "b.c", True),
        (["src/**/jit"], "src/a/b/jit/x.c", True),
        (["src/**", "!**/*.md"], "src/README.md", False),
        (["!src/doc", "src"], "src/doc/a", True),
        (["!docs"], "src/a", True),
        ([], "a", False),
    ],
)
def test_which_paths_call_for_a_run(patterns, path, is_touched):
    assert includes_any_path([path], patterns) == is_touched


@pytest.mark.parametrize(
    ("later", "noise", "is_covered"),
    [(105, 0.02, True), (111, 0.02, True), (113, 0.02, False), (116, 0.5, False)],
)
def test_a_justification_covers_no_more_than_noise_adds(later, noise, is_covered):
    justified = Blocker("linux", "startup", "time", 100, 110, 0.02)
    assert justified.covers(Blocker("linux", "startup", "time", 100, later, noise)) == is_covered
    assert not justified.covers(Blocker("mac", "startup", "time", 100, later, noise))


def test_every_description_fits_a_status():
    commit = "a" * 64
    everything = Tally(*[400_000] * 9)
    cases = [
        {"running": commit},
        {"blocking": everything.blockers()},
        {"twin": 2**31},
        {"is_justified": True},
    ]
    cases += [
        {"tally": t, "base_branch_changed": True} for t in (everything, Tally(gone=9, changes=9))
    ]
    for case in cases:
        assert (
            len(gate_for(GateFacts("b", measured=commit, **case)).description)
            <= MAX_DESCRIPTION_LENGTH
        )
