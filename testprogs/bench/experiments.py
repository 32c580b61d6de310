"""The experiments of four pgsql-hackers threads as flags of the snapshot engine, and what was published."""

import re
from typing import NamedTuple

from build_tree import Report


class Experiment(NamedTuple):
    name: str
    a: str  # the engine's flags
    b: str  # flags that B adds, or overrides
    published: str


class Study(NamedTuple):
    part: str  # for --only
    title: str
    experiments: list[Experiment]


def ratio(b: int, a: int, where: str) -> str:
    return f"{b / a:.2f} ({where})"


RO, RW, MIXED = "--workload ro", "--workload rw", "--workload mixed"
POOL = "--buffers 128"
CROWD = "--keys zipfian --write-percent 50 --round-trips --clients"
# At the usual skew most clients are refused their first write, and seldom are 60 xids running.
MILD_CROWD = f"{CROWD} 400 --zipf-exponent 0.5"
ONE_CLEAR = "--redundant-clear off"
UNPUBLISHED = "no figure"
# The lookup's functions, in case the compiler does not inline them all.
LOOKUP_CODE = re.compile(r"lists_as_running|search_(linearly|sorted|hashed)|bucket_for|compare_xids|[qm]sort")

STUDIES = [
    Study("padding", '"Should we cacheline align PGXACT?" (2016-2017): padding', [
        Experiment("Control: no change", RO, "", UNPUBLISHED),
        Experiment("128 bytes", RO, "--layout line128", "a large gain (72 cores)"),
        Experiment("64 bytes", RO, "--layout line64", UNPUBLISHED),
        Experiment("16 bytes", RO, "--layout align16", "a little less than 128 bytes (72 cores)"),
        Experiment("Merged", RO, "--layout merged", UNPUBLISHED),
        Experiment("128 bytes, writing", RW, "--layout line128", "within noise, later a loss (72 cores)"),
        Experiment("16 bytes, writing", RW, "--layout align16", "0.93 and 0.94 (8 sockets, 256 clients)"),
        Experiment("128 bytes, 10% writes", MIXED, "--layout line128", "a clear loss"),
        Experiment("128 bytes, 100 idle", f"{RO} --idle 100", "--layout line128", UNPUBLISHED),
    ]),
    Study("alternatives", "The same thread's alternatives, and the layout of version 14", [
        Experiment("One clear fewer", RO, ONE_CLEAR, "1.01 to 1.11 (8 sockets)"),
        Experiment("16 bytes, one clear fewer", RO, f"--layout align16 {ONE_CLEAR}",
                   "1.01 at 4 clients, 2.43 at 256 (8 sockets)"),
        Experiment("16 bytes, one clear fewer, writing", RW, f"--layout align16 {ONE_CLEAR}",
                   "1.00 to 1.03 (8 sockets)"),
        Experiment("An unrelated pad", RO, "--backend-size 848", "about the gain of aligning (72 cores)"),
        Experiment("A line boundary between the slots", RO, "--slot-offset 52", UNPUBLISHED),
        Experiment("Dense, without reuse", f"{RO} --idle 100", "--layout dense --snapshot-reuse off", UNPUBLISHED),
        Experiment("Dense, with reuse", f"{RO} --idle 100", "--layout dense", UNPUBLISHED),
    ]),
    Study("threshold", '"Avoid extra locks in GetSnapshotData if old_snapshot_threshold < 0" (2016)', [
        Experiment("Threshold on", RO, "--old-snapshot on", ratio(92809, 354077, "POWER8, 32 clients")),
        Experiment("Its fast path", f"{RO} --old-snapshot on", "--old-snapshot fast",
                   ratio(319759, 92809, "POWER8, 32 clients")),
    ]),
    Study("eviction", '"Scaling shared buffer eviction" (2014)', [
        Experiment("Locks on atomics", f"{RO} --lock spinlock", "--lock atomic", UNPUBLISHED),
        Experiment("Atomic clock hand", f"{RO} {POOL}", "--eviction atomic", UNPUBLISHED),
        Experiment("Background reclaimer", f"{RO} {POOL}", "--eviction reclaimer",
                   ratio(205521, 216294, "POWER8, 64 clients")),
    ]),
    Study("lookup", "A lazy hash table for XidInMVCCSnapshot (2017)", [
        Experiment("Hash, 10 clients", f"{CROWD} 10", "--xid-lookup hash", ratio(203813, 203384, "10 clients")),
        Experiment("Hash, 400 clients", f"{CROWD} 400", "--xid-lookup hash", ratio(26899, 13402, "400 clients")),
        Experiment("Hash, 400 clients, less skew", MILD_CROWD, "--xid-lookup hash", UNPUBLISHED),
        Experiment("Sort, 400 clients, less skew", MILD_CROWD, "--xid-lookup sort", UNPUBLISHED),
    ]),
]


def lookup_accesses(report: Report) -> list[Report]:
    """Those that the xid lookup makes on contended or suspect lines."""
    return [access for line in report["lines"] for access in line["accesses"]
            if LOOKUP_CODE.search(access["function"] or "")]
