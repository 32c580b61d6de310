"""What a recorder that SIGSTOP caught in a window costs a thread whose futex word is watched."""

import argparse
import os
import signal
import statistics
import subprocess
import time
from pathlib import Path

from build_tree import HITMAP, SOURCE, words
from windows import guardian_of, stop_in_window

ROUNDS = 15
LEAST_SPEED = 0.9


def calls_a_second(program: "subprocess.Popen[str]") -> float:
    def count() -> tuple[int, float]:
        assert program.stdin and program.stdout
        print("calls", file=program.stdin, flush=True)
        return int(program.stdout.readline()), time.monotonic()
    time.sleep(0.15)
    first, began = count()
    time.sleep(0.25)
    last, ended = count()
    return (last - first) / (ended - began)


def speed_while_stopped(program: "subprocess.Popen[str]", folder: Path, guarded: bool) -> float:
    plain = calls_a_second(program)
    with subprocess.Popen(words(HITMAP, "record", "--source", "watch", "-p", program.pid), cwd=folder,
                          stderr=subprocess.DEVNULL) as recorder:
        try:
            if not stop_in_window(recorder.pid):
                raise RuntimeError("no window was seen")
            if not guarded:
                os.kill(guardian_of(recorder.pid), signal.SIGKILL)
            return calls_a_second(program) / plain
        finally:
            recorder.kill()


def measure(options: argparse.Namespace, folder: Path) -> bool:
    """futex calls a second while hitmap is stopped in a window, over those without hitmap"""
    subprocess.run(words("cc", "-O2", "-D_GNU_SOURCE", "-pthread", "-I", SOURCE / "libanalyze" / "include",
                         SOURCE / "tool" / "tests" / "programs" / "steered.c", "-o", folder / "steered"), check=True)
    speeds: dict[bool, list[float]] = {True: [], False: []}
    with subprocess.Popen([folder / "steered"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
        assert program.stdout
        program.stdout.readline()
        for _ in range(options.runs or ROUNDS):
            for guarded, found in speeds.items():
                found.append(speed_while_stopped(program, folder, guarded))
    for guarded, found in speeds.items():
        print(f"  {'with its guardian' if guarded else 'with the guardian killed':26} median "
              f"{statistics.median(found):.2f}, lowest {min(found):.2f}, {len(found)} stops")
    return statistics.median(speeds[True]) >= LEAST_SPEED
