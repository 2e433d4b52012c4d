"""Reads `.cpuprofile` files from Chrome's DevTools and `node --cpu-prof`."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct
from msgspec.json import decode

from triage.toolkit.profiles.model import Recording
from triage.toolkit.profiles.parsing.source import ProfileSource
from triage.toolkit.profiles.parsing.v8 import CallFrame, CpuProfile, Node, mean_interval


class _NestedNode(CallFrame):
    id: int = 0
    hit_count: int = 0
    children: tuple["_NestedNode", ...] = ()


class _NestedProfile(Struct):
    """A profile in the nested format that Chrome wrote until 2016."""

    head: _NestedNode
    samples: list[int] = []
    timestamps: list[float] = []

    def flattened(self) -> CpuProfile:
        deltas = [later - earlier for earlier, later in pairwise([0, *self.timestamps])]
        return CpuProfile(list(self._nodes()), self.samples, deltas)

    def _nodes(self) -> Iterator[Node]:
        pending = [self.head]
        while pending:
            node = pending.pop()
            frame = CallFrame(
                node.function_name, node.url, node.line_number - 1, node.column_number - 1
            )
            yield Node(node.id, frame, node.hit_count, [child.id for child in node.children])
            pending += node.children


def recognises(source: ProfileSource) -> bool:
    members = source.members.keys()
    return bool({"nodes", "head"} & members and {"startTime", "samples"} & members) and (
        "traceEvents" not in members and "snapshot" not in members
    )


def read(source: ProfileSource) -> Recording:
    if "nodes" in source.members:
        profile = decode(source.data, type=CpuProfile)
    else:
        profile = decode(source.data, type=_NestedProfile).flattened()
    interval = mean_interval([profile])
    return Recording("chrome-cpuprofile", [profile.thread()], milliseconds_per_weight=interval)
