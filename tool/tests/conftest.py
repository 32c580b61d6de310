"""
Fixtures and marks for the end-to-end scenarios. HITMAP_BUILD names the build folder to test.

Every test_*.py here is picked up. A test without a mark is taken to sample live: it runs alone, in the quick suite. Put
a mark on a test (`@pytest.mark.parallel`), on one of its cases (`pytest.param(..., marks=...)`) or on a whole file
(`pytestmark = pytest.mark.parallel`) to change that. MARKS says what each means.
"""

import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

import cpu_lock

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "testprogs" / "bench"))
pytest.register_assert_rewrite("installation", "support")

MARKS = {
    "parallel": "passes however busy the CPUs are, so it runs beside other tests. If it calls require_watchpoints "
                "all the same, it first waits until it is alone.",
    "live": "needs the CPUs to itself, though its file is marked parallel. The watchpoints fixture implies it.",
    "exhaustive": "runs only in `./dev test all`. For further cases of a feature that the quick suite covers.",
    "sanitized": "runs, alone, against the hitmap that has ASan and UBSan and no libdw. `./dev test all` runs it "
                 "against the ordinary one too.",
}

# Marks for families of tests, by shell patterns for FILE::TEST.
MARKS_BY_NAME = {
    "parallel": ["test_model_*", "test_whatif.py*", "test_budgets.py*", "test_cc.py*", "test_check.py*",
                 "test_referee.py*"],
    "live": ["*::test_the_model_and_watch_name_the_same_bytes"],
    "exhaustive": ["*::test_the_phases_end_wherever_the_time_runs_out"],
    "sanitized": ["test_heap.py::test_neighbouring_allocations"],
}

# Of these large matrices, the quick suite runs the cases that match a pattern. The other cases are exhaustive.
QUICK_CASES = {
    "test_known_answers.py::test_known_answer":
        ["*-O2", "atomic_neighbours-O0", "plain_neighbours-O0", "mutex_with_data-O0", "private_atomics-O0"],
    "*::test_the_model_and_watch_name_the_same_bytes": ["read_mostly"],
    "*::test_ten_runs_give_identical_counts_*": ["flags0"],
    "*::test_a_prediction_is_within_a_twentieth_*": ["align16-*1", "line64-*2", "line128-*0"],
    "*::test_a_project_with_a_shared_library": ["make-clang-*", "cmake-gcc-*", "meson-gcc-*"],
    "*::test_every_way_of_allocating_is_named_by_its_site": ["*-O2"],
    "*::test_a_reused_address_is_a_finding_only_without_lifetimes": ["glibc"],
    "*::test_a_variants_tables_name_what_it_fights_over": ["--layout merged*", "--lock spinlock*"],
    "*::test_a_variant_brings_contention_under_its_own_name": ["--buffers*"],
    "*::test_the_command_starts_in_the_surroundings_*": ["True-*", "False-watch"],
    "*::test_files_of_the_real_perf_without_memory_samples_*": ["False-*", "True-flags[01]"],
    "*::test_a_helper_that_never_exits_*": ["idle"],
}


def pytest_configure(config):
    for name, meaning in MARKS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


def matches(text, patterns):
    return any(fnmatchcase(text, pattern) for pattern in patterns)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Afterwards, exactly the tests that must run alone are marked live."""
    for item in items:
        test = f"{item.path.name}::{item.originalname}"
        for mark, patterns in MARKS_BY_NAME.items():
            if matches(test, patterns):
                item.add_marker(mark)
        for pattern, cases in QUICK_CASES.items():
            if fnmatchcase(test, pattern) and hasattr(item, "callspec") and not matches(item.callspec.id, cases):
                item.add_marker("exhaustive")
        if not item.get_closest_marker("parallel") or "watchpoints" in item.fixturenames:
            item.add_marker("live")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    cpu_lock.take(alone=item.get_closest_marker("live") is not None)
    yield
    cpu_lock.release()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Every test runs in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def watchpoints():
    # Not at the top, since the path and the rewriting of its assertions are set up there.
    from support import require_watchpoints
    require_watchpoints()


@pytest.fixture
def spawn():
    """Starts a process that is killed, by its id, when the test ends."""
    started = []

    def start(*command, **options):
        started.append(subprocess.Popen([str(word) for word in command], text=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
