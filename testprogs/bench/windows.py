"""Looking at a live recorder's windows from outside, and stopping it in the middle of one."""

import contextlib
import ctypes
import os
import signal
import sys
import time
from pathlib import Path

PIDFD_GETFD = 438
LIBC = ctypes.CDLL(None)


def state_of(pid: int) -> str:
    """X once it is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "X"


def guardian_of(recorder: int) -> int:
    for child in Path(f"/proc/{recorder}/task/{recorder}/children").read_text().split():
        if Path(f"/proc/{child}/comm").read_text() == "hitmap-guardian\n":
            return int(child)
    raise RuntimeError("the recorder has no guardian")


def perf_descriptors(pid: int) -> list[int]:
    found = []
    for name in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            if "perf_event" in os.readlink(f"/proc/{pid}/fd/{name}"):
                found.append(int(name))
    return found


def armed_times(recorder: int) -> list[int]:
    """For each thread in the open window, the nanoseconds that it has run with its breakpoints set."""
    times = []
    process = os.pidfd_open(recorder)
    for number in perf_descriptors(recorder):
        if (copy := LIBC.syscall(PIDFD_GETFD, process, number, 0)) >= 0:
            # Only the leader of a thread's breakpoints gives three words: its count, a time and its id.
            words = os.read(copy, 24)
            if len(words) == 24 and (armed := int.from_bytes(words[8:16], sys.byteorder)):
                times.append(armed)
            os.close(copy)
    os.close(process)
    return times


def is_armed(recorder: int) -> bool:
    before = armed_times(recorder)
    time.sleep(0.03)
    return armed_times(recorder) != before


def signal_in_window(recorder: int, number: int, seconds: float) -> bool:
    """Sends the signal at the first sign of a window."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if armed_times(recorder):
            os.kill(recorder, number)
            return True
    return False


def stop_in_window(recorder: int, seconds: float = 20) -> bool:
    """Leaves it stopped by SIGSTOP, with breakpoints that have just been seen armed."""
    deadline = time.monotonic() + seconds
    while signal_in_window(recorder, signal.SIGSTOP, deadline - time.monotonic()):
        while state_of(recorder) not in "TZX":
            time.sleep(0.001)
        if is_armed(recorder):
            return True
        os.kill(recorder, signal.SIGCONT)
    return False
