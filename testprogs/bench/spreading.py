"""Sharing that is spread over many lines or threads, the cost of following short tasks, and the scheduler's tuning."""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from build_tree import BUILD, HITMAP, words
from overhead import output_of
from scale import cost_of

SPREAD = BUILD / "testprogs" / "bench" / "spread"
SHAPES = [("scattered", 1000), ("moving", 40_000), ("threads", 30_000), ("forks", 30_000), ("crowd", 64),
          ("crowd", 500)]
RUNS = 10
LEAST_RIGHT = 0.9
MOST_GROWTH = 15
ALONE, LINGERING, RECORDED = 5, 2, 30  # seconds
MOST_CHURN_LOSS = 0.05


def report_in(folder: Path) -> Any:
    return json.loads(output_of([HITMAP, "report", "--format", "json"], folder))


def measure_shape(shape: str, size: int, runs: int, folder: Path) -> bool:
    shares, alarms = [], 0
    for _ in range(runs):
        output_of([HITMAP, "record", "--source", "watch", "--", SPREAD, shape, size, 3], folder)
        found = report_in(folder)["findings"]
        shares += [found[0]["share"]] if found and found[0]["verdict"] == "false" else []
        output_of([HITMAP, "record", "--source", "watch", "--", SPREAD, shape, size, 3, "padded"], folder)
        alarms += any(finding["verdict"] != "true" for finding in report_in(folder)["findings"])
    print(f"  {shape:10} {size:7,}  right in {len(shares)} of {runs}, with {statistics.median(shares or [0]):4.0%} of "
          f"the time; {alarms} false alarms when padded", flush=True)
    return len(shares) >= LEAST_RIGHT * runs and not alarms


def measure_growth(folder: Path) -> bool:
    times = []
    for seconds in (1, 10):
        output_of([HITMAP, "record", "--source", "watch", "--rate", 20_000, "--overhead", 50, "--", SPREAD,
                   "scattered", 100_000, seconds], folder)
        times.append(statistics.median(cost_of(["report"], folder).cpu for _ in range(3)))
    print(f"  100,000 lines: the report of 1 s takes {times[0]:.2f} s, "
          f"and that of 10 s {times[1] / times[0]:.1f} times as long")
    return times[1] <= MOST_GROWTH * times[0]


def measure(options: argparse.Namespace, folder: Path) -> bool:
    """false sharing over many lines, short tasks and crowds of threads; the time to report 100,000 lines"""
    met = [measure_shape(shape, size, options.runs or RUNS, folder) for shape, size in SHAPES if options.only in shape]
    return all(met + ([measure_growth(folder)] if options.only in "growth" else []))


def churn_losses(shape: str, folder: Path) -> tuple[float, float, float]:
    """Against the time before and after, against the usual tenth of a second meanwhile, and as estimated."""
    command = words(SPREAD, shape, 10_000, 2 * ALONE + LINGERING + RECORDED)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        time.sleep(ALONE)
        output_of([HITMAP, "record", "--source", "watch", "-p", run.pid, "--duration", RECORDED], folder)
        tenths = [int(count) for count in run.communicate()[0].split()]
    recorded = tenths[10 * ALONE:10 * (ALONE + RECORDED)]
    alone = statistics.mean(tenths[:10 * ALONE] + tenths[-10 * ALONE:])
    return (1 - statistics.mean(recorded) / alone, 1 - statistics.mean(recorded) / statistics.median(recorded),
            report_in(folder)["overhead"]["estimate"])


def measure_churn(options: argparse.Namespace, folder: Path) -> bool:
    """the throughput that half a minute of recording takes from a program with a thread or a fork for each task"""
    met = True
    for shape in (shape for shape in ("thread-churn", "fork-churn") if options.only in shape):
        whole, within, estimates = zip(*(churn_losses(shape, folder) for _ in range(options.runs or 5)))
        print(f"  {shape:13} loses {statistics.median(whole):+.1%} ({min(whole):+.1%} to {max(whole):+.1%}); against "
              f"its usual moment {statistics.median(within):+.1%}; estimated {statistics.median(estimates):.1%}",
              flush=True)
        met &= statistics.median(whole) <= MOST_CHURN_LOSS
    return met


def sweep(options: argparse.Namespace, folder: Path) -> bool:
    """what halving and doubling each of the scheduler's numbers does in the simulator"""
    print(output_of([BUILD / "libanalyze" / "tests" / "sweep", *options.only.split()], folder), end="")
    return True
