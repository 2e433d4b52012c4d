"""Source locations of functions, used to tell apart functions with the same name."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

from msgspec.structs import replace

from triage.lib.sequences import group_by
from triage.toolkit.profiles.summary import ProfileFunction, truncate_name

ANONYMOUS = "(anonymous)"

_ANONYMOUS = re.compile(
    r"\(anonymous(?: function)?\)|anonymous|<anonymous>|\{closure\}|"
    r"(?:.*\.)?<(?:lambda|genexpr|listcomp|dictcomp|setcomp)>"
)
# A minified script is one long line, so a position needs its column.
_COLUMNS = 10**8
_MAX_LINES = 10**9
_MAX_FOLDERS = 30
# The Firefox symbol server writes "hg:HOST/REPOSITORY:PATH:REVISION".
_IN_REPOSITORY = re.compile(r"(?:hg|git|s3):[^:]*:([^:]+):\w*")
_QUERY = re.compile(r"[?#].*")
_COMPILATION_UNITS = (".c", ".cc", ".cpp", ".cxx", ".m", ".mm")


def is_anonymous(name: str) -> bool:
    return bool(_ANONYMOUS.fullmatch(name))


def encode_position(line: int, column: int = 0) -> int:
    """Pack a line and a column into one sortable number, for `ProfileFunction.start`."""
    return line * _COLUMNS + max(column, 0) % _COLUMNS if 0 < line < _MAX_LINES else 0


def path_parts(file: str) -> list[str]:
    """Return the folders and the name of a path or URL, without a query or a revision."""
    if found := _IN_REPOSITORY.fullmatch(file):
        file = found[1]
    elif ".js?" in file or "://" in file:
        file = _QUERY.sub("", file)
    return [part for part in re.split(r"[/\\]", file) if part not in ("", ".")][-_MAX_FOLDERS:]


@lru_cache(maxsize=4096)
def module_of(library: str, file: str) -> str:
    """Return the library or file name, as the category of a function that has none."""
    return truncate_name(library or "".join(path_parts(file)[-1:]))


def with_places(functions: Sequence[ProfileFunction]) -> list[ProfileFunction]:
    """Give each function the shortest `place` that is unique among those with its name."""
    by_name = group_by(range(len(functions)), lambda index: functions[index].name)
    placed = list(functions)
    for name, indexes in by_name.items():
        is_ambiguous = len(indexes) > 1 or is_anonymous(name)
        places = _distinct_places([functions[index] for index in indexes])
        for index, place in zip(indexes, places, strict=True):
            placed[index] = replace(
                placed[index], place=truncate_name(place), is_ambiguous=is_ambiguous
            )
    return placed


def _distinct_places(namesakes: list[ProfileFunction]) -> list[str]:
    files = _short_paths({function.file for function in namesakes})
    choices = [_places_of(function, files[function.file]) for function in namesakes]
    counts = Counter(place for each in choices for place in set(each))
    return [next((place for place in each if counts[place] == 1), each[-1]) for each in choices]


def _short_paths(files: set[str]) -> dict[str, str]:
    """Return the shortest unique suffix of each path."""
    ends = {}
    for file in files:
        parts = path_parts(file)
        ends[file] = ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]
    counts = Counter(end for each in ends.values() for end in each)
    return {
        file: next((end for end in each if counts[end] == 1), "".join(each[-1:]))
        for file, each in ends.items()
    }


def _places_of(function: ProfileFunction, file: str) -> list[str]:
    """Return the ways to write a function's place, the shortest first."""
    library, start = function.library, function.start
    if not file:
        return [library, f"{library} at {start:#x}".strip() if start else library]
    line = f"{file}:{function.line}" if function.line else file
    column = f"{line}:{start % _COLUMNS}" if start % _COLUMNS else line
    return [line, column, f"{column} in {library}" if library else column]


def defining_files(costs: Mapping[str, float]) -> dict[str, str]:
    """Map each file that has costs for one function name to the file that defines the function.

    Cachegrind lists inlined code under the file it came from. So only C and C++ source files
    count as separate definitions, and the cost in any other file goes to the costliest of them.
    """
    units = [file for file in costs if file.endswith(_COMPILATION_UNITS)]
    home = max(units or costs, key=lambda file: (bool(file), costs[file]))
    return dict.fromkeys(costs, home) | {file: file for file in units}
