"""What --heap adds to a program that allocates a million times a second."""

import argparse
import functools
import os
from pathlib import Path

from build_tree import BUILD, HITMAP, Words, run_checked
from paired import median_slowdown

PROGRAM = BUILD / "testprogs" / "bench" / "allocating"
PAIRS = 15
RATE = 1_000_000
MOST_OVERHEAD = 0.10


def seconds(prefix: Words, threads: int, steps: int, folder: Path) -> float:
    done = run_checked([*prefix, PROGRAM, threads, RATE // threads, steps], cwd=folder)
    if "--heap" in done.stderr:
        raise RuntimeError(done.stderr)
    return float(done.stdout.split("=")[1])


def calibrate(threads: int, folder: Path) -> int:
    """The steps between allocations at which the million take a second."""
    steps = 500
    for _ in range(3):
        taken = min(seconds([], threads, steps, folder) for _ in range(2))
        steps = round(steps / taken)
    return steps


def measure(options: argparse.Namespace, folder: Path) -> bool:
    """wall time of a program that allocates and frees a million blocks a second, with --heap over without"""
    cpus = len(os.sched_getaffinity(0))
    met = True
    for label, threads in (("one thread", 1), (f"a thread on each of the {cpus} CPUs", cpus)):
        run = functools.partial(seconds, threads=threads, steps=calibrate(threads, folder), folder=folder)
        print(f"  {label}: {RATE / run([]):,.0f} allocations a second")
        with_heap = functools.partial(run, [HITMAP, "record", "--heap", "--"])
        pairs = options.runs or PAIRS
        met &= MOST_OVERHEAD >= median_slowdown("  over record without --heap", pairs,
                                                functools.partial(run, [HITMAP, "record", "--"]), with_heap)
        median_slowdown("  over not recording", pairs, functools.partial(run, []), with_heap)
    return met
