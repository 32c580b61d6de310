"""What recording costs a CPU-bound program."""

import argparse
import functools
import os
import subprocess
from pathlib import Path

from build_tree import HITMAP, WORKLOAD, Words, words
from paired import median_slowdown

PAIRS = 15
MILLIONS_OF_STEPS = 500
MOST_OVERHEAD = 0.05


def seconds(prefix: Words, threads: int, folder: Path) -> float:
    done = subprocess.run(words(*prefix, WORKLOAD, threads, MILLIONS_OF_STEPS), cwd=folder, capture_output=True,
                          text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return float(done.stdout.split("=")[1])


def measure(options: argparse.Namespace, folder: Path) -> bool:
    """a CPU-bound program's own wall time, recorded over not recorded"""
    cpus = len(os.sched_getaffinity(0))
    met = True
    for label, threads in (("one thread", 1), (f"a thread on each of the {cpus} CPUs", cpus)):
        met &= MOST_OVERHEAD >= median_slowdown(label, options.runs or PAIRS,
                                                functools.partial(seconds, [], threads, folder),
                                                functools.partial(seconds, [HITMAP, "record", "--"], threads, folder))
    return met
