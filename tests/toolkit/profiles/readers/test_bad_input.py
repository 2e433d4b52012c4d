import gzip
import json
import random
import re
from contextlib import suppress

import msgspec
import pytest

from tests.support import profiles as made
from tests.support.profiles import WRITERS, as_bytes, summary_of
from triage.evidence.profiles.flame_graph import flame_boxes
from triage.lib.errors import InputError
from triage.toolkit.profiles import limits
from triage.toolkit.profiles.difference import compare_profiles
from triage.toolkit.profiles.draft import draft_analysis
from triage.toolkit.profiles.errors import UnknownFormatError
from triage.toolkit.profiles.summary import Summary

ROUNDS = 300
ODD_VALUES = [None, -1, -7, 0, 2**31, 10**30, 1e308, -1e308, 0.5, "", "x", [], {}, [[]], True]


def refusal(content):
    with pytest.raises(InputError) as caught:
        summary_of(content)
    return caught.value


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"\x89PNG\r\n\x1a\n", "is an image"),
        (b"PERFILE2\0\0", "perf script"),
        (b"<!DOCTYPE html>", "web page"),
        (b'{"meta": {"name": "x"}, "threads": []}', "not a profile"),
        (b"[1, 2, 3]", "not a profile"),
        (b"The page took a while, about 12\nThen it took 14\n", "not a profile"),
        (random.Random(1).randbytes(5000), "not a profile"),
    ],
)
def test_another_kind_of_file_is_named(content, words):
    error = refusal(content)
    assert isinstance(error, UnknownFormatError)
    assert words in str(error)


@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_file_is_refused(name):
    content = as_bytes(WRITERS[name]())
    ends = {"folded": content.rfind(b" "), "linux-perf-script": content.rfind(b"+")}
    assert not isinstance(refusal(content[: ends.get(name, -20)]), UnknownFormatError)
    assert "cut short" in str(refusal(gzip.compress(content)[:-20]))


def test_what_is_too_deep_or_too_large_is_refused(monkeypatch):
    assert "nested too deeply" in str(refusal(b'{"a":' * 100_000 + b"1" + b"}" * 100_000))
    assert "more than 20,000 frames" in str(refusal("f;" * limits.MAX_STACK_DEPTH + "g 1\n"))
    assert "500 times its size" in str(refusal(gzip.compress(b" " * 25_000_000)))
    assert "packed more than 3 times" in str(
        refusal(gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"a;b 1")))))
    )
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10**6)
    assert "larger than 1 MB" in str(refusal(b"a;b 1\n" * 200_000))


def test_stacks_that_form_a_ring_are_refused():
    firefox, chrome = made.processed(version=60), made.cpuprofile()
    firefox["shared"]["stackTable"]["prefix"][0] = 2
    chrome["nodes"][2]["children"] = [1]
    assert {str(refusal(each)) for each in (firefox, chrome)} == {
        "The profile is damaged: its stacks form no tree."
    }


def test_a_profile_without_samples_says_so():
    assert str(refusal(made.processed([""]))) == "The profile holds no samples."


def with_other_bytes(content, chance):
    start = chance.randrange(len(content))
    end = start + chance.choice([0, 1, 1, 4, 40])
    other = content[chance.randrange(len(content)) :][: chance.randrange(20)]
    return (
        content[:start] + chance.choice([b"", other, chance.randbytes(end - start)]) + content[end:]
    )


def with_another_number(content, chance):
    number = chance.choice(list(re.finditer(rb"\d+", content)) or [re.match(b"", content)])
    other = chance.choice([b"0", b"-1", b"3", b"99999", b"9" * 400, b"1e308", b"1e999"])
    return content[: number.start()] + other + content[number.end() :]


def with_another_value(content, chance):
    def places(value):
        keys = (
            value
            if isinstance(value, dict)
            else range(len(value))
            if isinstance(value, list)
            else ()
        )
        for key in keys:
            yield value, key
            yield from places(value[key])

    root = json.loads(content)
    holder, key = chance.choice(list(places(root)))
    if chance.random() < 0.2:
        del holder[key]
    else:
        holder[key] = chance.choice(ODD_VALUES)
    return as_bytes(root)


@pytest.mark.parametrize("name", WRITERS)
def test_a_mutated_file_gives_a_usable_summary_or_one_sentence(name):
    marked = {
        "firefox-processed": made.processed(markers=[("GCSlice", 1, 4)], cpu=[900] * 10),
        "gecko": made.gecko(markers=[("GCSlice", 1, 4, 1)]),
        "chrome-trace-events": made.trace(events=[("MinorGC", 1, 4)]),
    }
    original, chance = as_bytes(marked.get(name) or WRITERS[name]()), random.Random(name)
    mutations = [with_other_bytes, with_another_number]
    mutations += [with_another_value] * (2 * original.startswith(b"{"))
    sound, read = summary_of(original), 0
    for _ in range(ROUNDS):
        with suppress(InputError):
            summary = summary_of(chance.choice(mutations)(original, chance))
            summary = msgspec.json.decode(msgspec.json.encode(summary), type=Summary)
            assert draft_analysis(summary, "there").startswith("Profile: there")
            assert compare_profiles(summary, sound).verdict
            assert all(0 <= box.width <= 1.001 for box in flame_boxes(summary.detail))
            read += 1
    assert 0 < read < ROUNDS
