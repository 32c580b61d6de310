"""The budget as users meet it. What recording really costs is a benchmark."""

import re

import pytest

from build_tree import SHARING, WORKLOAD
from support import assert_refused, hitmap, json_report, require_perf


def record(*flags, command=(SHARING / "one_counter.O2", 0.5)):
    require_perf()
    done = hitmap("record", *flags, "--", *command)
    assert done.returncode == 0, done.stderr
    return json_report()


def test_the_report_estimates_the_cost_and_names_the_budget():
    overhead = record("--overhead", "7.5%")["overhead"]
    assert (overhead["budget"], overhead["without_heap"]) == (0.075, False)
    assert overhead["in_program"] > 0 and overhead["in_recorder"] > 0
    assert overhead["estimate"] == pytest.approx(overhead["in_program"] + overhead["in_recorder"], abs=1e-5)
    [shown] = re.findall(r"Recording cost an estimated ([\d.]+)% of CPU time", hitmap("report").stdout)
    assert float(shown) == pytest.approx(100 * overhead["estimate"], abs=0.051)


def test_a_budget_that_could_not_be_kept_is_said_to_be_missed():
    overhead = record("--overhead", 0.2, command=(SHARING / "one_counter.O2", 0.05))["overhead"]
    assert overhead["estimate"] > overhead["budget"] == 0.002
    assert "over the budget of 0.2%" in hitmap("report").stdout


def test_a_small_budget_leaves_the_clock_stopped_most_of_the_time():
    """The made-up pauses of test_pacing.c reach the kernel: a sample then stands for many periods."""
    def samples(budget):
        return record("--overhead", budget, "--rate", 5000, command=(WORKLOAD, 1, 300))["totals"]["samples"]
    assert samples(0.2) * 3 < samples(50)


def test_the_estimate_says_that_it_leaves_out_the_heap_library():
    assert record("--source", "watch", "--heap")["overhead"]["without_heap"]
    assert "apart from --heap" in " ".join(hitmap("report").stdout.split())


@pytest.mark.parametrize("flags, fragment", [
    (["--overhead", "0"], "from 0.2 to 50"),
    (["--overhead", "cheap"], "'cheap'"),
    (["--overhead", "1", "--source", "pmu"], "for the watch source, not for pmu"),
    (["--overhead", "1", "--cores", "4"], "for the watch source, not for model"),
])
def test_bad_budgets_are_refused(flags, fragment):
    assert_refused(hitmap("record", *flags, "true"), "--overhead", fragment)
