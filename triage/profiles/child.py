"""The process that reads one profile: the file on standard input, the answer on standard output."""

import gc
import os
import sys
from contextlib import suppress

import msgspec

from triage.errors import InputError
from triage.profiles.errors import UnknownFormatError
from triage.profiles.summary import Summary


class Answer(msgspec.Struct):
    summary: Summary | None = None
    problem: str = ""
    is_profile: bool = True
    is_out_of_memory: bool = False


def main() -> None:
    seconds, megabytes = map(int, sys.argv[1:3])
    _limit(seconds, megabytes)
    gc.disable()  # Nothing here makes cycles, and the search for them would double the time.
    sys.stdout.buffer.write(msgspec.json.encode(_answer(*sys.argv[3:])))
    sys.stdout.flush()
    os._exit(0)  # Taking a large profile apart again would only keep the parent waiting.


def _limit(seconds: int, megabytes: int) -> None:
    # Windows has no such limits, and a stricter one that is set already stays.
    with suppress(ImportError):
        import resource

        # The parent keeps the time; this one ends a child whose parent has been killed.
        # Unlike the limit on addresses, that on data leaves out the mapped file.
        for kind, limit in (
            (resource.RLIMIT_CPU, seconds + 1),
            (resource.RLIMIT_DATA, megabytes * 10**6),
            (resource.RLIMIT_CORE, 0),
        ):
            with suppress(ValueError):
                resource.setrlimit(kind, (limit, limit))


def _answer(event: str, encoding: str | None = None) -> Answer:
    from triage.profiles.summarising import summarise  # Only the child needs NumPy.

    try:
        return Answer(summarise(sys.stdin.buffer, encoding, event))
    except InputError as error:
        return Answer(problem=str(error), is_profile=not isinstance(error, UnknownFormatError))
    except MemoryError:
        pass  # Out here, what filled the memory has been let go.
    return Answer(is_out_of_memory=True)


if __name__ == "__main__":
    main()
