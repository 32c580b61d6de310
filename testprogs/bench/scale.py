"""Time and memory of record and report as a program grows tenfold, and the recorder's memory over time."""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from build_tree import BUILD, HITMAP, Words, findings, words

SWARM = BUILD / "testprogs" / "bench" / "swarm"
SECONDS = 2
# The sizes, and what else the program does. Churn makes a longer recording a larger one too.
GROWTHS: dict[str, tuple[list[int], Words]] = {
    "threads": ([200, 2_000, 20_000], []),
    "processes": ([50, 500, 5_000], []),
    "mappings": ([10_000, 100_000, 1_000_000], []),
    "seconds": ([SECONDS, 10 * SECONDS], ["churn=100"]),
}
MOST_RATIO = 20  # a quadratic step would give 100
CHURN_SECONDS = 24
MOST_CREEP = 1.1


class Cost(NamedTuple):
    cpu: float  # seconds
    memory: float  # MiB at the peak


def memory_of(pid: int, key: str) -> float:
    """MiB, or 0 once it has exited."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) / 1024 for line in lines if line.startswith(key + ":"))


def cost_of(arguments: Words, folder: Path) -> Cost:
    """Of hitmap alone: the usage that wait4 gives includes the recorded program's, and the peak of this one."""
    with subprocess.Popen(words(HITMAP, *arguments), cwd=folder, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        peak = 0.0
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
            peak = memory_of(process.pid, "VmHWM") or peak
            time.sleep(0.001 if arguments[0] == "report" else 0.02)
        # The clock of a process, as clock_getcpuclockid gives it.
        cpu = time.clock_gettime(~process.pid << 3 | 2)
    if process.returncode != 0:
        raise RuntimeError(f"hitmap {arguments[0]} ended with status {process.returncode}")
    return Cost(cpu, peak)


def costs_at(name: str, size: int, others: Words, attached: bool, folder: Path) -> tuple[Cost, Cost, bool]:
    """Of record and of report, and whether the planted line was found."""
    seconds, sizes = (size, others) if name == "seconds" else (SECONDS, [f"{name}={size}", *others])
    if attached:
        with subprocess.Popen(words(SWARM, 600, *sizes), stdout=subprocess.PIPE) as target:
            try:
                assert target.stdout and target.stdout.readline()
                record = cost_of(["record", "-p", target.pid, "--duration", seconds], folder)
            finally:
                target.kill()
    else:
        record = cost_of(["record", "--", SWARM, seconds, *sizes], folder)
    report = cost_of(["report", "--format", "json", "-o", "report.json"], folder)
    lines = findings(json.loads((folder / "report.json").read_text()))
    return record, report, any(line["objects"] == ["tallies"] and line["verdict"] == "false" for line in lines)


def measure_growth(name: str, attached: bool, folder: Path) -> bool:
    sizes, others = GROWTHS[name]
    met, previous = True, None
    for size in sizes:
        record, report, found = costs_at(name, size, others, attached, folder)
        costs = [record, report]
        label = f"{size:,} {name}, {'attached' if attached else 'launched'}"
        print(f"  {label:30}", end="")
        for cost, before in zip(costs, previous or costs):
            for value, earlier, form in zip(cost, before, ("{:6.2f} s", "{:5.0f} MiB")):
                print(form.format(value), f"{value / earlier:4.1f}x" if previous else " " * 5, end=" ")
                met &= value <= MOST_RATIO * earlier
        print("" if found else "the planted line was MISSED", flush=True)
        met, previous = met and found, costs
    return met


def measure_creep(flags: Words, folder: Path) -> bool:
    """Tables fill and are swept, so this compares the highest readings of the last two thirds."""
    command = words(HITMAP, "record", *flags, "--", SWARM, CHURN_SECONDS + 1, "churn=500")
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        readings = []
        for _ in range(3 * CHURN_SECONDS):
            time.sleep(1 / 3)
            readings.append(memory_of(process.pid, "RssAnon"))
    if process.returncode != 0:
        raise RuntimeError(f"hitmap record ended with status {process.returncode}")
    thirds = [max(readings[at:at + CHURN_SECONDS]) for at in range(0, len(readings), CHURN_SECONDS)]
    print(f"  {' '.join(words('record', *flags)) + ' under churn':30} own memory in each third of {CHURN_SECONDS} s: "
          f"{', '.join(f'{third:.1f}' for third in thirds)} MiB, {thirds[2] / thirds[1]:.2f}x", flush=True)
    return thirds[2] <= MOST_CREEP * thirds[1]


def measure(options: argparse.Namespace, folder: Path) -> bool:
    """CPU time and peak memory of record and report as a program grows, each over that at a tenth of the size"""
    print(f"  {'':31} {'record':31}report")
    met = [measure_growth(name, attached, folder) for name in GROWTHS for attached in (False, True)
           if options.only in name and not (attached and name == "seconds")]
    met += [measure_creep(flags.split(), folder) for flags in ("", "--heap") if options.only in "churn"]
    return all(met)
