"""A function's place in the source, which tells it from its namesakes. Pure."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from triage.profiles.summary import Function, clipped

ANONYMOUS = "(anonymous)"

_ANONYMOUS = re.compile(
    r"\(anonymous(?: function)?\)|anonymous|<anonymous>|\{closure\}|"
    r"(?:.*\.)?<(?:lambda|genexpr|listcomp|dictcomp|setcomp)>"
)
# A minified script is one long line, so a position needs its column.
_COLUMNS = 10**8
_MOST_LINES = 10**9
_MOST_FOLDERS = 30
# The Firefox symbol server writes "hg:HOST/REPOSITORY:PATH:REVISION".
_IN_REPOSITORY = re.compile(r"(?:hg|git|s3):[^:]*:([^:]+):\w*")
_QUERY = re.compile(r"[?#].*")
_COMPILATION_UNITS = (".c", ".cc", ".cpp", ".cxx", ".m", ".mm")


def is_anonymous(name: str) -> bool:
    return bool(_ANONYMOUS.fullmatch(name))


def position(line: int, column: int = 0) -> int:
    """Return a line and a column as one number that sorts like them, for `Function.start`."""
    return line * _COLUMNS + max(column, 0) % _COLUMNS if 0 < line < _MOST_LINES else 0


def path_parts(file: str) -> list[str]:
    """Return the folders and the name of a path or URL, without a query or a revision."""
    if found := _IN_REPOSITORY.fullmatch(file):
        file = found[1]
    elif ".js?" in file or "://" in file:
        file = _QUERY.sub("", file)
    return [part for part in re.split(r"[/\\]", file) if part not in ("", ".")][-_MOST_FOLDERS:]


def module_of(library: str, file: str) -> str:
    """Return what stands in for the category of a function that has none."""
    return clipped(library or "".join(path_parts(file)[-1:]))


def with_places(functions: Sequence[Function]) -> list[Function]:
    """Give each function the shortest `place` that tells it from its namesakes among these."""
    by_name = defaultdict(list)
    for index, function in enumerate(functions):
        by_name[function.name].append(index)
    placed = list(functions)
    for name, indexes in by_name.items():
        is_ambiguous = len(indexes) > 1 or is_anonymous(name)
        places = _distinct_places([functions[index] for index in indexes])
        for index, place in zip(indexes, places, strict=True):
            placed[index] = replace(placed[index], place=clipped(place), is_ambiguous=is_ambiguous)
    return placed


def _distinct_places(namesakes: list[Function]) -> list[str]:
    choices = [_places_of(function) for function in namesakes]
    places = [each[0] for each in choices]
    for step in range(1, max(map(len, choices))):
        holders = defaultdict(list)
        for index, place in enumerate(places):
            holders[place].append(index)
        for indexes in holders.values():
            longer = [choices[index][min(step, len(choices[index]) - 1)] for index in indexes]
            if len(set(longer)) > 1:
                for index, place in zip(indexes, longer, strict=True):
                    places[index] = place
    return places


def _places_of(function: Function) -> list[str]:
    """Return the ways to write a function's place, the shortest first."""
    library, parts = function.library, path_parts(function.file)
    if not parts:
        return [library, f"{library} at {function.start:#x}".strip() if function.start else library]
    line = f":{function.line}" if function.line else ""
    column = f":{function.start % _COLUMNS}" if line and function.start else ""
    paths = ["/".join(parts[-count:]) + line for count in range(1, len(parts) + 1)]
    return [
        paths[0],
        paths[0] + column,
        *paths[1:],
        f"{paths[0]} in {library}" if library else paths[0],
        f"{function.file}{line}{column} {library}".strip(),
    ]


def home_files(costs: Mapping[str, float]) -> dict[str, str]:
    """Map each file that holds costs of one function name to the file of its function.

    Cachegrind lists inlined code under the file that it came from. So only C and C++ source files
    tell namesakes apart, and the cost in any other file goes to the costliest of them.
    """
    units = [file for file in costs if file.endswith(_COMPILATION_UNITS)]
    home = max(units or costs, key=lambda file: (bool(file), costs[file]))
    return dict.fromkeys(costs, home) | {file: file for file in units}
