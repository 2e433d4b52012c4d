"""Runs one iteration of a script in this process, then computes the script's metrics.

Arguments: a file for the verdict, the iteration's start on both clocks, the script, and the
script's arguments. The verdict is empty on success, and otherwise holds the error message.
"""

import atexit
import os
import sys
import threading
import traceback
from pathlib import Path
from types import ModuleType

from triage.record._lines import LOG_VARIABLE, LogError, read_lines
from triage.record._log import ClockReading, build_log
from triage.record._metrics import declared
from triage.record._writing import result


def main() -> None:
    verdict, monotonic_ns, unix_ns, script, *arguments = sys.argv[1:]
    start, log = ClockReading(int(monotonic_ns), int(unix_ns)), Path(os.environ[LOG_VARIABLE])
    pid, problems = os.getpid(), _watch_threads()

    # Registered first, it runs last: after the script's threads and its own exit handlers.
    @atexit.register
    def write_verdict() -> None:
        if os.getpid() == pid:
            problem = problems[0] if problems else _compute_metrics(log, start)
            Path(verdict).write_bytes(problem.encode(errors="replace"))

    sys.argv = [script, *arguments]
    sys.path.insert(0, str(Path(script).resolve().parent))
    script = str(Path(script).absolute())
    try:
        _run_as_main(script)
    except SystemExit as error:
        if error.code not in (None, 0):
            atexit.unregister(write_verdict)
        raise
    except BaseException as error:  # noqa: BLE001
        atexit.unregister(write_verdict)
        _print_traceback(script, error)
        sys.exit(1)


def _watch_threads() -> list[str]:
    """Collect errors in threads: Python would exit with 0, and skipped work would look fast."""
    problems, show = list[str](), threading.excepthook

    def note(error: threading.ExceptHookArgs) -> None:
        if error.exc_type is not SystemExit:
            problems.append(f"A thread raised {error.exc_type.__name__}: {error.exc_value}")
        show(error)

    threading.excepthook = note
    return problems


def _run_as_main(script: str) -> None:
    """Run the script. runpy would restore `__main__` before its threads and metrics have run."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = script
    exec(compile(Path(script).read_bytes(), script, "exec"), vars(module))  # noqa: S102


def _print_traceback(script: str, error: BaseException) -> None:
    """Print the traceback as Python would, without the frames that started the script."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename != script:
        frames = frames.tb_next
    sys.excepthook(type(error), error.with_traceback(frames), frames)


def _compute_metrics(path: Path, start: ClockReading) -> str:
    if not declared:
        return ""
    os.environ[LOG_VARIABLE] = str(path)  # The script may have cleared its environment.
    try:
        log = build_log(list(read_lines(path)), start, ClockReading.now())
    except LogError as error:
        return str(error)
    for name, function, unit, better in declared:
        try:
            value = function(log)
        except (Exception, SystemExit) as error:  # noqa: BLE001
            traceback.print_exc()
            return f"The metric {name!r} raised {type(error).__name__}: {error}"
        try:
            if value is not None:
                result(name, value, unit=unit, better=better)
        except (TypeError, ValueError) as error:
            return f"The metric {name!r} returned {value!r:.80}: {error}."
    return ""


if __name__ == "__main__":
    main()
