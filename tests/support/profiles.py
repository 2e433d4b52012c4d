"""Writes one recording in each format. A recording is a list of stacks, each `root;…;leaf`."""

import json
import struct
import tempfile
from collections import Counter
from itertools import pairwise

import numpy as np

from triage.toolkit.profiles.summarising import summarise

STACKS = ["main;parse;read"] * 5 + ["main;draw"] * 3 + ["main;parse"] * 2
TOP = [("read", 5), ("draw", 3), ("parse", 2)]
CATEGORIES = ["Idle", "Other", "Layout", "JavaScript", "GC / CC"]


def summary_of(content, event=""):
    """Summarize in this process, which is quicker than in a child."""
    with tempfile.TemporaryFile() as file:
        file.write(as_bytes(content))
        file.flush()
        return summarise(file, event=event)


class Tables:
    """A frame is `name`, then perhaps `[Category]`, then perhaps `@file`."""

    def __init__(self, stacks):
        self.frames, self.nodes, self.samples = {}, {}, []
        for stack in stacks:
            node = None
            for frame in filter(None, stack.split(";")):
                key = (self.frames.setdefault(frame, len(self.frames)), node)
                node = self.nodes.setdefault(key, len(self.nodes))
            self.samples.append(node)
        parts = [frame.partition("@") for frame in self.frames]
        self.files = [file for _, _, file in parts]
        self.names = [name.partition("[")[0] for name, _, _ in parts]
        named = [name.partition("[")[2].rstrip("]") for name, _, _ in parts]
        self.categories = [CATEGORIES.index(name) if name else None for name in named]


def _meta(**more):
    categories = [{"name": name} for name in CATEGORIES]
    return {"interval": 1, "categories": categories, "sampleUnits": {"threadCPUDelta": "µs"}} | more


def _flag(table, **bits):
    """A cell without a value holds 0, and its row lacks the column's bit."""
    rows = zip(*(table[column] for column in bits), strict=True)
    table["flags"] = [
        sum(bit for bit, cell in zip(bits.values(), row, strict=True) if cell not in (None, -1))
        for row in rows
    ]
    for column in bits:
        table[column] = [max(cell or 0, 0) for cell in table[column]]


def processed(stacks=STACKS, version=70, *, markers=(), cpu=None, name="GeckoMain"):
    """`markers` are a name, a start and an end each."""
    tables = Tables(stacks)
    count, length = len(tables.names), len(tables.samples)
    strings = [*tables.names, *tables.files, "libxul.so", *(marker[0] for marker in markers)]
    files = [count + index if file else None for index, file in enumerate(tables.files)]
    is_script = [file.endswith(".js") for file in tables.files]
    functions = {"name": list(range(count)), "isJS": is_script}
    functions["resource"] = [-1 if each else 0 for each in is_script]
    shared, parents = {}, [parent for _, parent in tables.nodes]
    if version >= 58:
        functions["source"] = [None if file is None else i for i, file in enumerate(files)]
        shared["sources"] = {"filename": list(range(count, 2 * count))}
    else:
        functions["fileName"] = files
    frames = {"func": list(range(count)), "category": tables.categories}
    if version >= 70:
        frames["lib"] = functions["resource"]
    if version >= 71:
        _flag(frames, lib=2, category=4)
    if version >= 75:
        _flag(functions, resource=4, source=8)
        scripts = zip(functions["flags"], functions.pop("isJS"), strict=True)
        functions["flags"] = [flags | is_script for flags, is_script in scripts]
    tree = {"frame": [frame for frame, _ in tables.nodes]}
    if version >= 66:
        tree["prefixOffset"] = [0 if p is None else i - p for i, p in enumerate(parents)]
    else:
        tree["prefix"] = parents
    samples = {"stack": tables.samples, "weight": None, "threadCPUDelta": cpu}
    samples |= {"timeDeltas": [1] * length} if version >= 50 else {"time": [*range(1, length + 1)]}
    marks = {"name": [2 * count + 1 + index for index in range(len(markers))]}
    starts, ends = [marker[1] for marker in markers], [marker[2] for marker in markers]
    if version >= 30:
        marks |= {"phase": [1] * len(markers), "startTime": starts, "endTime": ends}
    else:
        data = [{"startTime": start, "endTime": end} for _, start, end in markers]
        marks |= {"time": starts, "data": data}
    thread = {"name": name, "samples": samples, "markers": marks}
    (shared if version >= 56 else thread)["stringArray"] = strings
    (shared if version >= 60 else thread).update(
        stackTable=tree,
        frameTable=frames,
        funcTable=functions,
        resourceTable={"name": [2 * count], "type": [1]},
    )
    meta = _meta(version=24, **({"preprocessedProfileVersion": version} if version else {}))
    profile = {"meta": meta, "threads": [thread]}
    profile |= {"libs": [{"name": "libxul.so"}]} if version >= 41 else {}
    return profile | ({"shared": shared} if shared else {})


def jslb(stacks=STACKS):
    profile, slabs = processed(stacks), [None]

    def split_off(holder, key, kind, dtype=None):
        value = holder[key]
        content = np.array(value, dtype).tobytes() if dtype else json.dumps(value).encode()
        holder[key] = {"$s": len(slabs)}
        slabs.append((kind, content))

    split_off(profile["shared"]["stackTable"], "prefixOffset", 4, "<i4")
    split_off(profile["threads"][0]["samples"], "timeDeltas", 7, "<f8")
    for key in ("frameTable", "stringArray"):
        split_off(profile["shared"], key, 10)
    split_off(profile, "threads", 10)
    slabs[0] = (10, json.dumps(profile).encode())
    head, body = b"\xdc\xdfJSLB\x01\x00" + struct.pack("<III", 1, len(slabs), 0), b""
    for kind, content in slabs:
        head += struct.pack("<III", kind, 20 + 12 * len(slabs) + len(body), len(content))
        body += content
    return head + body


def gecko(stacks=STACKS, version=36, *, markers=(), name="GeckoMain"):
    """`markers` are a name, a start, an end and a phase each."""
    tables = Tables(stacks)

    def table(columns, rows):
        return {"schema": {key: place for place, key in enumerate(columns.split())}, "data": rows}

    locations = [
        f"{name} ({file}:3:14)" if file else name
        for name, file in zip(tables.names, tables.files, strict=True)
    ]
    frames = [[i] if c is None else [i, None, c] for i, c in enumerate(tables.categories)]
    marks = [[len(locations) + index, *marker[1:]] for index, marker in enumerate(markers)]
    thread = {
        "name": name,
        "stringTable": [*locations, *(marker[0] for marker in markers)],
        "frameTable": table("location line category", frames),
        "stackTable": table("prefix frame", [[parent, frame] for frame, parent in tables.nodes]),
        "samples": table("stack time", [[node, at] for at, node in enumerate(tables.samples)]),
        "markers": table("name startTime endTime phase", marks),
    }
    return {
        "meta": _meta(version=version),
        "libs": [] if version > 3 else "[]",
        "threads": [thread],
    }


def cleopatra(stacks=STACKS):
    names = Tables(stacks).names
    samples = [{"frames": [names.index(name) for name in stack.split(";")]} for stack in stacks]
    return {
        "meta": {"version": 2, "interval": 1},
        "profileJSON": {"threads": {"0": {"name": "GeckoMain", "samples": samples}}},
        "symbolicationTable": {str(index): f"{name} + 12" for index, name in enumerate(names)},
    }


def cpuprofile(stacks=STACKS):
    """A file may be followed by `#line` or `#line#column`."""
    tables = Tables(stacks)

    def place(file):
        url, line, column = [*file.split("#"), 0, 0][:3]
        return {"url": url, "lineNumber": int(line) - 1, "columnNumber": int(column) - 1}

    nodes = [
        {
            "id": node + 1,
            "callFrame": {"functionName": tables.names[frame], **place(tables.files[frame])},
            "children": [child + 1 for (_, of), child in tables.nodes.items() if of == node],
        }
        for (frame, _), node in tables.nodes.items()
    ]
    samples = [node + 1 for node in tables.samples]
    return {"nodes": nodes, "startTime": 0, "samples": samples, "timeDeltas": [1000] * len(samples)}


def trace(stacks=STACKS, events=()):
    """`events` are a name, a start and an end each, in milliseconds."""
    profile, where = cpuprofile(stacks), {"pid": 1, "tid": 2}
    parents = {child: node["id"] for node in profile["nodes"] for child in node.pop("children")}
    nodes = [node | {"parent": parents.get(node["id"])} for node in profile["nodes"]]

    def chunk(at, nodes, samples):
        data = {"cpuProfile": {"nodes": nodes, "samples": samples}}
        args = {"data": data | {"timeDeltas": [1000] * len(samples)}}
        return {
            "name": "ProfileChunk",
            "ph": "P",
            "pid": 1,
            "tid": 9,
            "id": "0x1",
            "ts": at,
            "args": args,
        }

    return {
        "traceEvents": [
            {"name": "thread_name", "ph": "M", **where, "args": {"name": "CrRendererMain"}},
            chunk(2, [], profile["samples"][4:]),
            {
                "name": "Profile",
                "ph": "P",
                **where,
                "id": "0x1",
                "args": {"data": {"startTime": 1}},
            },
            chunk(1, nodes, profile["samples"][:4]),
            *(
                {"name": name, "ph": "X", **where, "ts": 1000 * start, "dur": 1000 * (end - start)}
                for name, start, end in events
            ),
        ]
    }


def speedscope(stacks=STACKS):
    names = Tables(stacks).names
    samples = [[names.index(name) for name in stack.split(";")] for stack in stacks]
    profile = {"type": "sampled", "unit": "none", "samples": samples, "weights": [1] * len(stacks)}
    return {"shared": {"frames": [{"name": name} for name in names]}, "profiles": [profile]}


def folded(stacks=STACKS):
    return "".join(f"{stack} {count}\n" for stack, count in Counter(stacks).items())


def perf_script(stacks=STACKS, header="Web Content 2 41/41 [003] {}.000000: 250000 cpu-clock:u: "):
    return "# captured on: today\n" + "".join(
        f"{header.format(at)}\n"
        + "".join(f"\t    7f3a {name}+0x1c (/lib/a b.so)\n" for name in stack.split(";")[::-1])
        + "\n"
        for at, stack in enumerate(stacks)
    )


def pprof(stacks=STACKS, types=("samples/count",), default=None):
    """`stacks` may be a dictionary, with a value for each type."""

    def number(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)

    def field(key, *values):
        if isinstance(values[0], int):
            return number(key << 3) + number(values[0])
        return number(key << 3 | 2) + number(len(content := b"".join(values))) + content

    names = Tables(stacks).names
    texts = ["", *names, *(word for each in types for word in each.split("/"))]
    parts = [
        field(1, *(field(key, texts.index(word)) for key, word in enumerate(each.split("/"), 1)))
        for each in types
    ]
    parts += [field(14, texts.index(default))] if default else []
    rows = stacks if isinstance(stacks, dict) else {s: [n] for s, n in Counter(stacks).items()}
    for stack, values in rows.items():
        locations = [number(names.index(name) + 1) for name in stack.split(";")[::-1]]
        parts.append(field(2, field(1, *locations), field(2, *map(number, values))))
    for key in range(1, len(names) + 1):
        parts.append(field(4, field(1, key), field(4, field(1, key))))
        parts.append(field(5, field(1, key), field(2, key)))
    return b"".join([*parts, *(field(6, text.encode()) for text in texts)])


def callgrind(stacks=STACKS):
    own, calls = Counter(stack.split(";")[-1] for stack in stacks), Counter()
    for stack in stacks:
        names = stack.split(";")
        calls.update(set(pairwise(names)))
    lines = ["version: 1", "creator: callgrind-3.19.0", "positions: instr line", "events: Ir Dr"]
    lines += [f"summary: {len(stacks)}", "fl=(1) main.c"]
    for index, name in enumerate(Tables(stacks).names):
        lines += [f"fn=({index}) {name}", f"0x10 3 {own[name]} 7"]
        for (caller, callee), cost in calls.items():
            lines += [f"cfn={callee}", "calls=1 +2 *", f"+4 * {cost}"] * (caller == name)
    return "\n".join([*lines, f"totals: {len(stacks)}", ""])


def cachegrind(stacks=STACKS):
    own = Counter(stack.split(";")[-1] for stack in stacks)
    costs = "".join(f"fn={name}\n3 {cost} .\n" for name, cost in own.items())
    return f"desc: I1 cache\ncmd: ./a\nevents: Ir I1mr\nfl=a.c\n{costs}summary: {len(stacks)} 0\n"


def as_bytes(made):
    return (
        made
        if isinstance(made, bytes)
        else (made if isinstance(made, str) else json.dumps(made)).encode()
    )


WRITERS = {
    "firefox-processed": processed,
    "firefox-processed-jslb": jslb,
    "gecko": gecko,
    "gecko-in-devtools-recording": lambda stacks=STACKS: {"label": "", "profile": gecko(stacks)},
    "cleopatra": cleopatra,
    "chrome-cpuprofile": cpuprofile,
    "chrome-trace-events": trace,
    "speedscope": speedscope,
    "folded": folded,
    "linux-perf-script": perf_script,
    "pprof": pprof,
    "callgrind": callgrind,
    "cachegrind": cachegrind,
}
