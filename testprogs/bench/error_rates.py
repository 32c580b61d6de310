"""How often `hitmap compare`, at its defaults, calls a difference that is not there or misses one."""

import argparse
import collections
import shlex
import statistics
from pathlib import Path

from build_tree import WORKLOAD, words
from verbs import result_of

ITSELF, SLOWER = "a command with itself", "with 10% more work"
MILLIONS_OF_STEPS = 10
SELF_COMPARISONS = 100
MOST_FALSE_CALLS = 10
REAL_COMPARISONS = 20
FEWEST_TRUE_CALLS = 18


def verdicts(label: str, count: int, steps_of_b: int) -> collections.Counter[str]:
    commands = [shlex.join(words(WORKLOAD, 1, steps)) for steps in (MILLIONS_OF_STEPS, steps_of_b)]
    results = [result_of("compare", *commands) for _ in range(count)]
    tally = collections.Counter(str(result["verdict"]) for result in results)
    listing = ", ".join(f"{tally[verdict]} {verdict}" for verdict in ("better", "worse", "same", "unclear"))
    ratio, seconds = (statistics.median(result[key] for result in results) for key in ("ratio", "median_a"))
    print(f"  {label:24} {listing}; median ratio {ratio:.3f}, runs of {1000 * seconds:.0f} ms", flush=True)
    return tally


def measure(options: argparse.Namespace, _: Path) -> bool:
    """the verdicts of hitmap compare on wall time, where the truth is known"""
    met = True
    if options.only in ITSELF:
        tally = verdicts(ITSELF, options.runs or SELF_COMPARISONS, MILLIONS_OF_STEPS)
        met &= (tally["better"] + tally["worse"]) * SELF_COMPARISONS <= MOST_FALSE_CALLS * tally.total()
    if options.only in SLOWER:
        tally = verdicts(SLOWER, options.runs or REAL_COMPARISONS, MILLIONS_OF_STEPS * 11 // 10)
        met &= tally["worse"] * REAL_COMPARISONS >= FEWEST_TRUE_CALLS * tally.total()
    return met
