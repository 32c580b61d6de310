"""What hitmap finds in Debian's PostgreSQL 15."""

import argparse
from pathlib import Path

import postgres
from build_tree import Report, findings

RUNS = 3
SECONDS = 10
SMALL_SHARE = 0.003


def verdict_on(report: Report, prefix: str) -> str | None:
    for line in findings(report):
        if any(access["field"].startswith(prefix) for access in line["accesses"]):
            return str(line["verdict"])
    return None


def measure_findings(options: argparse.Namespace, _: Path) -> bool:
    """ten-second attaches to PostgreSQL 15 under a server-side loop"""
    if not postgres.is_installed():
        print("  skipped: PostgreSQL 15 or its headers are not installed")
        return True
    met = True
    print(f"  {'old_snapshot_threshold':23} {'ProcArrayLock':14} {'control block':14} {'findings':>8} "
          f"{'lines from 0.3% judged':>23} {'least share':>12}")
    with postgres.server() as server:
        for threshold in (-1, 10):
            server.restart(f"old_snapshot_threshold={threshold}")
            for _run in range(options.runs or RUNS):
                report = server.profile(postgres.SERVER_LOOP, SECONDS)
                lock = verdict_on(report, "ProcArrayLock.lock.state")
                control = verdict_on(report, "oldSnapshotControl.")
                large = [line for line in report["lines"] if line["share"] >= SMALL_SHARE]
                judged = sum(line["verdict"] != "unconfirmed" for line in large)
                least = min((line["share"] for line in findings(report) if line["samples"]), default=0)
                met &= lock == "true" and (control is not None) == (threshold > 0) and judged == len(large)
                print(f"  {'on' if threshold > 0 else 'off':23} {lock or '-':14} {control or '-':14} "
                      f"{len(findings(report)):8} {f'{judged}/{len(large)}':>23} {least:12.2%}", flush=True)
    return met
