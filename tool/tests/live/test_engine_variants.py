"""What a report says of the snapshot engine's variants."""

import re
from pathlib import Path

import pytest

from build_tree import ENGINE, findings, profile
from experiments import MILD_CROWD, lookup_accesses
from support import PATIENCE, patiently, require_watchpoints


def report_naming(flags, pattern):
    """The report and the engine's output, once a finding has such a field."""
    def attempt(seconds):
        report, output = profile(["--source", "watch", "--", ENGINE, *flags.split(), "--seconds", seconds], Path.cwd())
        if seconds == PATIENCE[-1] and report["totals"]["cpus"] < 2:
            pytest.skip("other work kept the engine's threads on one CPU")
        fields = [access["field"] for line in findings(report) for access in line["accesses"]]
        return (report, output) if any(re.fullmatch(pattern, field) for field in fields) else None
    require_watchpoints()
    return patiently(attempt)


@pytest.mark.parametrize("flags, pattern", [
    ("--layout align16", r"slots\[\d\]\.slot\.xmin"),
    ("--layout line128", r"slots\[\d\]\.slot\.xmin"),
    ("--layout merged --backend-size 848", r"slots\[\d\]\.slot\.xmin"),
    ("--layout dense --workload rw", r"dense_xids\[\d\]"),
    ("--lock spinlock", r"ProcArrayLock\.guard"),
    ("--buffers 64 --eviction atomic", r"strategy\.hand"),
])
@pytest.mark.quick_cases("--layout merged*", "--lock spinlock*")
def test_a_variants_tables_name_what_it_fights_over(flags, pattern):
    report_naming(f"--counters padded {flags}", pattern)


@pytest.mark.parametrize("lookup, work", [("hash", "hash tables"), ("sort", "sorts")])
def test_the_xid_lookup_is_absent_from_the_report(lookup, work):
    report, output = report_naming(f"{MILD_CROWD} --xid-lookup {lookup}", r"(ProcArray|XidGen)Lock\.state")
    assert re.search(rf" [1-9]\d* {work}", output)
    assert lookup_accesses(report) == []
