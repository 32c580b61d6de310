"""Debian's stripped PostgreSQL 15, attached to by an ordinary user while pgbench loads it."""

import pytest

import postgres
from real_server import verdict_on
from build_tree import findings
from support import fields_of, require_watchpoints


@pytest.fixture(scope="module")
def server():
    require_watchpoints()
    if not postgres.is_installed():
        pytest.skip("PostgreSQL 15 or its headers are not installed")
    with postgres.server() as running:
        trial = running.spawn("./hitmap", "record", "true").communicate()[0]
        if "perf_event_open" in trial:
            pytest.skip(trial)
        yield running


def profile_until(server, script, *prefixes):
    for seconds in (4, 10, 10):
        report = server.profile(script, seconds)
        if all(verdict_on(report, prefix) for prefix in prefixes):
            return report
    pytest.fail(f"no verdict on {prefixes} in {[line['title'] for line in report['lines']]}")


def test_the_proc_array_lock_is_true_sharing_and_the_old_snapshot_block_is_idle(server):
    report = profile_until(server, postgres.SERVER_LOOP, "ProcArrayLock.lock.state")
    assert verdict_on(report, "ProcArrayLock.lock.state") == "true"
    assert not any("oldSnapshotControl" in line["objects"] for line in report["lines"])
    assert ("LWLock", "state") in [(field["type"], field["field"]) for field in report["fields"]]


@pytest.mark.exhaustive
def test_the_old_snapshot_block_is_named_by_field_when_it_is_on(server):
    server.restart("old_snapshot_threshold=10")
    report = profile_until(server, postgres.SERVER_LOOP, "oldSnapshotControl.")
    [line] = [line for line in findings(report) if line["objects"] == ["oldSnapshotControl"]]
    assert line["verdict"] == "true"
    assert {"oldSnapshotControl.mutex_current", "oldSnapshotControl.mutex_latest_xmin"} <= fields_of(line)
