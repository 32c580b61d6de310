"""What half a minute of recording costs PostgreSQL under pgbench, beside perf."""

import argparse
import bisect
import contextlib
import itertools
import os
import statistics
import subprocess
import time
from pathlib import Path

import postgres
from overhead import PERF, ROUNDS, SECONDS, Run, compare, estimate_in

MOST = 0.05
LEAD_IN = 2  # seconds of load before a tool attaches
POLL = 0.025
LINGERING = 1.1  # the kernel keeps its hooks in the scheduler for a second after the last event has closed
LOGGED = ("--log", "--sampling-rate=0.1")

Span = tuple[float, float]


class Transactions:
    """The times at which pgbench's logged transactions ended."""

    def __init__(self, folder: Path) -> None:
        self.times: list[float] = []
        for log in folder.glob("pgbench_log.*"):
            self.times += [int(row[4]) + int(row[5]) / 1e6 for row in map(str.split, log.read_text().splitlines())]
            log.unlink()
        self.times.sort()

    def count(self, span: Span) -> int:
        return bisect.bisect(self.times, span[1]) - bisect.bisect(self.times, span[0])

    def rate(self, span: Span) -> float:
        return self.count(span) / (span[1] - span[0])


def count_descriptors(process: subprocess.Popen[str]) -> list[tuple[float, int]]:
    """Again and again, until it has ended."""
    polls = []
    with contextlib.suppress(OSError):
        while process.poll() is None:
            polls.append((time.time(), len(os.listdir(f"/proc/{process.pid}/fd"))))
            time.sleep(POLL)
    postgres.finish(process)
    return polls


def find_detachments(polls: list[tuple[float, int]], processes: int) -> list[Span]:
    """The recorder is away while it lacks the descriptors that it first had for the server's processes."""
    settled = round(2 / POLL)
    usual = statistics.median(count for _, count in polls[:settled])
    stretches = [list(group) for is_away, group in
                 itertools.groupby(polls[settled:], lambda poll: poll[1] <= usual - processes) if is_away]
    spans = [(stretch[0][0] + LINGERING, stretch[-1][0] - POLL) for stretch in stretches]
    return [(start, end) for start, end in spans if end - start > 10 * POLL]


def cost_against_detachments(transactions: Transactions, whole: Span, detachments: list[Span]) -> float:
    """The machine's speed drifts, so each attached stretch is held against the detachments on either side of it."""
    free = [(whole[0] - LEAD_IN / 2, whole[0]), *detachments]
    expected = sum(map(transactions.count, detachments)) + transactions.rate(free[-1]) * (whole[1] - free[-1][1])
    for before, after in itertools.pairwise(free):
        expected += (transactions.rate(before) + transactions.rate(after)) / 2 * (after[0] - before[1])
    return expected / transactions.count(whole) - 1


def run_pgbench(tool: str, server: postgres.Server) -> Run:
    """Both tools attach once the clients have connected, and pay for their start within the run."""
    load = server.load((*postgres.SELECT_ONLY, *LOGGED), LEAD_IN + SECONDS + 1)
    time.sleep(LEAD_IN)
    pids = [str(server.pid), *Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()]
    whole = (time.time(), time.time() + SECONDS)
    if tool == "hitmap":
        recorder = server.start_recording(SECONDS)
    else:
        recorder = server.spawn(*((*PERF, "-p", ",".join(pids), "--") if tool == "perf" else ()), "sleep", SECONDS)
    # In every run, since the polling itself disturbs the server.
    polls = count_descriptors(recorder)
    postgres.finish(load)
    transactions = Transactions(server.folder)
    seconds = 1 / transactions.rate(whole)
    if tool != "hitmap":
        return Run(seconds)
    detachments = find_detachments([poll for poll in polls if poll[0] <= whole[1]], len(pids))
    return Run(seconds, estimate=estimate_in(server.run("./hitmap", "report", "--format", "json")),
               within=cost_against_detachments(transactions, whole, detachments) if detachments else None)


def measure(options: argparse.Namespace, _: Path) -> bool:
    """PostgreSQL's time for each transaction, attached over not attached"""
    if not postgres.is_installed():
        print("  skipped: PostgreSQL 15 or its headers are not installed")
        return True
    with postgres.server() as server:
        return MOST >= compare("pgbench -S, 2 clients", options.runs or ROUNDS, lambda tool: run_pgbench(tool, server))
