"""Reads the output of Valgrind's callgrind and cachegrind, and of Xdebug."""

import re
from collections import Counter, defaultdict
from functools import cache

from triage.lib.errors import InputError
from triage.lib.text import shorten
from triage.toolkit.profiles.model import Frame, Recording
from triage.toolkit.profiles.parsing.call_graph import CallGraph, Node
from triage.toolkit.profiles.parsing.source import ProfileSource, choose_event
from triage.toolkit.profiles.source_locations import defining_files

NEWEST_VERSION = 1

_HEADER = re.compile(r"(?:version|creator|pid|thread|part|cmd|desc|positions|events?|summary):")
# A name may be given a number once, and then be written as that number alone.
_NUMBERED = re.compile(r"\((\d+)\)\s*(.*)")
_NAME_TABLES = {
    **dict.fromkeys(("fl", "fi", "fe", "cfi", "cfl", "jfi"), "file"),
    **dict.fromkeys(("fn", "cfn", "jfn"), "function"),
    **dict.fromkeys(("ob", "cob"), "object"),
}
_UNKNOWN = "???"
# Callgrind writes walk'2 for the inner calls of walk, and with --separate-callers walk'main.
_RECURSION = re.compile(r"'\d+$")
_CONTEXT = re.compile(r"(?<=[^<&, ])'.+")


def recognises(source: ProfileSource) -> bool:
    lines = source.first_lines
    return bool(lines and _HEADER.match(lines[0])) and any(
        line.startswith("events:") for line in lines
    )


def read(source: ProfileSource) -> Recording:
    parser = _Parser(source.event)
    for line in source.lines():
        parser.parse_line(line)
    headers, graph = parser.headers, parser.graph
    is_cachegrind = not (graph.calls or headers.keys() & {"version", "creator", "positions"})
    is_callgrind = headers.get("creator", "").startswith("callgrind")
    # Valgrind writes the total last, which reveals a file truncated at the end of a line.
    stated = headers.get("summary" if is_cachegrind else "totals", headers.get("summary", ""))
    if (
        (is_cachegrind or is_callgrind)
        and not parser.has_total
        and (not stated or int(stated.split()[parser.event_index]) > graph.own.total())
    ):
        raise InputError("The file is cut short: its costs fall short of its own total.")
    version = None if is_cachegrind else int(headers.get("version", "1").partition(".")[0])
    note = "This format knows callers but no stacks, so the weight of a path is an estimate."
    if is_cachegrind:
        note = "Cachegrind records no calls; callgrind would show who calls these functions."
    homes = _defining_nodes(graph.own) if is_cachegrind else {}
    suffix = _CONTEXT if is_callgrind else _RECURSION

    @cache
    def frame_of(node: Node) -> Frame:
        name, file, library = home = homes.get(node, node)
        return Frame(suffix.sub("", name), file, library, line=parser.lines.get(home, 0))

    parser.resolve_callees()
    name, event = "cachegrind" if is_cachegrind else "callgrind", shorten(parser.event, 40)
    notes = [note, *parser.notes]
    return Recording(name, [graph.thread(frame_of)], version, event, notes=notes, event=event)


def _defining_nodes(costs: Counter[Node]) -> dict[Node, Node]:
    files: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for (name, file, _), cost in costs.items():
        files[name][file] = cost
    homes = {name: defining_files(each) for name, each in files.items()}
    return {node: (node[0], homes[node[0]][node[1]], node[2]) for node in costs}


class _Parser:
    def __init__(self, event: str) -> None:
        self.graph, self.headers = CallGraph(), dict[str, str]()
        self.event, self.event_index, self.notes = event, 0, list[str]()
        # The first line that each function has a cost on.
        self.lines: dict[Node, int] = {}
        # Whether a total has followed the costs.
        self.has_total = False
        self._names: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._current: dict[str, str] = {}
        self._function: Node = (_UNKNOWN, "", "")
        self._callee: Node | None = None
        self._positions, self._cost_column, self._wants_line = ["line"], 1, False

    def resolve_callees(self) -> None:
        """Resolve callees by name alone where the file does not give their source file."""
        defined = self.graph.own.keys() | self.graph.calls.keys()
        by_name = {node[0]: node for node in sorted(defined)}
        for callees in self.graph.calls.values():
            for node in [each for each in callees if each not in defined and each[0] in by_name]:
                callees[by_name[node[0]]] += callees.pop(node)

    def parse_line(self, line: str) -> None:
        if not line or line[0] == "#":
            return
        if line[0] in "0123456789+-*":
            self._parse_cost(line)
            return
        key, is_name, value = line.partition("=")
        if is_name and key.isalpha():
            self._parse_name(key, value)
            return
        key, _, value = line.partition(":")
        self.headers.setdefault(key, value.strip())
        if key == "positions":
            self._positions = value.split()
        elif key == "events":
            events = value.split()
            self.event, self.notes = choose_event(events, events[0], self.event)
            self.event_index = events.index(self.event)
        elif key == "version" and int(value.partition(".")[0]) > NEWEST_VERSION:
            raise InputError(
                f"The file is in version {shorten(value.strip(), 20)} of callgrind's format, "
                f"and the newest that can be read is {NEWEST_VERSION}."
            )
        elif key in ("totals", "summary") and self.graph.own:
            self.has_total = True
        self._cost_column = len(self._positions) + self.event_index

    def _parse_cost(self, line: str) -> None:
        cells = line.split(None, self._cost_column + 1)
        if self._wants_line:
            self._wants_line = False
            cell = dict(zip(self._positions, cells, strict=False)).get("line", "")
            if cell.isdecimal():
                self.lines.setdefault(self._function, int(cell))
        cell = cells[self._cost_column] if len(cells) > self._cost_column else "0"
        cost = 0 if cell == "." else int(cell, 16 if cell.startswith("0x") else 10)
        if self._callee:
            self.graph.calls[self._function][self._callee] += cost
            self._callee = None
        else:
            self.graph.own[self._function] += cost

    def _parse_name(self, key: str, value: str) -> None:
        current = self._current
        if key in _NAME_TABLES:
            current["cfi" if key == "cfl" else key] = self._expand_name(_NAME_TABLES[key], value)
        if key == "fn":
            self._function = _node(current["fn"], current.get("fl", ""), current.get("ob", ""))
            self._wants_line = True
            current.pop("inlined", None)
        elif key in ("fi", "fe"):
            current["inlined"], self._wants_line = current[key], False
        elif key == "calls":
            # By default, the callee is in the same file and object as the call.
            file = current.pop("cfi", "") or current.get("inlined", current.get("fl", ""))
            self._callee = _node(current["cfn"], file, current.pop("cob", current.get("ob", "")))

    def _expand_name(self, table: str, value: str) -> str:
        numbered = _NUMBERED.fullmatch(value.strip())
        if numbered is None:
            return value.strip()
        if numbered[2]:
            self._names[table][numbered[1]] = numbered[2]
        return self._names[table].get(numbered[1], _UNKNOWN)


def _node(function: str, file: str, path: str) -> Node:
    library = "" if path == _UNKNOWN else path.rpartition("/")[2]
    return function, "" if file == _UNKNOWN else file, library
