"""How often the known-answer programs get their known answer."""

import argparse
from pathlib import Path

import known_answers
from build_tree import Words

RUNS = 20
LEAST_RIGHT = 19 / 20


def tabulate(options: argparse.Namespace, folder: Path, runs: int, seconds: float, flags: Words) -> bool:
    names = [name for name in known_answers.names() if options.only in name]
    if not names:
        raise RuntimeError(f"no known-answer program is named like '{options.only}'")
    met = True
    print(f"  {'program':30} {'answer':>8} {'right':>7} {'wrong findings':>15} {'suspects':>9}")
    for name in names:
        outcomes = [known_answers.run(name, known_answers.LEVELS[i % 2], seconds, folder, flags) for i in range(runs)]
        right = sum(outcome.right for outcome in outcomes)
        wrong = [finding for outcome in outcomes for finding in outcome.wrong]
        suspects = sum(outcome.report["totals"]["suspect_lines"] for outcome in outcomes)
        expects_finding = outcomes[0].expects_finding
        on_target = right >= (LEAST_RIGHT if expects_finding else 1) * runs
        met &= on_target
        print(f"  {name:30} {'finding' if expects_finding else 'none':>8} {f'{right}/{runs}':>7} {len(wrong):15}"
              f" {suspects:9}{'' if on_target else '  MISSED'}  {'; '.join(sorted(set(wrong)))}".rstrip(), flush=True)
    return met


def measure(options: argparse.Namespace, folder: Path) -> bool:
    """each known-answer program for a second, without tables, half at -O0 and half at -O2"""
    return tabulate(options, folder, options.runs or RUNS, 1, [])


def measure_paced(options: argparse.Namespace, folder: Path) -> bool:
    """the same for three seconds at --overhead 1: no head start, and the pace of a long recording's end"""
    return tabulate(options, folder, options.runs or 2, 3, ["--overhead", 1])
