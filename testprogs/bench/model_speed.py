"""What the model source costs: against ThreadSanitizer, by the number of threads, and in memory."""

import argparse
import statistics
import subprocess
from pathlib import Path

from build_tree import ENGINE_MODEL, HITMAP, SOURCE, words
from costs import Cost, cost_of
from verbs import result_of

RUNS = 5
MOST_OVER_TSAN = 2
MOST_AT_MANY_THREADS = 3
MOST_MEMORY_GROWTH = 1.1  # what two equal runs may differ by
FEW = "--clients 4 --transactions 100000"
MANY = "--clients 256 --transactions 4000"


def model_costs(flags: str, folder: Path) -> tuple[Cost, Cost]:
    return cost_of([HITMAP, "record", "--", ENGINE_MODEL, *flags.split()], folder), cost_of([HITMAP, "report"], folder)


def build_with_tsan(folder: Path) -> Path:
    sources = sorted((SOURCE / "testprogs" / "snapshot").glob("*.c"))
    subprocess.run(words("cc", "-std=gnu11", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", "-fsanitize=thread", "-I",
                         SOURCE / "libanalyze" / "include", *sources, "-o", folder / "tsan", "-lm"), check=True)
    return folder / "tsan"


def show(label: str, recording: float, whole: float, most: float) -> bool:
    print(f"  {label:62} {recording:6.2f} {whole:12.2f} {most:7}", flush=True)
    return max(recording, whole) <= most


def measure(options: argparse.Namespace, folder: Path) -> bool:
    """the model source's CPU time and memory on the snapshot engine"""
    tsan, runs = build_with_tsan(folder), options.runs or RUNS
    print(f"  {'':62} record  with report  target")
    met = True
    per_access = {}
    for flags in (FEW, MANY, "--clients 4 --workload rw --transactions 50000"):
        rounds = [(cost_of([tsan, *flags.split()], folder), *model_costs(flags, folder)) for _ in range(runs)]
        # TSan's, the recording's, and that with the report's.
        times = [(other.cpu_seconds, own.cpu_seconds, own.cpu_seconds + report.cpu_seconds)
                 for other, own, report in rounds]
        met &= show(f"over TSan: {flags}", statistics.median(own / other for other, own, _ in times),
                    statistics.median(whole / other for other, _, whole in times), MOST_OVER_TSAN)
        accesses = result_of("report", "--top", 1, folder / "hitmap.data")["model"]["accesses"]
        per_access[flags] = (statistics.median(own for _, own, _ in times) / accesses,
                             statistics.median(whole for _, _, whole in times) / accesses)
    few, many = per_access[FEW], per_access[MANY]
    met &= show("an access at 256 threads over one at 4", many[0] / few[0], many[1] / few[1], MOST_AT_MANY_THREADS)

    short, long = (model_costs(f"--clients 16 --transactions {count}", folder) for count in (20000, 200000))
    met &= show("peak memory of ten times the run", long[0].megabytes / short[0].megabytes,
                max(cost.megabytes for cost in long) / max(cost.megabytes for cost in short), MOST_MEMORY_GROWTH)
    return met
