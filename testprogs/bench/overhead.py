"""What half a minute of recording costs, beside `perf record -e cpu-clock` at its own default rate."""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
from pathlib import Path
from typing import Callable, NamedTuple

from build_tree import HITMAP, WORKLOAD, Words, words

ROUNDS = 7
SECONDS = 30
MOST_IF_CPU_BOUND = 0.02
PERF = ("perf", "record", "--quiet", "--no-buildid", "-e", "cpu-clock", "-o", "perf.data")
TRIAL_MILLIONS = 200


class Run(NamedTuple):
    time: float  # for a fixed amount of work
    interrupted: float | None = None  # a part of that
    estimate: float | None = None  # the report's
    within: float | None = None  # the cost, by comparing moments of this one run


def compare(label: str, rounds: int, run: Callable[[str], Run]) -> float:
    """Each round runs every tool, and none, in random order. Returns hitmap's median cost."""
    tools = ["hitmap", "perf"] if shutil.which("perf") else ["hitmap"]
    results = [{tool: run(tool) for tool in random.sample(["none", *tools], len(tools) + 1)} for _ in range(rounds)]
    print(f"  {label}, {rounds} rounds of {SECONDS} s")
    medians = {}
    for tool in tools:
        costs = sorted(each[tool].time / each["none"].time - 1 for each in results)
        medians[tool] = statistics.median(costs)
        row = f"    {tool:7} {medians[tool]:+6.1%}   rounds from {costs[0]:+.1%} to {costs[-1]:+.1%}"
        if results[0][tool].interrupted is not None:
            added = statistics.median((each[tool].interrupted or 0) - (each["none"].interrupted or 0)
                                      for each in results)
            row += f"   in interruptions {added:+.2%}"
        if tool == "hitmap":
            row += f"   its own estimate {statistics.median(each[tool].estimate or 0 for each in results):.1%}"
        print(row, flush=True)
        within = sorted(run.within for run in (each[tool] for each in results) if run.within is not None)
        if within:
            print(f"            {statistics.median(within):+6.1%}   against its own detachments, {len(within)} rounds"
                  f" from {within[0]:+.1%} to {within[-1]:+.1%}", flush=True)
    if "perf" not in tools:
        print("    perf    skipped: it is not installed")
    return medians["hitmap"]


def estimate_in(report: str) -> float:
    return float(json.loads(report)["overhead"]["estimate"])


def output_of(command: Words, folder: Path) -> str:
    done = subprocess.run(words(*command), cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return done.stdout


def run_workload(tool: str, threads: int, millions: int, folder: Path) -> Run:
    prefixes: dict[str, Words] = {"none": [], "hitmap": [HITMAP, "record", "--source", "watch", "--"],
                                  "perf": [*PERF, "--"]}
    output = output_of([*prefixes[tool], WORKLOAD, threads, millions], folder)
    seconds, interrupted = map(float, re.findall(r"= (\S+)", output))
    estimate = estimate_in(output_of([HITMAP, "report", "--format", "json"], folder)) if tool == "hitmap" else None
    return Run(seconds, interrupted / seconds, estimate)


def measure_cpu_bound(options: argparse.Namespace, folder: Path) -> bool:
    """a CPU-bound program's own wall time, recorded over not recorded"""
    cpus = len(os.sched_getaffinity(0))
    met = True
    for label, threads in (("one thread", 1), (f"a thread on each of the {cpus} CPUs", cpus)):
        if options.only in label:
            millions = round(TRIAL_MILLIONS * SECONDS / run_workload("none", threads, TRIAL_MILLIONS, folder).time)
            met &= MOST_IF_CPU_BOUND >= compare(label, options.runs or ROUNDS,
                                                lambda tool: run_workload(tool, threads, millions, folder))
    return met
