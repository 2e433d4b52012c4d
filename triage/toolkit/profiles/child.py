"""The child process that parses one profile from standard input and prints the result as JSON."""

import gc
import os
import sys
from contextlib import suppress

import msgspec

from triage.lib.errors import InputError
from triage.toolkit.profiles.errors import UnknownFormatError
from triage.toolkit.profiles.summary import Summary


class ChildResult(msgspec.Struct):
    summary: Summary | None = None
    problem: str = ""
    is_profile: bool = True
    is_out_of_memory: bool = False


def main() -> None:
    seconds, megabytes = map(int, sys.argv[1:3])
    _set_limits(seconds, megabytes)
    gc.disable()  # Nothing here creates cycles, and looking for them would double the time.
    sys.stdout.buffer.write(msgspec.json.encode(_answer(*sys.argv[3:])))
    sys.stdout.flush()
    os._exit(0)  # Skip freeing a large profile, which would only keep the parent waiting.


def _set_limits(seconds: int, megabytes: int) -> None:
    # Windows has no resource limits. A stricter limit that is already set is kept.
    with suppress(ImportError):
        import resource

        os.nice(4)  # Pages come first.
        # The parent enforces the timeout; the CPU limit stops a child whose parent was killed.
        # Unlike RLIMIT_AS, RLIMIT_DATA does not count the memory-mapped file.
        for kind, limit in (
            (resource.RLIMIT_CPU, seconds + 1),
            (resource.RLIMIT_DATA, megabytes * 10**6),
            (resource.RLIMIT_CORE, 0),
        ):
            with suppress(ValueError):
                resource.setrlimit(kind, (limit, limit))


def _answer(event: str, encoding: str | None = None) -> ChildResult:
    from triage.toolkit.profiles.summarising import summarise  # Only the child needs NumPy.

    try:
        return ChildResult(summarise(sys.stdin.buffer, encoding, event))
    except InputError as error:
        return ChildResult(problem=str(error), is_profile=not isinstance(error, UnknownFormatError))
    except MemoryError:
        pass  # Build the answer outside this block, after the memory has been freed.
    return ChildResult(is_out_of_memory=True)


if __name__ == "__main__":
    main()
