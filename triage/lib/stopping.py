"""The process's shutdown flag. Long-running work checks it between items."""

# Not an Event: a signal handler that took the Event's lock could deadlock its own thread.
_is_stopping = False


def begin_stopping() -> None:
    global _is_stopping
    _is_stopping = True


def is_stopping() -> bool:
    return _is_stopping
