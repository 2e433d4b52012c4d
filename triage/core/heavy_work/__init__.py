"""Keeps long computations away from the threads that serve pages.

Python runs one thread of a process at a time, so a thread that computes slows every page of its
process. Large inputs therefore go to a child process, a few at a time (`run_in_child`), and
results that cannot change are kept (`kept_result`). Small inputs need neither.
"""

from triage.core.heavy_work.children import run_in_child
from triage.core.heavy_work.kept_results import forget_results, kept_result, prune_results
from triage.core.heavy_work.packed_list import PackedList
from triage.core.heavy_work.priority import at_low_priority
from triage.core.heavy_work.waiting import heavy_slot

__all__ = [
    "PackedList",
    "at_low_priority",
    "forget_results",
    "heavy_slot",
    "kept_result",
    "prune_results",
    "run_in_child",
]
