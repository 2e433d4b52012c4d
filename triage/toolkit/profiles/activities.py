"""Classifies stack frames by name: waiting, garbage collection, layout, synchronous I/O and IPC."""

import re
from functools import lru_cache

from triage.toolkit.profiles.model import GC, Frame

_CACHE_SIZE = 50_000
# Functions that wait, in POSIX, macOS, Windows, the Linux idle loop and language runtimes.
_WAIT_NAMES = """
    accept accept4 clock_nanosleep epoll_pwait epoll_pwait2 epoll_wait futex futex_wait
    futex_abstimed_wait futex_abstimed_wait_cancelable futex_abstimed_wait_common
    futex_abstimed_wait_common64 futex_wait_cancelable lll_lock_wait nanosleep pause poll ppoll
    pselect pselect6 pthread_cond_clockwait pthread_cond_timedwait pthread_cond_wait pthread_join
    select sem_timedwait sem_wait sigsuspend sigtimedwait sigwait usleep wait4 waitid waitpid

    kevent kevent64 kevent_id kevent_qos mach_msg2_trap mach_msg_trap mach_wait_until psynch_cvwait
    psynch_mutexwait semaphore_timedwait_trap semaphore_wait_trap semwait_signal ulock_wait
    ulock_wait2 workq_kernreturn

    DelayExecution RemoveIoCompletion RemoveIoCompletionEx SignalAndWaitForSingleObject
    UserGetMessage UserMsgWaitForMultipleObjectsEx UserWaitMessage WaitForAlertByThreadId
    WaitForMultipleObjects WaitForSingleObject WaitForWorkViaWorkerFactory KiFastSystemCallRet

    acpi_idle_do_entry cpu_do_idle default_idle intel_idle mwait_idle mwait_idle_with_hints
    native_safe_halt poll_idle pv_native_safe_halt

    (idle) PollWrapper ThreadEventQueue::GetEvent::Wait mozilla::ThreadEventQueue::GetEvent::Wait
    runtime.epollwait runtime.futex runtime.gopark runtime.kevent runtime.pthread_cond_wait
    runtime.usleep
"""
_NATIVE_WAITS = frozenset(_WAIT_NAMES.split())
# Prefixes that C libraries and Windows add to those names.
_WAIT_PREFIX = re.compile(r"_*(?:GI__*)?(?:libc_|new_)?(?:Nt|Zw)?([^ (@$]*)")
# Python samplers see only the caller of a wait. Its name is too common to match without the module.
_PYTHON_WAITS = {
    "threading.py": {"wait", "join", "_wait_for_tstate_lock"},
    "selectors.py": {"select"},
    "connection.py": {"wait", "_recv"},
    "pool.py": {"_handle_tasks"},
    "thread.py": {"_worker"},
    "synchronize.py": {"__enter__"},
    "socket.py": {"accept"},
    "subprocess.py": {"_try_wait"},
    "popen_fork.py": {"poll"},
}
# The .NET sampler sees only managed code, so a waiting stack ends in one of these.
_DOTNET_WAIT = re.compile(
    r"(?i:System\.Private\.CoreLib)[\w.]*!System\.Threading\."
    r"(?:(?:Monitor|WaitHandle|ManualResetEventSlim|LowLevel\w+)\.Wait\w*|Thread\.(?:Sleep|Join))\b"
)
_LAUNCHERS = {"sh", "bash", "dash", "zsh", "env", "sudo", "time", "timeout", "perf", "perf-exec"}

_GC = re.compile(
    r"js::gc::|js::Nursery::collect|js::GCMarker|JS_GC\b|nsCycleCollector"
    r"|nsJSContext::GarbageCollect"
    r"|v8::internal::Heap::CollectGarbage|runtime\.gc(?:BgMarkWorker|Drain|AssistAlloc)"
    r"|runtime\.bg(?:sweep|scavenge)|gc_collect_main|GCTaskThread::|\(garbage collector\)"
)
_LAYOUT = re.compile(
    r"(?:mozilla::)?(?:dom::)?(?:PresShell|Document|nsDocument)::"
    r"(?:(?:Do)?Flush(?:PendingNotifications)?|DoReflow|ProcessReflowCommands)\b"
    r"|blink::Document::UpdateStyleAndLayout|Reflow |Style computation"
)
# Work in a nested event loop is not attributed to the script that spins the loop.
_EVENT_LOOP = re.compile(r"(?:mozilla::)?(?:nsThread::ProcessNextEvent|nsRefreshDriver::Tick)")
_SYNC_IPC = re.compile(
    r"(?:mozilla::ipc::)?MessageChannel::(?:WaitForSyncNotify|SendAndWait|WaitForInterruptNotify)"
    r"|mozilla::ipc::MessageChannel::(?:Send|Call)\([^()]*Message\b[^()]*,[^()]*Message\b"
    r"|IPC::SyncChannel::(?:Send|WaitForReply)|mojo::SyncHandleRegistry::Wait"
    r"|\w*(?:MessageManager|MessageSender)\w*(?:::S|\.s)endSyncMessage"
)
_SYNC_IO = re.compile(
    r"_*(?:GI__*)?(?:libc_)?(?:p?readv?|p?writev?|open|openat|f(?:data)?sync|[fl]?x?stat|fstatat"
    r"|getdents|getdirentries|rename|unlink|access)(?:64)?(?:_nocancel)?(?:$|[ (@$])"
    r"|(?:Nt|Zw)(?:(?:Read|Write|Create|Open|FlushBuffers|Query\w+)File(?:Ex)?)\b"
)
_NOTABLE = re.compile(
    "|".join(each.pattern for each in (_GC, _LAYOUT, _EVENT_LOOP, _SYNC_IPC, _SYNC_IO))
)
_NODE_FILES = "node:fs"
_NODE_SYNC_IO = re.compile(r"\w+Sync$")
_NAMELESS = re.compile(
    r"(?:0x[0-9a-f]+|\[unknown\]|\?\?\?|fun_[0-9a-f]+)(?:$| \(in )", re.IGNORECASE
)


def is_launcher(command: str | None) -> bool:
    """Return whether the command only starts the program that is being profiled."""
    return command in _LAUNCHERS


def is_wait(frame: Frame) -> bool:
    """Return whether a sample that ends in this frame was waiting."""
    name = frame.function
    if frame.is_script:
        module = frame.file.replace("\\", "/").rpartition("/")[2]
        return name.rpartition(".")[2] in _PYTHON_WAITS.get(module, ())
    return _is_native_wait(name)


def is_blocking(frame: Frame) -> bool:
    """Return whether a wait under this frame blocks the thread's current work."""
    return is_sync_io(frame) if frame.is_script else _is_native_block(frame.function)


def is_notable(frame: Frame) -> bool:
    """Return False for frames that none of the next five tests can match. It is a fast filter."""
    is_node_io = frame.file.startswith(_NODE_FILES)
    return is_node_io or frame.category == GC or bool(_NOTABLE.match(frame.function))


def is_gc(frame: Frame) -> bool:
    return frame.category == GC or bool(_GC.match(frame.function))


def is_layout(frame: Frame) -> bool:
    return not frame.is_script and bool(_LAYOUT.match(frame.function))


def is_event_loop(frame: Frame) -> bool:
    return bool(_EVENT_LOOP.match(frame.function))


def is_sync_ipc(frame: Frame) -> bool:
    return bool(_SYNC_IPC.match(frame.function))


def is_sync_io(frame: Frame) -> bool:
    if frame.is_script:
        return frame.file.startswith(_NODE_FILES) and bool(_NODE_SYNC_IO.match(frame.function))
    return bool(_SYNC_IO.match(frame.function))


def is_nameless(frame: Frame) -> bool:
    return bool(_NAMELESS.match(frame.function))


# Cached, since threads share most of their function names.
@lru_cache(_CACHE_SIZE)
def _is_native_wait(name: str) -> bool:
    bare = _WAIT_PREFIX.match(name)
    return name in _NATIVE_WAITS or bool(
        (bare and bare[1] in _NATIVE_WAITS) or _DOTNET_WAIT.match(name)
    )


@lru_cache(_CACHE_SIZE)
def _is_native_block(name: str) -> bool:
    return bool(_SYNC_IPC.match(name) or _SYNC_IO.match(name))
