"""How often `hitmap compare` and `hitmap diff` call a difference that is not there, or miss one."""

import argparse
import collections
import shlex
import statistics
from pathlib import Path

from build_tree import ENGINE, WORKLOAD, words
from verbs import record, result_of

ITSELF, SLOWER = "a command with itself", "with 10% more work"
MILLIONS_OF_STEPS = 10
SELF_COMPARISONS = 100
MOST_FALSE_CALLS = 10
REAL_COMPARISONS = 20
FEWEST_TRUE_CALLS = 18
ENGINE_VARIANTS = ("--workload ro", "--workload rw", "--old-snapshot on", "--buffers 128",
                   "--buffers 128 --eviction reclaimer")
DIFFS_OF_EACH = 5
RECORDING_SECONDS = 2


def verdicts(label: str, count: int, steps_of_b: int) -> collections.Counter[str]:
    commands = [shlex.join(words(WORKLOAD, 1, steps)) for steps in (MILLIONS_OF_STEPS, steps_of_b)]
    results = [result_of("compare", *commands) for _ in range(count)]
    tally = collections.Counter(str(result["verdict"]) for result in results)
    listing = ", ".join(f"{tally[verdict]} {verdict}" for verdict in ("better", "worse", "same", "unclear"))
    ratio, seconds = (statistics.median(result[key] for result in results) for key in ("ratio", "median_a"))
    print(f"  {label:24} {listing}; median ratio {ratio:.3f}, runs of {1000 * seconds:.0f} ms", flush=True)
    return tally


def measure_compare(options: argparse.Namespace, _: Path) -> bool:
    """the verdicts of hitmap compare on wall time, where the truth is known"""
    met = True
    if options.only in ITSELF:
        tally = verdicts(ITSELF, options.runs or SELF_COMPARISONS, MILLIONS_OF_STEPS)
        met &= (tally["better"] + tally["worse"]) * SELF_COMPARISONS <= MOST_FALSE_CALLS * tally.total()
    if options.only in SLOWER:
        tally = verdicts(SLOWER, options.runs or REAL_COMPARISONS, MILLIONS_OF_STEPS * 11 // 10)
        met &= tally["worse"] * REAL_COMPARISONS >= FEWEST_TRUE_CALLS * tally.total()
    return met


def measure_diff(options: argparse.Namespace, folder: Path) -> bool:
    """the changes that hitmap diff claims between two recordings of one command"""
    count = options.runs or DIFFS_OF_EACH
    paths = folder / "before.data", folder / "after.data"
    mistaken: list[bool] = []
    for flags in (flags for flags in ENGINE_VARIANTS if options.only in flags):
        claims = []
        for _ in range(count):
            for path in paths:
                record(path, words(ENGINE, *flags.split(), "--seconds", RECORDING_SECONDS))
            claims.append([f"{change['name']} {'verdict' if change['verdict_changed'] else change['change']}"
                           for change in result_of("diff", *paths)["changes"]
                           if change["verdict_changed"] or change["change"] in ("gone", "fell", "new", "rose")])
        print(f"  {flags:36} {sum(map(bool, claims))} of {count}  {', '.join(sum(claims, []))}".rstrip(), flush=True)
        mistaken += map(bool, claims)
    return sum(mistaken) * SELF_COMPARISONS <= MOST_FALSE_CALLS * len(mistaken)
