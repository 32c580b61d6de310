"""Judges hitmap's advice by trying it, on generated programs whose right answer nobody has written down.

For each seed, the program is drawn (referee_programs) and built (referee_source). Its private work is calibrated and
its best split is found (referee_layouts, referee_timing). Then it is profiled, and the advised layout is timed beside
the best split and the original. referee_score compares what was said with what was measured.

A seed's folder has the source, the binary, the recording and the measurements. Only what the folder lacks is made, so
with `--keep` a later run judges the same recordings by another hitmap.
"""

import argparse
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from build_tree import HITMAP, Report, profile, run_checked
from referee_layouts import LINE_PAIR, advised, as_declared, lines_on_object, splits
from referee_programs import Program, draw_program
from referee_score import HEADING, Outcome, print_misses, print_scores, row
from referee_source import program_source
from referee_timing import COMPILE, Trial, survey, try_afresh

# Work on hitmap uses the seeds below 1000, so that these stay a fair test.
REPORTED_SEEDS = "1000-1099"
MOST_THREADS = 8
PROFILED_MILLISECONDS = 1500

Measurements = dict[str, Any]


def seed_list(text: str) -> list[int]:
    seeds: list[int] = []
    for part in text.split(","):
        first, dash, last = part.partition("-")
        if not first.isdecimal() or (dash and not (last.isdecimal() and int(first) <= int(last))):
            raise argparse.ArgumentTypeError(f"'{part}' is neither a seed nor a range such as 0-59")
        seeds += range(int(first), int(last or first) + 1)
    return list(dict.fromkeys(seeds))


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("options of referee")
    group.add_argument("--seeds", type=seed_list, default=REPORTED_SEEDS, metavar="LIST",
                       help="such as 0-59,72 (default: %(default)s; develop on those below 1000)")
    group.add_argument("--keep", type=Path, metavar="FOLDER",
                       help="keep programs, recordings and measurements there, and reuse those that it has")
    group.add_argument("--record-anew", action="store_true", help="with --keep, reuse the measurements only")


def printed_address(output: str) -> int:
    return int(output.partition(":")[0], 16)


def build(program: Program, folder: Path) -> None:
    source, text = folder / "program.c", program_source(program)
    if source.exists() and source.read_text() != text:
        raise RuntimeError(f"{folder} is of another generator or number of CPUs; remove it, or keep elsewhere")
    if not (folder / "program").exists():
        folder.mkdir(parents=True, exist_ok=True)
        source.write_text(text)
        run_checked([*COMPILE, source.name, "-o", "program"], cwd=folder)


def surveyed(program: Program, folder: Path, scratch: Path) -> Measurements:
    start = printed_address(run_checked([folder / "program", 0, 1]).stdout) % LINE_PAIR
    names = splits(program)
    found = survey(program, as_declared(program, start), list(names), scratch)
    return {"start": start, "work": found.work, "best": names[found.best], "trials": {"best": asdict(found.trial)},
            "screened": {names[layout]: ratio for layout, ratio in found.screened.items()}}


def report_of(folder: Path, work: int, record_anew: bool) -> tuple[Report, int]:
    """Also returns the object's address in the recording."""
    output = folder / "output.txt"
    if record_anew or not output.exists():
        output.unlink(missing_ok=True)
        report, printed = profile(["--", "./program", PROFILED_MILLISECONDS, work], folder)
        output.write_text(printed)
    else:
        run_checked([HITMAP, "report", "--format", "json", "-o", "report.json", "hitmap.data"], cwd=folder, timeout=300)
        report = json.loads((folder / "report.json").read_text())
    return report, printed_address(output.read_text())


def judge(program: Program, folder: Path, scratch: Path, record_anew: bool) -> Outcome:
    build(program, folder)
    kept = folder / "measurements.json"
    if not kept.exists():
        (folder / "output.txt").unlink(missing_ok=True)  # A recording that is left had another amount of work.
        kept.write_text(json.dumps(surveyed(program, folder, scratch), indent=1))
    measured = json.loads(kept.read_text())
    report, address = report_of(folder, measured["work"], record_anew)
    if address % LINE_PAIR != measured["start"]:
        raise RuntimeError(f"seed {program.seed}: the object lay elsewhere in its lines when it was profiled")

    lines = lines_on_object(program, address, report)
    original, advice = as_declared(program, address), advised(program, address, lines)
    best = next(layout for layout, name in splits(program).items() if name == measured["best"])
    # Gains vary with the CPUs' distance, so other advice needs a trial of its own, with the best split beside it.
    key = "best" if advice in (original, best) else " ".join(map(str, advice))
    trials = measured["trials"]
    if key not in trials:
        trials[key] = asdict(try_afresh(program, measured["work"], original, advice, best, scratch,
                                        expected_cost=trials["best"]["cost"]))
        kept.write_text(json.dumps(measured, indent=1))
    trial = Trial(**trials[key] | ({"advised": 1} if advice == original else {}))
    return Outcome(program, address, lines, measured["best"], min(measured["screened"].values()), trial)


def measure(options: argparse.Namespace, scratch: Path) -> bool:
    """whether the advice survives being tried, on generated programs"""
    threads = min(len(os.sched_getaffinity(0)), MOST_THREADS)
    if threads < 2:
        raise RuntimeError("the referee needs two CPUs")
    print('  Ratios are speeds, the original being 1. (no) means "padding will not help", and (?) "measure it".')
    print(HEADING, flush=True)
    outcomes = []
    for seed in options.seeds:
        folder = (options.keep or scratch).resolve() / str(seed)
        outcomes.append(judge(draw_program(seed, threads), folder, scratch, options.record_anew))
        print(row(outcomes[-1]), flush=True)
    print_misses(outcomes)
    return print_scores(outcomes)
