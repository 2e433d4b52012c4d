"""The compact structures give what plain dicts and lists would, in much less memory."""

import random
import tracemalloc
from itertools import count
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.profiles import summary_of
from triage.toolkit.profiles import activities, numbering
from triage.toolkit.profiles.frame_lists import PackedFrames, SelectedFrames
from triage.toolkit.profiles.model import NO_STACK, Frame
from triage.toolkit.profiles.parsing.stack_builder import StackBuilder


@given(st.lists(st.text("abc", max_size=3) | st.integers(0, 30).map(lambda n: (n << 40) + 1)))
def test_values_are_numbered_in_order_of_appearance(values):
    distinct, numbers = list(dict.fromkeys(values)), count()
    expected = [distinct.index(value) for value in values]
    with patch.multiple(numbering, _MAX_RECENT_KEYS=3, _FIRST_BUCKETS=1):
        number_of = numbering.Numbering(lambda _: next(numbers))
        assert [number_of[value] for value in values] == expected
    first, factorized = numbering.factorize(values)
    assert ([values[row] for row in first], factorized.tolist()) == (distinct, expected)


@given(st.lists(st.lists(st.integers(0, 2), max_size=5)))
def test_the_tree_has_each_stack_once_in_order_of_appearance(stacks):
    number_of = {(): NO_STACK}
    for stack in stacks:
        for depth in range(1, len(stack) + 1):
            number_of.setdefault(tuple(stack[:depth]), len(number_of) - 1)
    with patch.multiple(numbering, _MAX_RECENT_KEYS=3, _FIRST_BUCKETS=1):
        builder = StackBuilder()
        samples = [builder.numbered_stack(stack) for stack in stacks]
    tree, paths = builder.build(), list(number_of)[1:]
    assert samples == [number_of[tuple(stack)] for stack in stacks]
    assert tree.frame.tolist() == [path[-1] for path in paths]
    assert tree.parent.tolist() == [number_of[path[:-1]] for path in paths]


def test_packed_frames_come_back_as_they_were():
    frames = [Frame(f"é{n}", "a.py", "lib", "JIT", True, n, 2**63 + n, "x") for n in range(2500)]
    packed = PackedFrames()
    assert list(map(packed.add, frames)) == list(range(len(frames)))
    assert (list(packed), packed[1234]) == (frames, frames[1234])
    assert list(SelectedFrames(packed, np.arange(2499, 0, -2))) == frames[:0:-2]


def test_of_scripts_only_those_that_may_be_a_finding_are_examined():
    read = Frame("readFileSync", "node:fs", is_script=True)
    assert activities.is_sync_io(read)
    assert activities.is_notable(read)
    assert not activities.is_notable(read._replace(file="app.js"))


@pytest.mark.slow
def test_many_distinct_stacks_take_few_bytes_each():
    choose = random.Random(1).choices
    names = [f"f{number}" for number in range(100)]
    content = "".join(f"{';'.join(choose(names, k=100))} 1\n" for _ in range(4000))
    summary_of("main;run 1\n")  # Imports the readers.
    tracemalloc.start()
    try:
        summary = summary_of(content)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert summary.threads[0].samples == 4000
    assert peak < 60 * 100 * 4000
